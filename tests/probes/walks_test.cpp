#include <fmt/core.h>
#include <gmock/gmock.h>

#include "graph/builder.h"
#include "graph/port_names.h"
#include "probes/formats/files/bundle.h"
#include "probes/formats/snapshot/json.h"
#include "probes/snmp/traps.h"
#include "support/refusal.h"
#include "support/shell.h"
#include "support/switch_lab.h"

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Device switch_in(const std::string& walk) { return walks::read_walk(walk, "file").device; }
Strings port_names(const Device& device) {
  return mapped(device.ports, [](const Port& port) { return port.port.str(); });
}
const Module& module_at(const Device& device, const std::string& port) {
  return first_with(device.ports, port, &Port::port)->module.at(0);
}

TEST(Walks, LagsManagementPortsAndEmptyCagesMakeNoLink) {
  SwitchLab lab;
  lab.at("leaf1/Port-Channel1").type = 161;
  lab.at("leaf1/uplink1").mbps = 800'000;  // a bond that calls itself Ethernet
  lab.at("leaf1/swp9").status = 6;
  lab.plug("leaf1/eth0", "oob/Gi1/0/4");
  // Nothing announces itself on a bond.
  std::string walk = lab.walk("leaf1");
  const std::string row = "1.0.8802.1.1.2.1.3.7.1.3.107|4|uplink1\n";
  walk.erase(walk.find(row), row.size());
  Snapshot snapshot = read_saved(walk).snapshot;
  normalize(snapshot);
  const Device device = switch_in(walk);
  EXPECT_THAT(port_names(device), ElementsAre("swp1", "swp2", "swp3", "swp51", "swp52", "swp9"));
  EXPECT_EQ(join_ports(snapshot).size(), 5U);
  EXPECT_EQ(module_at(device, "swp9").medium, Medium::none);
  EXPECT_TRUE(contains(device.details, Detail{"management", "eth0 to oob Gi1/0/4"}));
  EXPECT_THAT(snapshot.failures, IsEmpty());
}

TEST(Walks, ThePortsOfABreakoutShareTheModuleAndHaveTheirOwnLanes) {
  SwitchLab lab;
  lab.at("leaf3/Ethernet5/1");
  lab.at("leaf3/Ethernet5/3");
  std::string& more = lab.nodes.at("leaf3").more;
  more = "1.3.6.1.2.1.47.1.1.1.1.2.50|4|Xcvr for Ethernet5\n1.3.6.1.2.1.47.1.1.1.1.11.50|4|SN1  \n";
  int entity = 60;
  for (const int tenths_of_microwatts : {10'000, 1000, -1'000'000'000, 5000}) {
    more += fmt::format(
        "1.3.6.1.2.1.47.1.1.1.1.2.{0}|4|DOM RX Power Sensor\n1.3.6.1.2.1.47.1.1.1.1.4.{0}|2|50\n"
        "1.3.6.1.2.1.99.1.1.1.1.{0}|2|6\n1.3.6.1.2.1.99.1.1.1.2.{0}|2|8\n1.3.6.1.2.1.99.1.1.1.3.{0}|2|4\n"
        "1.3.6.1.2.1.99.1.1.1.4.{0}|2|{1}\n1.3.6.1.2.1.99.1.1.1.5.{0}|2|1\n",
        entity++, tenths_of_microwatts);
  }
  const Device device = switch_in(lab.walk("leaf3"));
  EXPECT_THAT(module_at(device, "Ethernet5/1").rx_dbm, ElementsAre(0, -10));
  EXPECT_THAT(module_at(device, "Ethernet5/3").rx_dbm, IsEmpty());  // one of its lanes was not read
  EXPECT_EQ(module_at(device, "Ethernet5/3").serial, "SN1");
}

