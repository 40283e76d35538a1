#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/ranges.h"
#include "probes/formats/plans/plan.h"
#include "support/shell.h"

// verify on an Ethernet fabric, whose ports have names.

namespace fabscope::test {
namespace {

using testing::HasSubstr;

constexpr const char* kOutcome =
    R"jq(jq -r '"\(.plan.matched) matched", (.findings[] | .kind + " " + .text), .not_compared[].text')jq";

class EthernetPlans : public testing::Test {
 protected:
  struct End {
    std::string device;
    std::string port;
  };

  // The fabric of fixtures/plan.xlsx.
  void SetUp() override {
    for (int leaf = 1; leaf <= 2; ++leaf) {
      const std::string name = fmt::format("leaf{}", leaf);
      for (int i = 1; i <= 2; ++i) {
        cable({name, fmt::format("swp{}", 48 + i)},
              {fmt::format("spine{}", i), fmt::format("Ethernet{}/1", leaf)});
        cable({name, fmt::format("swp{}s0", i)},
              {fmt::format("gpu{}", i), fmt::format("enp{}s0f0np0", leaf)});
      }
    }
    planned = edges();
  }

  void cable(const End& a, const End& b) { cables.push_back({a, b}); }

  std::string edges() const {
    std::string text;
    for (const auto& [a, b] : cables)
      text += fmt::format("\"{}\":\"{}\" -- \"{}\":\"{}\"\n", a.device, a.port, b.device, b.port);
    return text;
  }

  // Switches have a domain. The host gpu1 has an agent, and only LLDP knows the others.
  void save() {
    std::map<std::string, std::pair<std::string, std::vector<std::string>>> devices;  // fields and ports
    const auto is_host = [](const End& end) { return end.device.starts_with("gpu"); };
    const auto id_of = [&](const End& end) {
      return is_host(end) ? (end.device == "gpu1" ? "pci:" : "mac:") + end.device + end.port
                          : "lldp:" + end.device;
    };
    for (const auto& ends : cables) {
      for (const int i : {0, 1}) {
        const End& end = ends[i];
        auto& [fields, ports] = devices[id_of(end)];
        fields = end.device == "gpu1"
                     ? R"("kind": "adapter", "host": "gpu1", "name": "gpu1 )" + end.port + '"'
                     : fmt::format(R"("kind": "{}", "name": "{}.lab")", is_host(end) ? "adapter" : "switch",
                                   end.device);
        if (unread.contains(end.device) || (is_host(end) && end.device != "gpu1")) continue;
        ports.push_back(fmt::format(
            R"({{"fabric": "ethernet", "port": "{}", "state": "up", "remote": {{"device": "{}", "port": "{}"}}}})",
            end.port, id_of(ends[1 - i]), ends[1 - i].port));
      }
    }
    if (!leaf1_port.empty()) devices["lldp:leaf1"].second.push_back(leaf1_port);
    std::vector<std::string> listed;
    for (const auto& [id, device] : devices)
      listed.push_back(
          fmt::format(R"({{"id": "{}", {}, "ports": [{}]}})", id, device.first, joined(device.second)));
    shell.write("now.json", R"({"source": "snmp", "devices": [)" + joined(listed) + "]}");
  }

  std::string verify(const std::string& edges, const std::string& filter = kOutcome) {
    save();
    shell.write("topology.dot", "graph pod {\n" + edges + "}\n");
    return shell.out("fabscope verify --from now.json --plan topology.dot --format json | " + filter);
  }

