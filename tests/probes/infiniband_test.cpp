#include <fmt/core.h>
#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <numeric>
#include <random>

#include "graph/builder.h"
#include "probes/infiniband/nodes.h"
#include "probes/infiniband/probe.h"
#include "support/lab.h"
#include "support/refusal.h"
#include "support/scripted_fabric.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using Node = ScriptedFabric::Node;

// One spine, 12 leaves and 10 hosts on each: 132 links. We are hosts[0].
class Scripted : public testing::Test {
 protected:
  Scripted() {
    for (int i = 0; i < 12; ++i) {
      Node& leaf = *leaves.emplace_back(&fabric->add(fmt::format("leaf{}", i), 12));
      fabric->cable(leaf, 11, spine, i + 1);
      for (int port = 1; port <= 10; ++port) {
        Node& host = fabric->add(fmt::format("gpu{} mlx5_0", hosts.size()));
        fabric->cable(*hosts.emplace_back(&host), 1, leaf, port);
      }
    }
    fabric->attach(*hosts[0]);
  }

  void sweep() {
    fabric->seen = {};
    snapshot = infiniband::make_probe(fabric, options).collect({});
    normalize(snapshot);
  }

  const Port& port(const Node& node, int number = 1) const {
    const PortRef ref{infiniband::guid_id(node.guid), std::to_string(number)};
    const Port* found = find_port(snapshot, Fabric::infiniband, ref);
    if (!found) throw std::out_of_range("no port of " + node.name);
    return *found;
  }

  Strings failures() const {
    Strings lines;
    for (const Failure& failure : snapshot.failures) lines.push_back(failure.code + ": " + failure.text);
    return lines;
  }

  int ports_with_counters() const {
    int count = 0;
    for (const Device& device : snapshot.devices) {
      for (const Port& each : device.ports) count += each.counters.empty() ? 0 : 1;
    }
    return count;
  }

  std::shared_ptr<ScriptedFabric> fabric = std::make_shared<ScriptedFabric>();
  Node& spine = fabric->add("spine", 36);
  std::vector<Node*> leaves;
  std::vector<Node*> hosts;
  infiniband::Options options;
  Snapshot snapshot;
};

TEST_F(Scripted, ReadsBothEndsOfEveryLinkWithGetsOnlyAndWithinItsWindows) {
  sweep();
  EXPECT_EQ(join_ports(snapshot).size(), 132U);
  EXPECT_EQ(ports_with_counters(), 264);
  EXPECT_EQ(failures(), Strings{});
  EXPECT_EQ(port(spine, 36).state, PortState::down);
  EXPECT_EQ(fabric->seen.not_gets, 0);
  EXPECT_EQ(fabric->seen.most_smps, 16);
  EXPECT_LE(fabric->seen.most_at_a_node, 4);
}

TEST_F(Scripted, ReadsEverySpeedAndWidth) {
  const auto set = [&](int host, std::uint64_t base, std::uint64_t extended, std::uint64_t width = 2) {
    hosts[host]->ports[1].info = {{IB_PORT_LINK_SPEED_ACTIVE_F, base},
                                  {IB_PORT_LINK_SPEED_EXT_ACTIVE_F, extended},
                                  {IB_PORT_LINK_WIDTH_ACTIVE_F, width}};
  };
  set(1, 1, 0, 1);
  set(2, 2, 0, 16);
  set(3, 4, 0, 4);
  set(4, 4, 0, 8);
  hosts[4]->ports[1].fdr10 = true;
  set(5, 4, 1);
  set(6, 4, 2);
  set(7, 4, 4);
  set(8, 4, 8);
  set(9, 4, 0);
  hosts[9]->ports[1].xdr = true;
  sweep();
  Strings rates;
  for (int host = 1; host <= 9; ++host) {
    const Port& read = port(*hosts[host]);
    rates.push_back(
        fmt::format("{}x {} {}", read.rate.width.value(), read.speed, read.rate.lane_gbps.value()));
  }
  EXPECT_EQ(rates, (Strings{"1x SDR 2", "2x DDR 4", "8x QDR 8", "12x FDR10 10", "4x FDR 13.64", "4x EDR 25",
                            "4x HDR 50", "4x NDR 100", "4x XDR 200"}));
  EXPECT_EQ(port(*hosts[1]).enabled, kHdr);
  EXPECT_EQ(port(*hosts[1]).supported, (Rate{4, 100}));
  EXPECT_EQ(port(*hosts[9]).enabled, (Rate{4, 200}));
}

