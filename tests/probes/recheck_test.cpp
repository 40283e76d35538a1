#include <fmt/format.h>
#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <random>

#include "graph/builder.h"
#include "health/engine.h"
#include "probes/infiniband/probe.h"
#include "support/lab.h"
#include "support/scripted_fabric.h"

namespace fabscope::test {
namespace {

using infiniband::Mad;
using Node = ScriptedFabric::Node;

// A server's series of sweeps.
class Series : public testing::Test {
 protected:
  explicit Series(int adapters = 160) { fabric->build_fat_tree(adapters); }

  static Snapshot timeless(Snapshot snapshot) {
    normalize(snapshot);
    for (Device& device : snapshot.devices) {
      for (Port& port : device.ports) port.clock_us.reset();
    }
    return snapshot;
  }
  Snapshot sweep() {
    fabric->seen = {};
    return timeless(probe.collect({.routine = true}));
  }
  // What a first sweep sees.
  Snapshot truth() const { return timeless(infiniband::make_probe(fabric, {}).collect({.routine = true})); }

  void judge(Snapshot snapshot) {
    snapshot.time = now += 30s;
    engine.apply(std::move(snapshot));
  }
  int links_with(Status status) const {
    int count = 0;
    engine.view().links.for_each([&](const Link& link) { count += link.status == status ? 1 : 0; });
    return count;
  }

  // One of the things that happen to a fabric, anywhere but at our own port.
  void disturb(std::mt19937& random) {
    Node& node = fabric->nodes()[random() % 12];
    const int number = static_cast<int>(2 + random() % 39);
    ScriptedFabric::Port& port = node.ports[number];
    if (!port.peer) return;
    Node& far = *port.peer;
    ScriptedFabric::Port& far_port = far.ports[port.peer_port];
    ScriptedFabric::Port& either = random() % 2 == 0 ? port : far_port;
    ScriptedFabric::Port other = node.ports[number % 39 + 2];
    if (far.name == "gpu0 mlx5_0" || !other.peer) return;
    switch (random() % 9) {
      case 0: either.counters[IB_PC_ERR_SYM_F] += 7; return;
      case 1: either.counters[IB_PC_LINK_DOWNED_F] += 1; return;
      case 2: either.counters = {}; return;
      case 3: port.info[IB_PORT_LINK_WIDTH_ACTIVE_F] = far_port.info[IB_PORT_LINK_WIDTH_ACTIVE_F] = 1; return;
      case 4: either.info[IB_PORT_PHYS_STATE_F] = 3; return;
      case 5: port = far_port = {}; return;
      case 6: far.silent = !far.is_switch && !far.silent; return;
      case 7: far.guid += far.is_switch ? 0 : 0x1000000; return;
      default:
        fabric->cable(node, number % 39 + 2, far, port.peer_port);
        fabric->cable(node, number, *other.peer, other.peer_port);
    }
  }