  Shell shell;
  std::vector<std::array<End, 2>> cables;
  std::set<std::string> unread;
  std::string leaf1_port;
  std::string planned;
};

TEST_F(EthernetPlans, SoundFabricPasses) {
  EXPECT_EQ(verify(planned), "8 matched");
  EXPECT_EQ(shell.run("fabscope verify --from now.json --plan topology.dot").status, 0);
  EXPECT_EQ(shell.run("fabscope verify --from now.json --plan $FIXTURES/plan.xlsx").status, 0);
  EXPECT_EQ(shell.run("fabscope verify --from now.json --plan now.json").status, 0);
}

TEST_F(EthernetPlans, SwappedMissingAndExtraCablesEachGetTheirFinding) {
  std::swap(cables[0][0], cables[2][0]);
  std::swap(cables[3][1], cables[7][1]);
  cables.erase(cables.begin() + 4, cables.begin() + 6);
  cable({"leaf2", "swp9"}, {"gpu9", "eth1"});
  cable({"leaf1", "swp52"}, {"spine2", "Ethernet9/1"});
  EXPECT_EQ(verify(planned, "jq -r '.findings[] | \"\\(.kind) \\(.line): \\(.action)\"'"),
            "wrong_peer 2: swap the cables at leaf1.lab/swp49 and leaf1.lab/swp50\n"
            "wrong_peer 4: swap the cables at leaf1.lab/swp49 and leaf1.lab/swp50\n"
            "wrong_peer 5: swap the cables at gpu2.lab/enp1s0f0np0 and gpu2.lab/enp2s0f0np0\n"
            "wrong_peer 9: swap the cables at gpu2.lab/enp1s0f0np0 and gpu2.lab/enp2s0f0np0\n"
            "missing 6: fit or reseat the cable from spine1.lab/Ethernet2/1 to leaf2.lab/swp49\n"
            "missing 7: fit or reseat the cable from leaf2.lab/swp1s0 to gpu1/enp2s0f0np0\n"
            "extra null: remove the cable, or add it to the plan\n"
            "extra null: remove the cable, or add it to the plan");
}

TEST_F(EthernetPlans, PortsHaveShortNamesAndDevicesMayHaveADomain) {
  cable({"qfx", "et-0/0/1"}, {"cat", "Hu1/0/3"});
  for (const char* edge : {
           R"(LEAF1:SWP49 -- "spine1.lab":"Et1/1")",
           R"(leaf1:49 -- spine1:"Eth 1/1")",
           R"(leaf1:"Port 49" -- spine1:"1/1")",
           R"("gpu1.example.org":enp1s0f0 -- leaf1:swp1s0)",
           R"(gpu2 -- leaf1:swp2s0)",
           R"(qfx:"et-0/0/1" -- cat:"HundredGigE1/0/3")",
       })
    EXPECT_EQ(verify(edge, "jq .plan.matched"), "1") << edge;
  for (const char* edge : {R"(leaf1:swp49 -- spine1:"Et1/2")", "leaf1:swp1s1 -- gpu1:enp1s0f0np0",
                           "leaf1:swp2s0 -- gpu2:enp7s0f0np0"})
    EXPECT_EQ(verify(edge, "jq .summary.wrong_peer"), "1") << edge;
  for (const char* edge :
       {"leaf1:swp49 -- spine1:Ethernet1", "leaf1:swp2s0 -- gpu2:eth1", "leaf1:swp1 -- gpu1:enp1s0f0np0",
        "leaf1:cage49 -- spine1:cage1", "leaf1:25G_1 -- gpu1:enp1s0f0np0"})
    EXPECT_EQ(verify(edge, "jq -c '[.plan.not_compared, .summary.missing]'"), "[1,0]") << edge;
}

TEST_F(EthernetPlans, ManagementCablesAreNotCheckedAndHideNoExtra) {
  cable({"oob", "swp48"}, {"leaf1", "Ethernet0"});
  const std::string management =
      "leaf1:eth0 -- oob:swp1\nspine1:Management1 -- oob:swp2\nspine2:mgmt0 -- other:swp3\n"
      "gpu2:eth0 -- other:swp4\nleaf3:eth0 -- oob:swp5\nleaf3:swp1 -- gpu7:eth1\npdu:1 -- other:7\n";
  planned = edges();
  EXPECT_EQ(verify(planned + management, "jq -c '[.findings, .plan.not_compared]'"), "[[],7]");
  EXPECT_THAT(verify(planned + management),
              HasSubstr("spine1.lab/Management1 - oob.lab/swp2: a switch's management port is not checked"));
  cable({"leaf1", "swp9"}, {"gpu2", "enp9s0"});
  EXPECT_EQ(verify(planned + management, "jq -c '[.findings[].kind]'"), R"(["extra"])");
}

TEST_F(EthernetPlans, TheManagementNetworkAloneIsNoReasonToWarn) {
  const std::string management =
      "leaf1:eth0 -- oob:swp1\nspine1:Management1 -- oob:swp2\ngpu2:eth0 -- oob:swp3\n";
  const std::string outcome = "jq -c '[.verdict, .plan.not_compared]'";
  EXPECT_EQ(verify(planned + management, outcome), R"(["ok",3])");
  EXPECT_EQ(verify(planned + management + "gpu2:eth1 -- storage:swp1", outcome), R"(["warning",4])");
  EXPECT_EQ(verify(planned + "leaf1:eth0 -- leaf9:swp48\nleaf9:swp1 -- gpu9:enp1s0f0np0", outcome),
            R"(["warning",2])");
  const std::string two_hosts = planned + management + "gpu1:eth0 -- oob:swp4\n";
  EXPECT_EQ(verify(two_hosts + "admin:enp1s0f0np0 -- oob:swp5", outcome), R"(["ok",5])");
  EXPECT_EQ(verify(planned + management + "gpu1:bmc -- oob:swp4\nadmin:enp1s0f0np0 -- oob:swp5", outcome),
            R"(["ok",5])");
  EXPECT_EQ(verify(two_hosts + "gpu9:enp1s0f0np0 -- oob:swp5\ngpu9:eth0 -- oob:swp6", outcome),
            R"(["warning",6])");
  unread = {"spine1", "spine2"};
  EXPECT_EQ(verify(planned + "leaf1:eth0 -- spine1:Et8/1\nspine1:Et9/1 -- spine2:Et9/1", outcome),
            R"(["warning",2])");
  EXPECT_EQ(verify("leaf1:eth0 -- oob:swp1", "jq -r .verdict"), "warning");
}

TEST_F(EthernetPlans, WhatWasNotReadIsNotMissing) {
  unread = {"spine1", "spine2"};
  leaf1_port = R"({"fabric": "ethernet", "port": "swp7", "state": "unknown"})";
  EXPECT_EQ(
      verify(planned + "spine1:Et9/1 -- spine2:Et9/1\nleaf1:swp7 -- gpu7:eth1\nleaf1:swp8 -- gpu8:eth1"),
      "8 matched\n"
      "missing leaf1.lab/swp8 has no link; the plan has gpu8/eth1 there, which is not in the fabric\n"
      "spine1.lab/Ethernet9/1 - spine2.lab/Ethernet9/1: neither of its ports was read\n"
      "leaf1.lab/swp7 - gpu7/eth1: neither of its ports was read");
}

TEST_F(EthernetPlans, WorkbookGoesThroughAServerWithItsColumns) {
  cables.erase(cables.begin());
  save();
  const Daemon server(shell, "fabscope serve --from now.json");
  const std::string post = "curl -s --data-binary @$FIXTURES/plan.xlsx $URL/api/v1/verify";
  const std::string where = " | jq -c '[.plan.rows, .findings[0].sheet, .findings[0].line]'";
  EXPECT_EQ(shell.await(post + where, R"([8,"Uplinks",5])"), R"([8,"Uplinks",5])");
  EXPECT_EQ(shell.out(post + "'?columns=C,E,G,H&sheet=Uplinks'" + where), R"([4,"Uplinks",5])");
  const std::string command = "fabscope verify --server $URL --plan $FIXTURES/plan.xlsx";
  EXPECT_THAT(shell.out(command), HasSubstr("(line 5 of 'Uplinks')"));
  EXPECT_THAT(shell.out(command), HasSubstr("as they have no columns for cables: 'Cover'"));
  EXPECT_THAT(shell.out(command + " --columns Name,E,G,H"), HasSubstr("'Name' is the heading of C and G"));
  EXPECT_THAT(shell.out("fabscope verify --server $URL --sheet Hosts"), HasSubstr("need a plan"));
}

class RealPlans : public EthernetPlans {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no captures at " << folder;
  }