// Of one port, with a reading and a status for each lane's sensor.
std::vector<double> light_of(int type, std::initializer_list<std::pair<int, int>> lanes) {
  SwitchLab lab;
  lab.at("leaf3/Ethernet5");
  int entity = 60;
  for (const auto& [value, status] : lanes) {
    lab.nodes.at("leaf3").more += fmt::format(
        "1.3.6.1.2.1.47.1.1.1.1.2.{0}|4|RX Power for Ethernet5\n1.3.6.1.2.1.99.1.1.1.1.{0}|2|{1}\n"
        "1.3.6.1.2.1.99.1.1.1.2.{0}|2|{2}\n1.3.6.1.2.1.99.1.1.1.3.{0}|2|2\n1.3.6.1.2.1.99.1.1.1.4.{0}|2|{3}\n"
        "1.3.6.1.2.1.99.1.1.1.5.{0}|2|{4}\n",
        entity++, type, type == 6 ? 8 : 9, value, status);
  }
  const Device device = switch_in(lab.walk("leaf3"));
  const Port& port = device.ports.at(0);
  return port.module.empty() ? std::vector<double>() : port.module.at(0).rx_dbm;
}

TEST(Walks, LightIsOnlyWhatWasMeasured) {
  constexpr int kWatts = 6;
  constexpr int kDbm = 14;
  EXPECT_THAT(light_of(kWatts, {{10, 1}, {0, 2}, {0, 2}, {0, 2}}), ElementsAre(-10));
  EXPECT_THAT(light_of(kWatts, {{10, 1}, {0, 2}, {10, 1}, {10, 1}}), IsEmpty());
  EXPECT_THAT(light_of(kWatts, {{10, 1}, {0, 3}, {0, 3}, {0, 3}}), IsEmpty());
  EXPECT_THAT(light_of(kDbm, {{-250, 1}, {1755, 1}}), IsEmpty());
  EXPECT_THAT(light_of(kDbm, {{0, 1}, {0, 1}}), IsEmpty());
  EXPECT_THAT(light_of(kDbm, {{0, 1}, {-250, 1}}), ElementsAre(0, -2.5));
  EXPECT_THAT(light_of(kDbm, {{1755, 1}}), IsEmpty());
}

// The rows are of lldpRemTable, with their column and the neighbour's number on port 7.
Snapshot hearing(std::initializer_list<std::tuple<int, int, const char*>> rows) {
  std::string walk =
      "1.3.6.1.2.1.2.2.1.2.7|4|Ethernet1\n1.3.6.1.2.1.2.2.1.8.7|2|1\n1.3.6.1.2.1.2.2.1.14.7|65|0\n";
  for (const auto& [column, neighbour, value] : rows)
    walk += fmt::format("1.0.8802.1.1.2.1.4.1.1.{}.0.7.{}|{}\n", column, neighbour, value);
  return read_saved(walk).snapshot;
}

TEST(Walks, ANeighbourIsReadInEverySpellingOrNamedAsUnread) {
  const auto far_end = [](const Snapshot& snapshot) { return snapshot.devices.back().ports.at(0).remote; };
  const PortRef spine{"lldp:00:53:5f:0a:da:30", "Eth1/9"};
  EXPECT_EQ(far_end(hearing({{5, 1, R"(4e|\x00S_\n\xda0)"}, {7, 1, "4|Eth1/9"}})), spine);
  for (const int cdp : {1, 2}) {
    EXPECT_EQ(far_end(hearing({{5, cdp, "4|spine1(SN4711)"},
                               {7, cdp, "4|Ethernet1/9"},
                               {5, 3 - cdp, "4x|00535f0ada30"},
                               {7, 3 - cdp, "4|Eth1/9"},
                               {9, 3 - cdp, "4|spine1"}})),
              spine);
  }
  EXPECT_EQ(far_end(hearing({{5, 1, "4x|000000000000"}, {7, 1, "4|Eth1/9"}, {9, 1, "4|spine1"}})),
            (PortRef{"lldp:spine1", "Eth1/9"}));
  const Snapshot nameless = hearing({{7, 1, "4|Eth1/9"}});
  EXPECT_FALSE(far_end(nameless));
  EXPECT_TRUE(contains(nameless.failures, "lldp_unread", &Failure::code));
}

TEST(Walks, AggregatesAndRadiosThatCallThemselvesEthernetAreNoPorts) {
  SwitchLab lab;
  for (const char* name :
       {"gigabitethernet0", "link-aggregation 1", "WLAN-ESS3", "Bundle-Ether2", "ControlEthernet0"})
    lab.at(std::string("leaf3/") + name);
  EXPECT_THAT(port_names(switch_in(lab.walk("leaf3"))), ElementsAre("gigabitethernet0"));
}

