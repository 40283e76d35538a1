#include "probes/infiniband/events.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include "health/engine.h"
#include "probes/infiniband/sweep.h"
#include "support/lab.h"
#include "support/scripted_fabric.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using Node = ScriptedFabric::Node;

// A monitor of 8 leaves and 4 spines, by the scripted fabric's own clock.
class Traps : public testing::Test {
 protected:
  Traps() {
    fabric.build_fat_tree(160);
    fabric.master_lid = leaf(1).lid;
    leaf(1).manager = 3;
  }

  Node& leaf(int number) { return fabric.nodes()[number]; }
  Time now() const { return kStart + std::chrono::floor<Duration>(fabric.seen.elapsed); }

  void sweep() {
    const Time began = now();
    infiniband::Sweep walk(fabric, options, false);
    Snapshot snapshot = walk.run({.routine = true});
    snapshot.time = began;
    engine.apply(std::move(snapshot));
    atlas.replace(walk.charts());
  }
  void start() {
    sweep();
    events.emplace(fabric, options, atlas, *atlas.charts().front(), listener);
    wait(1500ms);
  }
  void wait(Duration duration) {
    for (const Time end = now() + duration; now() < end;) events->step();
  }

  // Of the links that are not healthy.
  Strings verdicts() const {
    Strings lines;
    engine.view().links.for_each([&](const Link& link) {
      if (link.status != Status::healthy)
        lines.push_back(fmt::format("{}/{} {} {}", engine.view().devices.find(link.wire.a.device)->name,
                                    link.wire.a.port, name_of(link.status),
                                    name_of(link.reasons.front().code)));
    });
    std::sort(lines.begin(), lines.end());
    return lines;
  }

  ScriptedFabric fabric;
  infiniband::Options options;
  infiniband::Atlas atlas;
  Engine engine{{}};
  int sweeps_asked = 0;
  Listener listener{{},
                    [this] { return now(); },
                    [this](Snapshot partial) {
                      partial.source = "infiniband";
                      engine.apply(std::move(partial));
                    },
                    [this] { ++sweeps_asked; }};
  std::optional<infiniband::SubnetEvents> events;
};

TEST_F(Traps, APulledCableFailsAtOnceAndOnlyItsSwitchIsRead) {
  start();
  EXPECT_EQ(events->way(), EventWay::subscription);
  fabric.seen.requests = 0;
  fabric.pull(leaf(3), 5);
  wait(300ms);
  EXPECT_EQ(verdicts(), Strings{"leaf3/5 failed down"});
  EXPECT_LT(fabric.seen.requests, 90);
  EXPECT_EQ(fabric.seen.not_gets, 0);
  EXPECT_EQ(fabric.reports_answered, 1);
  EXPECT_EQ(sweeps_asked, 0);
}

TEST_F(Traps, OneTrapIsEnoughEvenFromBehindThePulledCable) {
  start();
  Node& spine = *leaf(0).ports[21].peer;
  for (int port = 21; port <= 40; port += 4) {
    fabric.pull(leaf(0), port, /*with_traps=*/false);
    fabric.trap(spine);
    wait(1500ms);
    EXPECT_EQ(verdicts().size(), (port - 17) / 4) << port;
  }
}

TEST_F(Traps, ARestoredCableIsFollowedUntilItIsActivated) {
  start();
  const ScriptedFabric::Port cable = leaf(3).ports[22];
  fabric.pull(leaf(3), 22);
  wait(300ms);
  sweep();
  fabric.cable(leaf(3), 22, *cable.peer, cable.peer_port);
  auto& ours = leaf(3).ports[22].info;
  auto& theirs = cable.peer->ports[cable.peer_port].info;
  ours = theirs = {{IB_PORT_STATE_F, 2}};
  fabric.trap(leaf(3));
  wait(1s);
  EXPECT_EQ(verdicts(), Strings{"leaf3/22 unknown initializing"});
  ours = theirs = {};
  wait(3s);
  EXPECT_EQ(verdicts(), Strings{});
  EXPECT_GT(sweeps_asked, 0);
}

TEST_F(Traps, ASwitchThatIsBackCanBeAskedBeforeTheNextSweep) {
  start();
  Node& spine = *leaf(0).ports[21].peer;
  const auto cables = spine.ports;
  const auto has_route = [&] {
    const auto chart = atlas.charts().front();
    return chart->switches[chart->find_lid(spine.lid)].route.has_value();
  };
  for (int port = 1; port < std::ssize(cables); ++port) {
    if (cables[port].peer) fabric.pull(*cables[port].peer, cables[port].peer_port);
  }
  wait(3s);
  EXPECT_FALSE(has_route());
  fabric.cable(spine, 1, *cables[1].peer, cables[1].peer_port);
  fabric.trap(*cables[1].peer);
  wait(1s);
  EXPECT_TRUE(has_route());
}

