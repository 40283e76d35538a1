#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>

#include "support/shell.h"

// The real program, through the real libibumad, against ibsim and OpenSM.

namespace fabscope::test {
namespace {

constexpr const char* kLeaf1 = R"("S-0002c90300100000")";
constexpr const char* kLeaf2 = R"("S-0002c90300100010")";
constexpr const char* kLeaf3 = R"("S-0002c90300100020")";

// One line for each link: both ends, in order, and the rate.
constexpr const char* kWiring =
    R"jq( --format json | jq -r '.links[] | "\([.a, .b | "\(.name)/\(.port)"] | sort) \(.width)x\(.speed)"' | sort)jq";

class Simulator : public testing::Test {
 protected:
  ~Simulator() override { shell.run("sim stop fabric"); }

  void start(const std::string& print_net = "fat-tree 160", const std::string& environment = "") const {
    const Ran ran =
        shell.run(fmt::format("{} >fabric.net && {} sim start fabric fabric.net", print_net, environment));
    if (ran.status != 0) throw std::runtime_error("ibsim did not start: " + ran.err);
  }

  void console(const std::string& line) const { shell.run(fmt::format("sim console fabric '{}'", line)); }
  void set(const char* node, int port, const std::string& counter) const {
    console(fmt::format("PerformanceSet {}[{}] {}", node, port, counter));
  }

  // Three more snapshots hold two whole sweeps that began after now.
  void await_two_sweeps() const {
    const std::string latest = "curl -s $URL/api/v1/snapshots?limit=1 | jq '.items[0].id // 0";
    ASSERT_EQ(shell.await(fmt::format("{} | . >= {} + 3'", latest, shell.out(latest + "'")), "true"), "true");
  }

  std::string verdict(const std::string& port) const {
    return shell.out(fmt::format(
        R"(fabscope show {} --server $URL --format json | jq -r '[.status, .reasons[].code] | join(" ")')",
        port));
  }