TEST(Walks, APlanMayUseAnyNameOfASonicPortAndShortOnesOfComware) {
  const Shell shell;
  SwitchLab lab;
  lab.plug("leaf3/Eth49(Port49)", "spine3/Ten-GigabitEthernet1/0/1");
  shell.write("leaf3", lab.walk("leaf3") + fmt::format("1.3.6.1.2.1.2.2.1.2.{}|4|Ethernet48\n",
                                                       lab.at("leaf3/Eth49(Port49)").index));
  shell.write("spine3", lab.walk("spine3"));
  const auto verify = [&](const char* port) {
    shell.write("plan.dot", fmt::format(R"(graph G {{ leaf3:"{}" -- spine3:"XGE1/0/1" }})", port));
    return shell.out(
        "fabscope verify --from leaf3 --from spine3 --plan plan.dot --format json 2>/dev/null | jq -c "
        "'[.plan.matched, .findings[].kind]'");
  };
  for (const char* port : {"Eth49(Port49)", "Eth49", "Ethernet48"}) EXPECT_EQ(verify(port), "[1]") << port;
  EXPECT_EQ(verify("Ethernet49"), "[0]");  // a lane of that port, or another
  for (const char* end : {"leaf3/Eth49", "leaf3/ethernet48", "spine3/XGE1/0/1"})
    EXPECT_THAT(shell.out(fmt::format("fabscope impact {} --from leaf3 --from spine3", end)),
                HasSubstr("Eth49"));
  EXPECT_FALSE(ethernet::PortName("Eth4(Port4)").means(ethernet::PortName("Ethernet4")));
}

TEST(Walks, ADescriptionThatIsAnotherPortsNameIsNoLabel) {
  const Device device = switch_in(
      "1.3.6.1.2.1.2.2.1.2.1|4|Ethernet0\n1.3.6.1.2.1.2.2.1.2.2|4|Ethernet1\n"
      "1.3.6.1.2.1.2.2.1.8.1|2|1\n1.3.6.1.2.1.2.2.1.8.2|2|1\n"
      "1.3.6.1.2.1.31.1.1.1.1.1|4|Ethernet1\n1.3.6.1.2.1.31.1.1.1.1.2|4|Ethernet2\n");
  EXPECT_THAT(mapped(device.ports, &Port::label), ElementsAre("Ethernet0", ""));
}

TEST(Walks, AStateThatIsNeitherUpNorDownIsUnread) {
  SwitchLab lab;
  lab.at("leaf1/swp1").status = 3;
  lab.poll();
  EXPECT_EQ(lab.verdict("leaf1/swp1"), "unknown unseen");
}

// The first is as snmpwalk prints it without MIBs, and the second with them.
constexpr const char* kBare = R"(.1.3.6.1.2.1.1.1.0 = STRING: "An \"OS\",
in two lines"
.1.3.6.1.2.1.1.3.0 = Timeticks: (90000) 0:15:00.00
.1.3.6.1.2.1.1.5.0 = STRING: "leaf1"
.1.3.6.1.2.1.2.2.1.2.7 = STRING: "Ethernet1"
.1.3.6.1.2.1.2.2.1.3.7 = INTEGER: 6
.1.3.6.1.2.1.2.2.1.6.7 = Hex-STRING: 00 53 00 00 01 07
.1.3.6.1.2.1.2.2.1.8.7 = INTEGER: 1
.1.3.6.1.2.1.2.2.1.14.7 = Counter32: 12
.1.3.6.1.2.1.31.1.1.1.15.7 = Gauge32: 400000
.1.0.8802.1.1.2.1.4.1.1.4.0.7.1 = INTEGER: 4
.1.0.8802.1.1.2.1.4.1.1.5.0.7.1 = Hex-STRING: 00 53 00
00 02 00
.1.0.8802.1.1.2.1.4.1.1.7.0.7.1 = STRING: "Ethernet9"
.1.0.8802.1.1.2.1.4.1.1.8.0.7.1 = ""
.1.0.8802.1.1.2.1.4.1.1.9.0.7.1 = No more variables left in this MIB View (It is past the end of the MIB tree)
)";
constexpr const char* kWithMibs = R"(admin@jump:~$ snmpwalk -v2c -c secret -On leaf1 .1
iso.3.6.1.2.1.1.1.0 = STRING: An "OS", in two lines
.1.3.6.1.2.1.1.3.0 = Timeticks: (90000) 0:15:00.00
.1.3.6.1.2.1.1.5.0 = STRING: leaf1