  std::shared_ptr<ScriptedFabric> fabric = std::make_shared<ScriptedFabric>();
  Probe probe = infiniband::make_probe(fabric, {});
  Engine engine{{}};
  Time now = kStart;
};

TEST_F(Series, AQuietFabricTakesHalfTheDatagramsAndReadsTheSame) {
  Node& leaf = fabric->nodes()[1];
  leaf.ports[3].counters[IB_PC_ERR_SYM_F] = 9;
  sweep();
  const int first = fabric->seen.requests;
  for (std::uint64_t round = 1; round <= 8; ++round) {
    for (Node& node : fabric->nodes()) node.ports[1].counters[IB_PC_EXT_XMT_BYTES_F] = round << 33;
    const Snapshot snapshot = sweep();
    EXPECT_LE(2 * fabric->seen.requests, first) << round;
    EXPECT_EQ(fabric->seen.not_gets, 0);
    EXPECT_LE(fabric->seen.most_smps, 16);
    EXPECT_TRUE(snapshot == truth()) << round;
  }
}

TEST_F(Series, AnyChangeOfStateWiringOrCountersShowsWithinTwoSweeps) {
  std::mt19937 random(1);
  sweep();
  for (int step = 0; step < 60; ++step) {
    disturb(random);
    if (step % 3 == 0) disturb(random);
    sweep();
    ASSERT_TRUE(sweep().devices == truth().devices) << step;
    if (random() % 2 == 0) sweep();
  }
}

// With 64-bit error counters, of which the switches' link downs overflow their sums, and tables of port
// states.
class Modern : public Series {
 protected:
  Modern() {
    for (Node& node : fabric->nodes()) {
      node.wide_errors = true;
      node.has_state_table = node.is_switch;
      for (std::size_t port = 1; node.is_switch && port <= 20; ++port)
        node.ports[port].counters = {{IB_PC_LINK_DOWNED_F, 20}, {IB_PC_EXT_LINK_DOWNED_F, 20}};
    }
  }
};

TEST_F(Modern, AQuietSweepTakesAThirdOfTheDatagramsAndMissesNoError) {
  sweep();
  const int first = fabric->seen.requests;
  for (int round = 1; round <= 16; ++round) {
    const Snapshot snapshot = sweep();
    EXPECT_LE(3 * fabric->seen.requests, first) << round;
    EXPECT_TRUE(snapshot == truth()) << round;
  }
  fabric->nodes()[3].ports[4].counters[IB_PC_EXT_ERR_SYM_F] =
      fabric->nodes()[3].ports[4].counters[IB_PC_ERR_SYM_F] = 9;
  fabric->nodes()[40].ports[1].counters[IB_PC_ERR_SYM_F] = 9;  // as on a ConnectX-7, whose wide one stays 0
  EXPECT_TRUE(sweep() == truth());
}

TEST_F(Modern, ACableThatIsPulledOrPutBackShowsInTheNextSweepWithOrWithoutStateTables) {
  sweep();
  Node& leaf = fabric->nodes()[2];
  for (int port = 10; port <= 31; ++port) {
    for (Node& node : fabric->nodes()) node.has_state_table = node.is_switch && (port < 15 || port > 25);
    for (int rounds = port % 2; rounds < 2; ++rounds) sweep();
    const ScriptedFabric::Port cable = leaf.ports[port];
    fabric->pull(leaf, port);
    ASSERT_TRUE(sweep() == truth()) << port;
    fabric->cable(leaf, port, *cable.peer, cable.peer_port);
    ASSERT_TRUE(sweep() == truth()) << port;
  }
}

TEST_F(Series, NewErrorsShowAtOnceEvenWhereASwitchsSumsArePinnedFalseOrAbsent) {
  auto& nodes = fabric->nodes();
  nodes[1].ports[9].counters[IB_PC_ERR_SYM_F] = 65535;
  nodes[2].sums_are_zero = true;
  nodes[2].ports[9].counters[IB_PC_ERR_SYM_F] = 1;
  nodes[3].sums = false;
  nodes[4].wide_errors = true;  // which stay at zero
  sweep();
  sweep();
  for (int leaf = 1; leaf <= 5; ++leaf) {
    nodes[leaf].ports[2].counters[IB_PC_ERR_SYM_F] = 40;
    EXPECT_TRUE(sweep() == truth()) << leaf;
  }
}

TEST_F(Series, WhatWasSilentDuringTheWalkIsReadByTheNextSweep) {
  Node& own_leaf = fabric->nodes()[0];
  own_leaf.silent = true;
  for (int round = 0; round < 2; ++round) {
    const Snapshot snapshot = sweep();
    EXPECT_EQ(snapshot.devices.size(), 1);
    EXPECT_FALSE(snapshot.complete);
    EXPECT_EQ(snapshot.failures.size(), 1);
  }
  own_leaf.silent = false;
  EXPECT_TRUE(sweep() == truth());
}

TEST_F(Series, ACableThatLostTheWalksQueriesLeavesNoLaterSweepIncomplete) {
  const Mad uplink = infiniband::smp_request({1, 21}, infiniband::Attribute::node_info, 0, 0);
  const auto path_of = [](const Mad& request) { return std::vector(request.begin() + 128, request.end()); };
  fabric->loses = [&](const Mad& request) { return path_of(request) == path_of(uplink); };
  ASSERT_FALSE(sweep().complete);
  fabric->loses = {};
  EXPECT_TRUE(sweep() == truth());
}

TEST_F(Series, ANewNameShowsWithinFourSweepsAndAnAskedSweepWalksAtOnce) {
  sweep();
  fabric->nodes().back().name = "renamed mlx5_0";
  for (int round = 0; round < 3; ++round) sweep();
  EXPECT_TRUE(sweep() == truth());
  for (Node& node : fabric->nodes()) {
    if (node.name != "leaf7") continue;
    node.name = "other";
    EXPECT_TRUE(timeless(probe.collect({.routine = true, .afresh = true})) == truth());
  }
}

TEST_F(Series, LidsThatASubnetManagerHandsOutAnewBringNoErrors) {
  auto& nodes = fabric->nodes();
  nodes[20].ports[1].counters[IB_PC_ERR_SYM_F] = 5000;
  judge(sweep());
  for (int round = 0; round < 4; ++round) {
    std::swap(nodes[20].lid, nodes[30 + round].lid);
    judge(sweep());
    EXPECT_EQ(links_with(Status::healthy), 320) << round;
  }
}

TEST_F(Series, ATenthOfTheDatagramsLostIsSaidAndMakesNoVerdict) {
  judge(sweep());
  std::mt19937 random(1);
  fabric->loses = [&](const Mad&) { return random() % 10 == 0; };
  for (int round = 0; round < 10; ++round) {
    const Snapshot snapshot = sweep();
    EXPECT_EQ(std::count_if(snapshot.failures.begin(), snapshot.failures.end(),
                            [](const Failure& failure) { return failure.code == "lost_datagrams"; }),
              1);
    judge(snapshot);
    EXPECT_EQ(links_with(Status::healthy), 320) << round;
  }
  fabric->loses = {};
  EXPECT_TRUE(sweep() == truth());
}

TEST_F(Series, AScanThatKeepsNothingAsksOnlyForTheAttributesWithErrors) {
  fabric->nodes()[1].wide_errors = true;
  fabric->nodes()[1].ports[1].counters[IB_PC_EXT_ERR_SYM_F] = 70000;
  fabric->nodes()[2].ports[1].counters = {{IB_PC_ERR_SYM_F, 3}, {IB_PC_XMT_BYTES_F, UINT32_MAX}};
  const Snapshot all = truth();
  const int requests = std::exchange(fabric->seen, {}).requests;
  const Snapshot few = timeless(probe.collect({.errors_only = true}));
  EXPECT_LT(fabric->seen.requests, requests * 0.8);
  for (std::size_t i = 0; i < all.devices.size(); ++i) {
    const Counters& counters = few.devices.at(i).ports[0].counters;
    EXPECT_EQ(counters, all.devices[i].ports[0].counters.only(counters.present()));
    EXPECT_TRUE(counters.get(Counter::symbol_errors));
  }
}

class LargeSeries : public Series {
 protected:
  LargeSeries() : Series(2000) { fabric->round_trip = 100us; }
};

TEST_F(LargeSeries, APulledCableIsWalkedAroundEvenIfItCarriedMostRoutes) {
  sweep();
  const int walk = fabric->seen.requests;
  for (const auto& [leaf, port] : {std::pair(7, 3), std::pair(9, 30), std::pair(0, 21)}) {
    fabric->pull(fabric->nodes()[leaf], port);
    const Snapshot snapshot = sweep();
    EXPECT_LT(fabric->seen.requests, 0.65 * walk) << leaf;
    EXPECT_TRUE(snapshot == truth()) << leaf;
  }
}

TEST_F(LargeSeries, LossesSlowNoSweepMuchAndTheirCableIsNamed) {
  std::mt19937 random(1);
  const auto said = [&](const Snapshot& snapshot) {
    EXPECT_TRUE(snapshot.complete);
    EXPECT_LT(fabric->seen.elapsed, 3s);
    return snapshot.failures.size() == 1
               ? snapshot.failures[0].text.substr(snapshot.failures[0].text.find(';'))
               : "other failures";
  };
  fabric->loses = [&](const Mad&) { return random() % 10 == 0; };
  EXPECT_EQ(said(sweep()), "; the lost ones share the cable gpu0 mlx5_0/1 - leaf0/1");
  EXPECT_EQ(said(sweep()), "; the lost ones share the cable gpu0 mlx5_0/1 - leaf0/1");
  for (const int uplink : {21, 25}) {
    fabric->loses = [&](const Mad& mad) {
      return mad[1] == IB_SMI_DIRECT_CLASS && mad[7] >= 2 && mad[128 + 2] == uplink && random() % 10 == 0;
    };
    EXPECT_EQ(said(sweep()),
              fmt::format("; the lost ones share the cable leaf0/{} - spine{}/1", uplink, uplink - 21));
  }
}

// By the transport's own clock. With every timeout waited out, this would take minutes.
TEST_F(LargeSeries, SilentNodesHoldUpNoOthers) {
  judge(sweep());
  int silent = 0;
  for (std::size_t i = 13; i < fabric->nodes().size(); i += 20, ++silent) fabric->nodes()[i].silent = true;
  fabric->nodes()[2].ports[5].counters[IB_PC_ERR_SYM_F] = 9000;
  for (int round = 0; round < 2; ++round) {
    const Snapshot snapshot = sweep();
    EXPECT_LT(fabric->seen.elapsed, round == 0 ? 20s : 6s);
    EXPECT_GE(snapshot.devices.size(),
              fabric->nodes().size() - silent - 5 * 20);  // but for the hosts of silent leaves
    judge(snapshot);
    EXPECT_EQ(links_with(Status::degraded), 1);
    EXPECT_EQ(links_with(Status::failed), 0);
  }
}

}  // namespace
}  // namespace fabscope::test