  Shell shell;
};

TEST_F(Simulator, TakesTheCommandThatImpactPrints) {
  start();
  const Background manager(shell, "sim manage fabric");
  // The tool asks the subnet manager for the switch's LID.
  ASSERT_EQ(shell.await("sim run fabric saquery -c >/dev/null && echo up", "up"), "up");
  shell.run("sim run fabric fabscope scan --db h.db");
  shell.run(
      "sim run fabric $(fabscope impact leaf0001/21 --db h.db --format json | jq -r .commands.disable)");
  EXPECT_EQ(shell.out("sim run fabric fabscope scan --db h.db --format json | "
                      R"(jq -r '.links[] | select(.status == "disabled") | .a.name + "/" + .a.port')"),
            "leaf0001/21");
}

TEST_F(Simulator, FindsTheLinksThatIbnetdiscoverFindsWithNoSetAndSixteenSmpsAtMost) {
  start();
  shell.run(R"sh(sim run fabric ibnetdiscover -p | awk '$7 == "-" { a = $4 "/" $3; b = $11 "/" $10
                   if (a < b) print a, b, $5 $6 }' | sort >theirs)sh");
  shell.run(R"sh(sim run fabric fabscope scan --format json | jq -r '
                   (.devices | map({key: .id, value: (.aliases[0] // .id)[3:]}) | from_entries) as $guid |
                   .links[] | "\([.a, .b | "\($guid[.device])/\(.port)"] | sort | join(" ")) \(.width)x\(.speed)"' |
                 sort >ours)sh");
  EXPECT_EQ(shell.out("diff theirs ours; wc -l <ours"), "320");
  EXPECT_EQ(shell.out("jq -c '[.sets, .peak_smp <= 16, .peak_smp > 1]' fabric/mads.json"), "[0,true,true]");
}

TEST_F(Simulator, EveryToolsDumpGivesTheWiringOfTheLiveSweep) {
  start("cat $FIXTURES/small.net");
  const std::string live = shell.out(std::string("sim run fabric fabscope scan") + kWiring);
  EXPECT_EQ(shell.out(std::string("fabscope scan --from fabric.net") + kWiring), live);
  for (const char* tool : {"ibnetdiscover", "ibnetdiscover -p", "ibnetdiscover -f", "ibnetdiscover -g",
                           "iblinkinfo", "iblinkinfo -l", "fabscope scan --format snapshot"}) {
    EXPECT_EQ(shell.out(fmt::format("sim run fabric {} | gzip | fabscope scan --from -{}", tool, kWiring)),
              live)
        << tool;
  }
}

TEST_F(Simulator, ReadsTheCountersThatPerfqueryReads) {
  start();
  const std::pair<const char*, const char*> counters[] = {
      {"SymbolErrorCounter", "symbol_errors"},
      {"LinkErrorRecoveryCounter", "link_recoveries"},
      {"LinkDownedCounter", "link_downs"},
      {"PortRcvErrors", "rcv_errors"},
      {"PortRcvRemotePhysicalErrors", "rcv_remote_errors"},
      {"PortRcvSwitchRelayErrors", "rcv_relay_errors"},
      {"PortXmitDiscards", "xmit_discards"},
      {"PortXmitConstraintErrors", "xmit_constraint_errors"},
      {"PortRcvConstraintErrors", "rcv_constraint_errors"},
      {"LocalLinkIntegrityErrors", "link_integrity_errors"},
      {"ExcessiveBufferOverrunErrors", "buffer_overruns"},
      {"VL15Dropped", "vl15_dropped"},
      {"PortXmitWait", "xmit_wait"},
      {"PortXmitData", "tx_bytes / 4"},
      {"PortRcvData", "rx_bytes / 4"},
      {"PortXmitPkts", "tx_packets"},
      {"PortRcvPkts", "rx_packets"},
      {"PortUnicastXmitPkts", "tx_unicast_packets"},
      {"PortUnicastRcvPkts", "rx_unicast_packets"},
      {"PortMulticastXmitPkts", "tx_multicast_packets"}};  // ibsim cannot set its twin
  long number = 0;
  for (const auto& [theirs, ours] : counters) {
    const bool wide = ++number > 13;
    set(kLeaf2, 3,
        fmt::format("PortCounters{}.{}={}", wide ? "Extended" : "", theirs, wide ? number << 34 : number));
  }
  shell.run("sim run fabric fabscope scan --format snapshot >first.json");
  shell.run(R"sh(lid=$(sim run fabric ibswitches | grep -oP 'leaf0002.* lid \K\d+')
  for x in '' -x; do sim run fabric perfquery $x $lid 3; done >theirs)sh");
  for (const auto& [theirs, ours] : counters) {
    const double expected =
        std::stod(shell.out(fmt::format("grep -oP '^{}:\\.*\\K\\d+' theirs | tail -1", theirs)));
    const double read = std::stod(shell.out(fmt::format(
        R"(jq '.devices[] | select(.name == "leaf0002").ports[2].counters.{}' first.json)", ours)));
    EXPECT_GT(expected, 0) << theirs;
    // The sweep's own last datagrams to the host behind the port.
    EXPECT_NEAR(read, expected, expected > 1e9 ? 1000 : 0) << theirs;
  }
}

TEST_F(Simulator, ServeGivesEachFaultItsVerdictWithinTwoSweeps) {
  start();
  Daemon server(shell, "sim run fabric fabscope serve --db h.db --interval 300ms");
  await_two_sweeps();
  EXPECT_EQ(shell.run("fabscope status --server $URL").status, 0);

  set(kLeaf2, 3, "PortCounters.SymbolErrorCounter=500");
  set(kLeaf2, 4, "PortCounters.LinkDownedCounter=3");
  await_two_sweeps();
  EXPECT_EQ(verdict("leaf0002/3"), "degraded errors");
  EXPECT_EQ(verdict("leaf0002/4"), "flapping flaps");

  console(fmt::format("Unlink {}[25]", kLeaf1));
  await_two_sweeps();
  EXPECT_EQ(verdict("leaf0001/25"), "failed down");

  console(fmt::format("Unlink {}", kLeaf3));
  await_two_sweeps();
  EXPECT_EQ(verdict("leaf0003/21"), "failed down");
  EXPECT_EQ(verdict("leaf0003/1"), "unknown unseen");
  EXPECT_EQ(
      shell.out(
          "curl -s $URL/api/v1/incidents | jq -c '[.items[] | [.kind, (.links, .hosts | length)]] | sort'"),
      R"([["link",1,0],["link",1,1],["link",1,1],["switch_down",40,20]])");

  console(fmt::format("ReLink {}", kLeaf3));
  shell.run("sim sweep fabric");
  await_two_sweeps();
  EXPECT_EQ(shell.out("curl -s $URL/api/v1/summary | jq -c '[.healthy, .degraded, .flapping, .failed]'"),
            "[317,1,1,1]");
  EXPECT_EQ(server.stop(SIGTERM), 0);
}

TEST_F(Simulator, ALinkThatTurnsNarrowIsDegraded) {
  start();
  Daemon server(shell, "sim run fabric fabscope serve --interval 300ms");
  await_two_sweeps();
  shell.run("sim run fabric ibportstate -D 0,1 21 width 1");
  await_two_sweeps();
  EXPECT_EQ(verdict("leaf0001/21"), "degraded width");
  EXPECT_EQ(shell.out("sim run fabric fabscope scan --format json | jq -c '[.links[].reasons[].code]'"),
            R"(["below_peers"])");
}

TEST_F(Simulator, WatchSeesErrorsRiseWhereOneSampleShowsOnlyTotals) {
  start();
  set(kLeaf2, 3, "PortCounters.SymbolErrorCounter=500");
  EXPECT_EQ(shell.out("sim run fabric fabscope scan --format json | jq -c '[.verdict, .notes]'"),
            R"(["ok",{"past_errors":1}])");
  const Ran ran = shell.run(fmt::format(
      "sim run fabric fabscope scan --watch 3s 2>said & until grep -qs watching said; do sleep 0.02; done\n"
      "sim console fabric 'PerformanceSet {}[3] PortCounters.SymbolErrorCounter=900'; wait $!",
      kLeaf2));
  EXPECT_EQ(ran.status, 1);
  EXPECT_NE(ran.out.find("symbol_errors at leaf0002/3 rose by 400"), std::string::npos) << ran.out;
}

TEST_F(Simulator, LosingOurOwnCableIsOneBlindMonitorAndNoFailedLink) {
  start();
  shell.run("sim run fabric fabscope scan --db h.db");
  console(fmt::format("Unlink {}[1]", kLeaf1));
  EXPECT_EQ(shell.out("sim run fabric fabscope scan --db h.db --format json | jq -c '[.summary.unknown, "
                      ".incidents[].kind]'"),
            R"([320,"monitor_blind"])");
}

TEST_F(Simulator, WithNoSubnetManagerTheWiringIsReadAndCoverageSaysWhyNoCountersAre) {
  start("fat-tree 160", "SIM_NO_SM=1");
  shell.run("sim run fabric fabscope scan --db h.db --time 2m");
  EXPECT_EQ(shell.out("sim run fabric fabscope scan --db h.db --format json | "
                      "jq -c '[.summary.degraded, .incidents[].kind, .coverage.items[].failures[].code]'"),
            R"([320,"subnet_manager","no_subnet_manager"])");
}

// ibsim counts each datagram that it drops as a receive error, so that much is a true alarm.
TEST_F(Simulator, LostDatagramsFailNoLink) {
  start();
  shell.run("sim run fabric fabscope scan --db h.db");
  console(fmt::format("Error {} 20", kLeaf2));
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(shell.out(R"(sim run fabric fabscope scan --db h.db --format json |
                           jq -c '[.summary.links, [.links[].reasons[].code] - ["errors", "unseen"]]')"),
              "[320,[]]");
  }
}

TEST_F(Simulator, ASubnetManagerThatRestartsAndHandsOutNewLidsMakesNoVerdict) {
  start();
  set(kLeaf2, 3, "PortCounters.SymbolErrorCounter=5000");
  const Daemon server(shell, "sim run fabric fabscope serve --interval 100ms");
  await_two_sweeps();
  const std::string lids = "sim run fabric ibnetdiscover -p | awk '{ print $4, $2 }' | sort -u";
  const std::string before = shell.out(lids);
  shell.run("rm fabric/guid2lid; sim sweep fabric --reassign_lids");
  EXPECT_NE(shell.out(lids), before);
  await_two_sweeps();
  await_two_sweeps();
  EXPECT_EQ(
      shell.out("curl -s \"$URL/api/v1/events?status=degraded,failed,flapping\" | jq -c '[.items[].text]'"),
      "[]");
  EXPECT_EQ(shell.out("curl -s $URL/api/v1/coverage | jq -c '[.complete, .items[0].ports_with_counters]'"),
            "[true,640]");
}

TEST_F(Simulator, AgentsNearTwoSubnetsMeetInOneServer) {
  start();
  // The same hosts have eight more adapters each, on switches of their own.
  shell.run(
      "sed 's/2c903/2c905/g; s/2c904/2c906/g; s/leaf/edge/g; s/spine/top/g; s/mlx5_/mlx5_1/g' fabric.net "
      ">other.net; sim start other other.net");
  const Daemon server(shell, "fabscope serve --probe none");
  const Background first(
      shell, "sim run fabric fabscope agent --server $URL --probe infiniband --host a --interval 1s");
  Background second(shell,
                    "sim run other fabscope agent --server $URL --probe infiniband --host b --interval 1s");
  const std::string counts = "curl -s $URL/api/v1/summary | jq -c '[.healthy, .failed, .unknown]'";
  EXPECT_EQ(shell.await(counts, "[640,0,0]"), "[640,0,0]");
  EXPECT_EQ(shell.out("curl -s $URL/api/v1/devices?host=gpu0002 | jq '.items | length'"), "16");
  console(fmt::format("Unlink {}[25]", kLeaf1));
  second.stop(SIGTERM);
  shell.run("sim stop other");
  EXPECT_EQ(shell.await(counts, "[319,1,320]"), "[319,1,320]");
  EXPECT_EQ(shell.out("curl -s $URL/api/v1/incidents?kind=monitor_blind | jq -r '.items[].subject'"),
            "infiniband@b");
}

TEST_F(Simulator, NoPermissionOnTheUmadDeviceIsSaidPlainly) {
  start();
  const Ran ran =
      shell.run("SIM_PRELOAD=$BUILD/tests/libdeny_umad.so sim run fabric fabscope scan --db h.db");
  EXPECT_EQ(ran.status, 3);
  EXPECT_NE(ran.err.find("no permission on the umad device of ibsim0/1"), std::string::npos) << ran.err;
  EXPECT_FALSE(std::filesystem::exists(shell.path("h.db")));
}

}  // namespace
}  // namespace fabscope::test