.1.3.6.1.2.1.2.2.1.2.7 = STRING: Ethernet1
.1.3.6.1.2.1.2.2.1.3.7 = INTEGER: ethernetCsmacd(6)
.1.3.6.1.2.1.2.2.1.6.7 = STRING: 0:53:0:0:1:7
.1.3.6.1.2.1.2.2.1.8.7 = INTEGER: up(1)
.1.3.6.1.2.1.2.2.1.14.7 = Wrong Type (should be Counter32): Gauge32: 12
.1.3.6.1.2.1.31.1.1.1.15.7 = Gauge32: 400000 Mb/s
.1.0.8802.1.1.2.1.4.1.1.4.0.7.1 = INTEGER: macAddress(4)
.1.0.8802.1.1.2.1.4.1.1.5.0.7.1 = STRING: "0053.0000.0200"
.1.0.8802.1.1.2.1.4.1.1.7.0.7.1 = STRING: "Ethernet9"
)";

TEST(Walks, EverySpellingOfSnmpwalkGivesTheSame) {
  const Snapshot bare = read_saved(kBare).snapshot;
  EXPECT_EQ(to_snapshot_json(read_saved(kWithMibs).snapshot), to_snapshot_json(bare));
  const Port& port = bare.devices.back().ports.at(0);
  EXPECT_EQ(port.remote, (PortRef{"lldp:00:53:00:00:02:00", "Ethernet9"}));
  EXPECT_EQ(port.rate.gbps(), 400);
  EXPECT_EQ(port.counters.value_or_zero(Counter::rcv_errors), 12U);
}

TEST(Walks, WhatCannotBeReadIsRefusedWithItsCause) {
  const SwitchLab lab;
  EXPECT_THAT(refusal([] { read_saved("IF-MIB::ifDescr.1 = STRING: lo\n"); }),
              HasSubstr("run snmpwalk with -On"));
  EXPECT_THAT(refusal([] { read_saved("1.3.6.1.2.1.1.5.0|4|leaf1\n"); }), HasSubstr("no interface table"));
  EXPECT_THAT(refusal([&] { read_saved(lab.walk("leaf1") + lab.walk("leaf2")); }),
              HasSubstr("a second switch"));
  SwitchLab later;
  later.poll();
  EXPECT_THAT(refusal([&] { read_saved(lab.walk("leaf1") + later.walk("leaf1")); }),
              HasSubstr("a second walk"));
  EXPECT_THAT(refusal([] { read_saved("Timeout: No Response from leaf1\n"); }),
              HasSubstr("ended with 'Timeout"));
}

TEST(Walks, ASwitchsSecondWalkIsASecondSampleAndOneThatIsReadAloneReplacesNoOther) {
  const Shell shell;
  SwitchLab lab;
  shell.run("mkdir before after");
  for (const std::string folder : {"before/", "after/"}) {
    for (const char* name : {"leaf1", "leaf2", "spine1", "spine2"})
      shell.write(folder + name, lab.walk(name));
    if (folder == "before/") lab.pull("leaf1/swp51");
  }
  const std::string counts = " --format json | jq -c '.summary | [.links, .healthy, .failed]'";
  EXPECT_EQ(shell.out("fabscope scan --from before --from after" + counts), "[10,9,1]");
  EXPECT_EQ(shell.out("for f in before/*; do fabscope scan --db h.db --from $f >/dev/null; done; "
                      "fabscope status --db h.db" +
                      counts),
            "[10,10,0]");
}

void save(const Shell& shell, const SwitchLab& lab, const std::string& folder,
          const std::string& without = "") {
  shell.run("mkdir " + folder);
  for (const std::string name : {"leaf1", "leaf2", "spine1", "spine2"}) {
    if (name != without) shell.write(folder + "/" + name, lab.walk(name));
  }
}

TEST(Walks, AFoldersWalksStayTogetherAndASwitchWithoutLldpIsStillItself) {
  const Shell shell;
  const SwitchLab lab;
  save(shell, lab, "some", "leaf2");
  save(shell, lab, "all");
  shell.run("cp -r all mute; sed -i /^1.0.8802/d mute/leaf1");
  for (const char* folders : {"some all", "all mute"}) {
    EXPECT_EQ(shell.out(fmt::format(
                  "fabscope scan --from {} --format json | jq -c '.summary | [.links, .healthy]'", folders)),
              "[10,10]")
        << folders;
  }
}