TEST_F(Traps, ACableThatComesBackNarrowIsDegradedAndOnePutElsewhereIsLeftToTheSweep) {
  start();
  Node& host = *leaf(3).ports[5].peer;
  Node& other = *leaf(3).ports[6].peer;
  for (const int port : {5, 6, 7}) fabric.pull(leaf(3), port);
  wait(300ms);
  fabric.cable(leaf(3), 5, host, 1);
  leaf(3).ports[5].info = host.ports[1].info = {{IB_PORT_LINK_WIDTH_ACTIVE_F, 1}};
  fabric.cable(leaf(3), 7, other, 1);
  fabric.trap(leaf(3));
  wait(300ms);
  EXPECT_EQ(verdicts(), (Strings{"leaf3/5 degraded width", "leaf3/6 failed down", "leaf3/7 failed down"}));
}

TEST_F(Traps, APortThatWasSwitchedOffIsNoFaultThoughOnlyItsFarEndSaysSo) {
  start();
  const ScriptedFabric::Port cable = leaf(3).ports[22];
  fabric.pull(leaf(3), 22, /*with_traps=*/false);
  cable.peer->ports[cable.peer_port].info[IB_PORT_PHYS_STATE_F] = 3;
  fabric.trap(leaf(3));
  wait(300ms);
  EXPECT_EQ(verdicts(), Strings{"leaf3/22 disabled disabled"});
  EXPECT_EQ(engine.view().incidents.size(), 0U);
}

TEST_F(Traps, AStormIsBoundedAndLeftToASweep) {
  start();
  fabric.seen.requests = 0;
  for (int tenth = 0; tenth < 600; ++tenth) {
    for (int number = 0; number < 12; ++number) fabric.trap(leaf(number));
    wait(100ms);
  }
  const double lasted = seconds(now() - kStart);
  EXPECT_LT(fabric.seen.requests, (128 + 17 * lasted) * 82);
  EXPECT_GT(sweeps_asked, 0);
  EXPECT_EQ(verdicts(), Strings{});
}

TEST_F(Traps, AMalformedTrapOrOneFromNoSwitchChangesNothing) {
  start();
  fabric.pull(leaf(3), 5);
  fabric.reports.front()[IB_SA_DATA_OFFS + 5] = 77;  // its number
  testing::internal::CaptureStderr();
  wait(300ms);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("is not a well-formed link trap"), std::string::npos);
  EXPECT_EQ(sweeps_asked, 0);
  fabric.trap(Node{.lid = 40000});
  wait(300ms);
  EXPECT_EQ(verdicts(), Strings{});
  EXPECT_EQ(sweeps_asked, 1);
}

TEST_F(Traps, ItSubscribesAgainAfterARestartAndAFailoverAndLeavesOnExit) {
  start();
  fabric.subscribed_at.clear();
  wait(11s);
  EXPECT_EQ(fabric.subscribed_at, std::set{leaf(1).lid});
  fabric.subscribed_at.clear();
  fabric.master_lid = leaf(2).lid;
  wait(1200ms);
  EXPECT_EQ(fabric.subscribed_at, std::set{leaf(2).lid});
  EXPECT_EQ(sweeps_asked, 1);
  events.reset();
  EXPECT_EQ(fabric.subscribed_at, std::set<int>{});
}

TEST_F(Traps, WhereTheSaRefusesItFollowsTheLogThroughARotation) {
  const Shell shell;
  const auto line = [&](int number) {
    return fmt::format(
        "Dec 31 10:00:00 1 [1] 0x01 -> log_trap_info: Received Generic Notice type:1 num:128 (Link state "
        "change) Producer:2 (Switch) from LID:{} TID:0x1\n",
        leaf(number).lid);
  };
  shell.write("opensm.log", line(2));
  options.opensm_log = shell.path("opensm.log");
  fabric.sa = ScriptedFabric::Sa::refuses;
  start();
  EXPECT_EQ(events->way(), EventWay::log);
  for (const int number : {2, 3, 4}) fabric.pull(leaf(number), 5);
  shell.write("opensm.log", line(2) + line(3));
  wait(300ms);
  EXPECT_EQ(verdicts(), Strings{"leaf3/5 failed down"});
  shell.run("mv opensm.log old");
  shell.write("opensm.log", line(4));
  wait(300ms);
  EXPECT_EQ(verdicts().size(), 2U);
}

TEST_F(Traps, WithNoSaAndNoLogItPollsTheSwitchesThatHaveStateTables) {
  fabric.sa = ScriptedFabric::Sa::silent;
  start();
  EXPECT_EQ(events->way(), EventWay::none);
  for (Node& node : fabric.nodes()) node.has_state_table = node.is_switch;
  sweep();
  wait(3s);
  EXPECT_EQ(events->way(), EventWay::polling);
  fabric.pull(leaf(3), 5);
  wait(1300ms);
  EXPECT_EQ(verdicts(), Strings{"leaf3/5 failed down"});
}

}  // namespace
}  // namespace fabscope::test