  const std::string folder = TESTS_FOLDER "/../../shared/captures/cabling-plan/";
};

TEST_F(RealPlans, TopologyDotHasTheManifestsCablesAndShowsASwap) {
  const std::string text = Shell::read_file(folder + "lldpq-topology.dot");
  for (const plans::Row& row : plans::read_plan(text).rows)
    cable({row.ends[0].device, row.ends[0].port}, {row.ends[1].device, row.ends[1].port});
  ASSERT_EQ(cables.size(), 46);
  std::swap(cables[20][0], cables[30][0]);
  save();
  EXPECT_EQ(shell.out("fabscope verify --from now.json --format json --plan " + folder +
                      "lldpq-topology.dot | jq -c '[.plan.matched, .findings[].kind]'"),
            R"([44,"wrong_peer","wrong_peer"])");
}

TEST_F(RealPlans, ChineseWorkbookListsItsHeadingsAndIsReadWithColumns) {
  cable({"a", "swp1"}, {"b", "swp1"});
  save();
  const std::string command =
      "fabscope verify --from now.json --format json --plan " + folder + "p2p-workbook.xlsx";
  EXPECT_THAT(shell.out(command),
              HasSubstr("on sheet 'Sheet3': A '序号', B '本端设备 名称', C '本端设备 位置编号'"));
  // The sheet has its own total of its cables, in cell M2.
  for (const char* columns : {"B,D,F,H", "'本端设备 名称,本端设备 接口编号,对端设备 名称,对端设备 接口编号'"})
    EXPECT_EQ(shell.out(command + " --columns " + columns + " | jq .plan.rows"), "5915");
}

}  // namespace
}  // namespace fabscope::test