TEST(Walks, TheUptimesGiveTheRoundsTheirOrderAndTheTimeBetweenThem) {
  const Shell shell;
  SwitchLab lab;
  for (const char* port : {"leaf1/swp1", "leaf2/swp2"}) lab.bounce(port);
  for (auto& [name, node] : lab.nodes) node.ticks += 30 * 24 * 3600 * 100;
  shell.run("mkdir both");
  save(shell, lab, "both/before");
  for (auto& [name, node] : lab.nodes) node.ticks += 7 * 24 * 3600 * 100;
  lab.nodes.at("spine2").ticks = 5;
  lab.at("leaf2/swp1").errors = 20;
  lab.pull("leaf1/swp51");
  save(shell, lab, "both/after");
  for (const char* folders : {"both/before both/after", "both"}) {
    const std::string scan =
        fmt::format("fabscope scan --time 2026-03-08T00:00:00Z --from {} --db new.db", folders);
    EXPECT_EQ(shell.out("rm -f new.db*; " + scan +
                        " --format json 2>/dev/null | jq -c '.summary | [.healthy, .failed]'"),
              "[9,1]")
        << folders;
    EXPECT_EQ(shell.out("fabscope events --db new.db --format json | jq -r '[.items[].time] | min'"),
              "2026-03-01T00:00:00Z");
  }
  EXPECT_THAT(shell.run("fabscope scan --from both").err,
              HasSubstr("after/leaf1 is taken for the last walk"));
  EXPECT_EQ(
      shell.run("fabscope scan --from both/before --db old.db; fabscope scan --from both --db old.db").status,
      2)
      << "the history is newer than the time worked out for the first round";
}

TEST(Walks, ARestartOrAWrapOfTheUptimeKeepsTheRoundsInTheOrderOfTheirNames) {
  for (const bool has_restarted : {true, false}) {
    const Shell shell;
    SwitchLab lab;
    for (const char* port : {"leaf1/swp1", "leaf2/swp2"}) lab.bounce(port);
    for (auto& [name, node] : lab.nodes) node.ticks = UINT32_MAX - 1000;
    shell.run("mkdir both");
    save(shell, lab, "both/1");
    for (auto& [name, node] : lab.nodes) node.ticks = 200'000;
    for (const char* port : {"leaf1/swp1", "leaf2/swp2"}) {
      if (has_restarted) lab.bounce(port);
    }
    lab.pull("leaf1/swp51");
    save(shell, lab, "both/2");
    EXPECT_EQ(
        shell.out("fabscope scan --from both --format json 2>/dev/null | jq '.summary | .healthy < .links'"),
        "true")
        << has_restarted;
  }
}

TEST(Walks, AWalkThatFailedOrBrokeOffEarnsNoPass) {
  const Shell shell;
  save(shell, SwitchLab(), "all");
  const auto failures_after = [&](const std::string& damage) {
    return shell.out("rm -rf some; cp -r all some; " + damage +
                     "; fabscope scan --from some --format json 2>/dev/null | jq -c '[.verdict, "
                     "(.coverage.items[].failures | map(.code) | unique[])]'");
  };
  EXPECT_EQ(failures_after("mkdir some/logs; touch some/.keep some/notes.md some/logs/errors"), R"(["ok"])");
  EXPECT_EQ(failures_after("{ head -20 all/leaf2; echo 'Timeout: No Response'; cat all/leaf2; } >some/leaf2"),
            R"(["ok"])");
  EXPECT_EQ(shell.out("mkdir none; for s in a b; do echo 'Timeout: No Response' >none/$s; done; "
                      "fabscope scan --from all none --format json 2>/dev/null | jq -c '.summary | "
                      "[.healthy, .unknown]'"),
            "[0,10]");
  EXPECT_THAT(shell.run("cp $FIXTURES/small.db_csv none; fabscope scan --from none").err,
              HasSubstr("skipped a: switch a was not read"));
  for (const char* damage :
       {": >some/leaf2", "echo 'Timeout: No Response from leaf2' >some/leaf2", "cat all/leaf1 >>some/leaf2",
        "printf '1.3.6.1.2.1.2.2.1.8.1|2|1\\nTimeout: No Response\\n' >>some/leaf2"})
    EXPECT_EQ(failures_after(damage), R"(["warning","switch_unread"])") << damage;
  EXPECT_THAT(
      failures_after("printf '1.0.8802.1.1.2.1.4.1.1.5.0.1.1|4|x\\nTimeout: No Response\\n' >>some/leaf2"),
      HasSubstr("table_unread"));
}