TEST_F(Scripted, ReadsEachWideCounterWhereOfferedAndElseSeesThePin) {
  auto& counters = hosts[1]->ports[1].counters = {{IB_PC_ERR_SYM_F, 65535}};
  for (int field = IB_PC_EXT_ERR_SYM_F; field <= IB_PC_EXT_XMT_WAIT_F; ++field) {
    counters[field] = 5'000'000'000 + field - IB_PC_EXT_ERR_SYM_F;
  }
  hosts[2]->ports[1].counters = counters;
  hosts[1]->wide_errors = true;
  sweep();
  // Both lists are in the order of the specification.
  for (std::uint64_t i = 0; i <= static_cast<std::uint64_t>(Counter::xmit_wait); ++i) {
    EXPECT_EQ(port(*hosts[1]).counters.get(static_cast<Counter>(i)), Count{5'000'000'000 + i}) << i;
  }
  EXPECT_EQ(port(*hosts[2]).counters.get(Counter::symbol_errors), (Count{65535, true}));
  EXPECT_EQ(port(*hosts[2]).counters.get(Counter::qp1_dropped), std::nullopt);
}

// Field case 26.
TEST_F(Scripted, DataCountersAreTimesFourOnEveryWidth) {
  for (const std::uint64_t width : {1, 16, 2}) {
    hosts[1]->ports[1].info = {{IB_PORT_LINK_WIDTH_ACTIVE_F, width}};
    hosts[1]->ports[1].counters = {{IB_PC_EXT_XMT_BYTES_F, 1000}, {IB_PC_EXT_RCV_MPKTS_F, 7}};
    sweep();
    EXPECT_EQ(port(*hosts[1]).counters.get(Counter::tx_bytes), Count{4000});
    EXPECT_EQ(port(*hosts[1]).counters.get(Counter::rx_multicast_packets), Count{7});
  }
}

// Field case 22.
TEST_F(Scripted, SilentNodesSpoilOnlyThemselvesAndTheirTimeoutsOverlap) {
  for (int host = 15; host < 120; host += 10) hosts[host]->silent = true;
  sweep();
  EXPECT_EQ(join_ports(snapshot).size(), 132U);
  EXPECT_EQ(ports_with_counters(), 264 - 11);
  EXPECT_EQ(failures().size(), 11U);
  EXPECT_EQ(failures().at(0), "timeout: could not read the node behind leaf1/6: no answer");
  EXPECT_LT(fabric->seen.elapsed, 4s);
}

TEST_F(Scripted, ASilentCounterAgentLeavesItsStateRead) {
  leaves[3]->counters_silent = true;
  sweep();
  EXPECT_EQ(port(*leaves[3]).state, PortState::up);
  EXPECT_TRUE(port(*leaves[3]).counters_unread);
  EXPECT_EQ(ports_with_counters(), 264 - 11);
  EXPECT_EQ(failures(), Strings{"timeout: could not read counters of leaf3: no answer"});
}

TEST_F(Scripted, WaitsOutABusyNodeAndFollowsARedirect) {
  leaves[1]->busy_replies = 3;
  leaves[2]->redirects = true;
  sweep();
  EXPECT_EQ(ports_with_counters(), 264);
  EXPECT_EQ(failures(), Strings{});
}

TEST_F(Scripted, GivesUpOnANodeThatStaysBusy) {
  hosts[20]->busy_replies = 1000;
  sweep();
  EXPECT_EQ(ports_with_counters(), 263);
  EXPECT_EQ(failures(), Strings{"busy: could not read the node behind leaf2/1: it stayed busy"});
}

TEST_F(Scripted, NarrowsItsWindowForASwitchThatDropsWhatComesTooFast) {
  sweep();
  const int needed = fabric->seen.requests;
  fabric->buffer = 4;
  sweep();
  EXPECT_EQ(ports_with_counters(), 264);
  EXPECT_LT(fabric->seen.requests, needed * 1.25);
}

TEST_F(Scripted, ReadsANodeThatTakesTwoSecondsForEachReply) {
  hosts[20]->delay = 2s;
  sweep();
  EXPECT_EQ(ports_with_counters(), 264);
  EXPECT_EQ(failures(), Strings{});
}

TEST_F(Scripted, ListsEachManagerAndNeverItsKey) {
  leaves[2]->manager = 3;
  hosts[40]->manager = 2;
  hosts[50]->manager = -1;
  fabric->master_lid = leaves[2]->lid;
  sweep();
  Strings managers;
  for (const Manager& one : snapshot.subnets.at(0).managers)
    managers.push_back(fmt::format("{}/{} {} {}", find_device(snapshot, one.port.device)->name, one.port.port,
                                   name_of(one.state), one.priority.value_or(-1)));
  EXPECT_EQ(managers, (Strings{"leaf2/0 master 8", "gpu40 mlx5_0/1 standby 15", "gpu50 mlx5_0/1 silent -1"}));
  EXPECT_EQ(failures(), Strings{});
}

TEST_F(Scripted, AMasterThatTheWalkCannotReachIsAskedByItsLid) {
  hosts[40]->manager = 3;
  fabric->master_lid = hosts[40]->lid;
  leaves[4]->silent = true;
  sweep();
  ASSERT_EQ(snapshot.subnets.at(0).managers.size(), 1U);
  EXPECT_EQ(snapshot.subnets[0].managers[0].state, ManagerState::master);
}

TEST_F(Scripted, ReadsTheBlocksThatAreAskedForAndKeepsThem) {
  const std::string leaf = infiniband::guid_id(leaves[3]->guid);
  const std::string silent = infiniband::guid_id(leaves[4]->guid);
  leaves[3]->table.assign(70, 11);
  leaves[3]->is_adaptive = true;
  const Probe probe = infiniband::make_probe(fabric, options);
  probe.collect({});
  leaves[4]->silent = true;
  const Tables tables = probe.tables.read({{leaf, {1, 2}}, {silent, {0}}, {"ib:0x77", {0}}});
  ASSERT_EQ(tables.size(), 1U);
  const SwitchTable& table = tables.at(leaf);
  EXPECT_TRUE(table.is_adaptive);
  EXPECT_FALSE(table.blocks.contains(0));
  EXPECT_EQ(table.blocks.at(1)[69 - 64], 11);
  EXPECT_EQ(table.blocks.at(1)[70 - 64], kNoRoute);
  EXPECT_EQ(table.blocks.at(2)[0], kNoRoute);
  fabric->seen = {};
  EXPECT_EQ(probe.tables.read({{leaf, {1}}}).at(leaf).blocks.size(), 1U);
  EXPECT_EQ(fabric->seen.requests, 0);
}

TEST_F(Scripted, ReadsThePartitionsOfAdapters) {
  hosts[7]->partitions.assign(40, 0);
  hosts[7]->partitions[0] = 0x7fff;
  hosts[7]->partitions[39] = 0x8005;
  const Probe probe = infiniband::make_probe(fabric, options);
  probe.collect({});
  hosts[8]->silent = true;
  const auto ref = [&](int host) { return PortRef{infiniband::guid_id(hosts[host]->guid), "1"}; };
  const auto keys = probe.tables.partitions({ref(7), ref(8)});
  EXPECT_EQ(keys, (std::map<PortRef, std::vector<std::uint16_t>>{{ref(7), {0x7fff, 0x8005}}}));
}

// Field case 28.
TEST_F(Scripted, AZeroGuidIsSkippedAndReported) {
  hosts[20]->guid = 0;
  Node& broken = fabric->add("gpu0 mlx5_1");
  broken.guid = 0;
  fabric->attach(broken);
  sweep();
  EXPECT_EQ(snapshot.devices.size(), 132U);
  EXPECT_EQ(failures(), (Strings{"zero_guid: our own port mlx5_1/1 has a GUID of zero",
                                 "zero_guid: the node behind leaf2/1 has a GUID of zero"}));
}

TEST_F(Scripted, ADuplicateGuidSpoilsOnlyTheTwoNodes) {
  hosts[20]->guid = hosts[30]->guid;
  sweep();
  EXPECT_EQ(snapshot.devices.size(), 131U);
  EXPECT_EQ(port(*leaves[2]).remote, std::nullopt);
  EXPECT_EQ(port(*leaves[3]).remote, std::nullopt);
  ASSERT_EQ(snapshot.failures.size(), 1U);
  EXPECT_EQ(snapshot.failures[0].code, "duplicate_guid");
}

TEST_F(Scripted, CountersReadUnderALidThatMovedAreDropped) {
  fabric->loses = [&, queries = 0](const infiniband::Mad& mad) mutable {
    if (mad[1] == IB_PERFORMANCE_CLASS && ++queries == 2 * 264) std::swap(hosts[20]->lid, hosts[30]->lid);
    return false;
  };
  sweep();
  EXPECT_EQ(ports_with_counters(), 262);
  EXPECT_TRUE(port(*hosts[20]).counters_unread);
  EXPECT_EQ(snapshot.failures.at(0).code, "lid_changed");
}

TEST_F(Scripted, CountersReadUnderASharedLidAreDropped) {
  hosts[20]->lid = hosts[30]->lid;
  sweep();
  EXPECT_EQ(ports_with_counters(), 262);
  EXPECT_TRUE(port(*hosts[30]).counters_unread);
  EXPECT_EQ(snapshot.failures.at(0).code, "duplicate_lid");
}

TEST_F(Scripted, ThePlanesOfAnXdrPortMayShareALid) {
  Node& card = *hosts[20];
  card.ports.resize(3);
  card.has_planes = true;
  fabric->cable(card, 2, *leaves[3], 12);
  for (const int plane : {1, 2}) card.ports[plane].info[IB_PORT_LID_F] = card.lid;
  sweep();
  EXPECT_EQ(failures(), Strings{});
  EXPECT_EQ(ports_with_counters(), 266);
}

TEST_F(Scripted, ALossyCableDoesNotHideWhatHasAnotherWay) {
  fabric->cable(*leaves[0], 12, spine, 13);
  // The first uplink lets the spine be found, and then loses all that crosses it.
  fabric->loses = [](const infiniband::Mad& request) {
    infiniband::Mad mad = request;
    const bool crosses = mad[1] == IB_SMI_DIRECT_CLASS && mad[7] >= 2 && mad[128 + 2] == 11;
    return crosses && mad_get_field(mad.data(), 0, IB_MAD_ATTRID_F) != IB_ATTR_NODE_INFO;
  };
  sweep();
  EXPECT_EQ(join_ports(snapshot).size(), 133U);
  EXPECT_TRUE(snapshot.complete);
}

TEST_F(Scripted, ASweepThatMissesANodeIsNotComplete) {
  leaves[3]->silent = true;
  sweep();
  EXPECT_FALSE(snapshot.complete);
}

TEST_F(Scripted, SendsTheMKey) {
  fabric->m_key = 0xfeedfacecafebeef;
  sweep();
  EXPECT_EQ(failures(),
            Strings{"timeout: our own port mlx5_0/1 does not answer; does the fabric need an M_Key?"});
  options.m_key = fabric->m_key;
  sweep();
  EXPECT_EQ(ports_with_counters(), 264);
}

TEST_F(Scripted, SendsEachPortItsOwnKeysFromTheManagersFiles) {
  const Shell shell;
  std::string m_keys = "# keys\r\n";
  std::string pm_keys;
  std::string neighbors;
  const auto guid = [](const Node& node) { return node.guid + (node.is_switch ? 0 : 1); };
  for (Node& node : fabric->nodes()) {
    m_keys += fmt::format("0x{:016x} 0x{:016X}\r\n\r\n", guid(node), node.m_key = ~node.guid);
    pm_keys += fmt::format("{:#x} {:#x}\n", guid(node), node.pm_key = 3 * node.guid);
    for (std::size_t number = 1; number < node.ports.size(); ++number) {
      if (const auto& cable = node.ports[number]; cable.peer)
        neighbors +=
            fmt::format("{:#x}:{} {:#x}:{}\n\n", guid(node), number, guid(*cable.peer), cable.peer_port);
    }
  }
  shell.write("guid2mkey", m_keys);
  shell.write("guid2pmkey", pm_keys);
  shell.write("neighbors", neighbors);
  options.keys = {.guid2mkey = shell.path("guid2mkey"), .guid2pmkey = shell.path("guid2pmkey")};
  sweep();
  EXPECT_EQ(failures(), Strings{});
  EXPECT_EQ(ports_with_counters(), 264);

  // With no list of neighbours, a node's own answer says whose key it needs.
  for (Node& node : fabric->nodes()) node.m_key = 0;
  options.keys.guid2mkey.clear();
  sweep();
  EXPECT_EQ(ports_with_counters(), 264);

  shell.write("guid2pmkey", "0x1 0x2\n0x3 0xsecret\n");
  EXPECT_EQ(refusal([&] { sweep(); }),
            shell.path("guid2pmkey") + ": line 2 is not a port's GUID and a number, each as 0x...");
  options.keys.guid2pmkey = shell.path("absent");
  EXPECT_EQ(refusal([&] { sweep(); }), "cannot read " + shell.path("absent") + ", which the keys need");
}

TEST(Keys, AreNotTakenAsAnArgument) {
  for (const std::string flag : {"--m-key 0x5ec2e7", "--m-key=0x5ec2e7"}) {
    const Ran ran = Shell().run("fabscope scan --probe none " + flag);
    EXPECT_EQ(ran.status, 3);
    EXPECT_NE(ran.err.find("set m_key or guid2mkey under [infiniband]"), std::string::npos) << ran.err;
    EXPECT_EQ(ran.err.find("5ec2e7"), std::string::npos);
  }
}

TEST(PKeys, AFullMembershipIsPreferredWhereverItIs) {
  EXPECT_EQ(infiniband::p_key_index({0x7fff, 0x8005, 0xffff}, 0xffff), 2U);
  EXPECT_EQ(infiniband::p_key_index({0x8005, 0x7fff}, 0xffff), 1U);
  EXPECT_EQ(infiniband::p_key_index({0x8005, 0}, 0xffff), std::nullopt);
}

TEST_F(Scripted, ALimitedMemberIsToldSoIfCountersGoUnanswered) {
  hosts[0]->partitions = {0x7fff};
  sweep();
  EXPECT_EQ(failures(), Strings{});
  hosts[5]->counters_silent = true;
  sweep();
  EXPECT_EQ(snapshot.failures.at(0).code, "limited_member");
}

TEST_F(Scripted, APortsStateIsSetAsIbportstateDoesIt) {
  infiniband::Mad set{};
  fabric->loses = [&](const infiniband::Mad& mad) {
    if (mad[3] == IB_MAD_METHOD_SET) set = mad;
    return false;
  };
  PortOrder order{Verb::disable};
  order.targets.emplace_back().port = {infiniband::guid_id(leaves[2]->guid), "4"};
  infiniband::make_probe(fabric, options).act(order);
  EXPECT_EQ(mad_get_field(set.data(), 0, IB_MAD_ATTRMOD_F), 0x80000004);
  EXPECT_EQ(mad_get_field(set.data(), 64, IB_PORT_LID_F), 0x1234U);
  EXPECT_EQ(mad_get_field(set.data(), 64, IB_PORT_SMLID_F), 0x1234U);
  EXPECT_EQ(mad_get_field(set.data(), 64, IB_PORT_PHYS_STATE_F), 3U);
}

TEST_F(Scripted, LabelsAreReadOnceWhereASwitchHasThem) {
  int asked = 0;
  fabric->loses = [&](const infiniband::Mad& mad) {
    asked += mad[1] == IB_SMI_DIRECT_CLASS && mad[17] == 0x1e ? 1 : 0;
    return false;
  };
  spine.label_template = 3;
  leaves[1]->label_template = 4;
  leaves[2]->label_template = 9;
  const Probe probe = infiniband::make_probe(fabric, options);
  for (int round = 0; round < 4; ++round) {
    if (round == 2) fabric->pull(*leaves[5], 3);
    snapshot = probe.collect({.routine = true});
    normalize(snapshot);
    EXPECT_EQ(port(spine, 21).label, "1/11/1");
    EXPECT_EQ(port(*leaves[1], 4).label, "sw2p2");
    EXPECT_EQ(port(*leaves[2], 4).label, "");
    EXPECT_EQ(asked, (1 + 36) + (1 + 12) + 2);
  }
  EXPECT_EQ(port(*leaves[5], 3).state, PortState::down);
}

TEST_F(Scripted, PortsThatCannotSendSmpsArePassedOver) {
  sweep();
  const int alone = fabric->seen.requests;
  fabric->attach(fabric->add("function")).is_virtual = true;
  fabric->attach(fabric->add("bridge")).manages_nvswitches = true;
  fabric->attach(*hosts[1]).sm_disabled = true;
  hosts[1]->has_qp0 = false;
  sweep();
  EXPECT_EQ(failures(), Strings{});
  EXPECT_EQ(fabric->seen.requests, alone);

  Node& guest = fabric->add("function of a guest");
  guest.m_key = 1;  // so it answers nothing
  fabric->attach(guest).sm_disabled = true;
  sweep();
  EXPECT_TRUE(snapshot.complete);
  ASSERT_EQ(snapshot.failures.size(), 1U);
  EXPECT_EQ(snapshot.failures[0].code, "no_smi");

  options.ports = {"mlx5_3"};
  EXPECT_TRUE(refusal([&] { sweep(); }).ends_with("rdma dev add smi0 type SMI parent mlx5_3"));
}

// Field case 32.
TEST_F(Scripted, SweepsEachSubnetOnce) {
  sweep();
  const int one_subnet = fabric->seen.requests;
  fabric->attach(*hosts[1]);
  sweep();
  EXPECT_EQ(fabric->seen.requests, one_subnet + 1);

  Node& own = fabric->add("gpu0 mlx5_2");
  fabric->cable(own, 1, fabric->add("storage", 8), 1);
  fabric->attach(own);
  sweep();
  EXPECT_EQ(join_ports(snapshot).size(), 133U);
  EXPECT_EQ(snapshot.seen_from.size(), 2U);
}

// Field case 8.
TEST_F(Scripted, APortThatMayNotRunASubnetManagerIsSweptLikeAnother) {
  Node& own = fabric->add("gpu0 mlx5_1");
  fabric->cable(own, 1, fabric->add("plane2", 8), 1);
  fabric->attach(own).sm_disabled = true;
  sweep();
  EXPECT_EQ(ports_with_counters(), 266);
  EXPECT_EQ(failures(), Strings{});
}

// Field case 27.
TEST_F(Scripted, ARocePortIsPassedOverOrNamedPlainly) {
  fabric->attach(fabric->add("gpu0 mlx5_1")).is_infiniband = false;
  sweep();
  EXPECT_EQ(failures(), Strings{});
  options.ports = {"mlx5_1"};
  EXPECT_EQ(refusal([&] { sweep(); }), "no fabric found: mlx5_1/1 runs Ethernet (RoCE), not InfiniBand");
}

TEST(NodeDescriptions, NameAHostUnlessTheyAreTheFactorys) {
  EXPECT_EQ(infiniband::host_of("gpu0003 mlx5_0"), "gpu0003");
  EXPECT_EQ(infiniband::host_of(" Node8.example.org HCA-1"), "Node8.example.org");
  for (const char* factory : {"MT4123 ConnectX6 Mellanox Technologies", "localhost HCA-1", "mlx5_0", "",
                              "Mellanox Technologies Aggregation Node", "QLogic Infiniband HCA"}) {
    EXPECT_EQ(infiniband::host_of(factory), "") << factory;
  }
}

}  // namespace
}  // namespace fabscope::test