TEST(Walks, VerifyDoesNotPassAFarEndThatIsOnlyRemembered) {
  const Shell shell;
  save(shell, SwitchLab(), "all");
  shell.write("plan.dot", R"(graph { "leaf1":"swp51" -- "spine1":"swp1" })");
  shell.run("cp -r all mute; sed -i /^1.0.8802.1.1.2.1.4/d mute/*");
  const std::string verify = "fabscope verify --plan plan.dot --from all ";
  EXPECT_THAT(shell.out(verify), HasSubstr("1 matched"));
  EXPECT_THAT(shell.out(verify + "mute"), HasSubstr("1 not compared"));
}

TEST(Walks, OneSwitchsWalkIsAPlanOfItsOwnCables) {
  const Shell shell;
  save(shell, SwitchLab(), "all");
  EXPECT_EQ(shell.out("fabscope verify --from all --plan all/leaf1 --format json 2>/dev/null | jq -c "
                      "'[.plan.matched, .findings]'"),
            "[5,[]]");
}

TEST(Walks, AnAnonymizedCaptureNamesNoNeighbourOfAManagementPort) {
  const Shell shell;
  SwitchLab lab;
  lab.plug("leaf1/eth0", "warehouse/Gi1/0/4");
  lab.at("leaf1/swp1").announced = "payroll";
  shell.write("walk", lab.walk("leaf1"));
  const std::string count =
      " && zcat c.tgz | grep -aoE 'warehouse|payroll|leaf1|gpu1' | sort -u | wc -l; rm c.tgz";
  EXPECT_EQ(shell.out("fabscope capture c.tgz --from walk >&2" + count), "4");
  EXPECT_EQ(shell.out("fabscope capture c.tgz --anonymize --from walk >&2" + count), "0");
}

TEST(Walks, APortThatLacksItsFrameErrorsThisOnceTakesNoOtherCount) {
  SwitchLab lab;
  lab.at("leaf1/swp1").errors = 90'000;
  lab.nodes.at("leaf1").more = "1.3.6.1.2.1.10.7.2.1.3.2|65|0\n";
  const Device device = switch_in(lab.walk("leaf1"));
  EXPECT_TRUE(device.ports.at(0).counters_unread);
  EXPECT_FALSE(device.ports.at(1).counters_unread);
}

TEST(Walks, ALinuxNeighbourThatForwardsIsAHostUnlessItsPortIsNamedLikeASwitchs) {
  for (const auto& [port, is_host] : {std::pair("rail1", true), std::pair("Ethernet4", false)}) {
    for (const char* capabilities : {"28", "01"}) {
      SwitchLab lab;
      lab.at("gpu1/eth1").announced = port;
      lab.nodes.at("leaf1").more = fmt::format(
          "1.0.8802.1.1.2.1.4.1.1.10.0.101.1|4|Linux 6.1 #1 SMP "
          "x86_64\n1.0.8802.1.1.2.1.4.1.1.12.0.101.1|4x|{}\n",
          capabilities);
      EXPECT_EQ(walks::read_walk(lab.walk("leaf1"), "").neighbours.at(0).is_station, is_host)
          << port << capabilities;
    }
  }
}

TEST(SnmpTraps, ASwitchIsReadAtOnceThenAtMostOnceASecondAndOnceMoreAfterItsLastTrap) {
  snmp::TrapSchedule schedule;
  std::vector<int> reads;
  for (int tenths = 0; tenths < 100; ++tenths) {
    const Instant now(tenths * 100ms);
    const auto due = schedule.take(tenths < 15 ? std::set<std::string>{"a"} : std::set<std::string>{}, now);
    schedule.rest(due, now, now);
    if (!due.empty()) reads.push_back(tenths);
  }
  EXPECT_THAT(reads, ElementsAre(0, 10, 20, 54));
}

}  // namespace
}  // namespace fabscope::test
