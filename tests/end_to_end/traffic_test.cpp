#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <optional>

#include "probes/formats/snapshot/json.h"
#include "support/lab.h"
#include "support/shell.h"

// Traffic, jobs, watches and port actions, by the real program. Below it are ibsim and the vendors' doubles.

namespace fabscope::test {
namespace {

using testing::HasSubstr;

class Operator : public testing::Test {
 protected:
  ~Operator() override { shell.run("[[ ! -e fabric ]] || sim stop fabric"); }

  void start_fabric(const std::string& print_net = "fat-tree 160") {
    ASSERT_EQ(shell.run(print_net + " >fabric.net && sim start fabric fabric.net").status, 0);
    prefix = "sim run fabric";
  }
  void set(int port, const std::string& counter) const {
    shell.run(
        fmt::format(R"(sim console fabric 'PerformanceSet "S-0002c90300100000"[{}] {}')", port, counter));
  }
  Ran fabscope(const std::string& arguments) const {
    return shell.run(fmt::format("{} fabscope {}", prefix, arguments));
  }
  std::string json(const std::string& arguments, const std::string& filter) const {
    return shell.out(fmt::format("{} fabscope {} --format json | jq -cr '{}'", prefix, arguments, filter));
  }
  // A field of an attribute of leaf0001, as infiniband-diags read it.
  std::string field(const std::string& tool, int port, const std::string& name) const {
    return shell.out(
        fmt::format("sim run fabric {} $(sim run fabric smpquery -D portinfo 0,1 0 | sed -n "
                    "'s/^Lid:\\.*//p') {} | sed -n 's/^{}:\\.*//p'",
                    tool, port, name));
  }

  Shell shell;
  std::string prefix;
};

TEST_F(Operator, TrafficSetFromTheConsoleComesBackToTheByte) {
  start_fabric();
  // No datagram of ours crosses a port of another leaf's hosts, but for those that ask that host itself.
  set(7, "PortCountersExtended.PortXmitData=1000000");
  fabscope("scan --db h.db --time 2026-01-01T10:00:00Z");
  fabscope("scan --db h.db --time 2026-01-01T10:00:30Z");
  const std::string sent = ".items[] | select(.end.name == \"leaf0001\") | .points[-1].amount";
  const std::string history = "history leaf0001/7 --counter tx_bytes --db h.db";
  const std::uint64_t datagrams = std::stoull(json(history, sent));
  ASSERT_LT(datagrams, 10'000U);
  set(7, "PortCountersExtended.PortXmitData=93751000000");
  fabscope("scan --db h.db --time 2026-01-01T10:01:00Z");
  const std::uint64_t bytes = std::stoull(json(history, sent));
  EXPECT_LE(bytes, 375'000'000'000U + datagrams);
  EXPECT_GE(bytes, 375'000'000'000U - 2 * datagrams);
  EXPECT_EQ(
      json("top --since 2026-01-01T10:00:30Z --db h.db", ".items[0] | [.from.name, .from.port, .share]"),
      R"(["leaf0001","7",0.5])");
}

TEST_F(Operator, AClearIsConfirmedByPerfqueryAndIsNobodyElses) {
  start_fabric();
  for (const int port : {3, 4, 5}) set(port, "PortCounters.SymbolErrorCounter=500");
  set(3, "PortCounters.PortXmitWait=77");
  set(3, "PortCountersExtended.PortXmitData=5000000000");
  fabscope("scan --db h.db");
  EXPECT_THAT(fabscope("port clear leaf0001/3").out, HasSubstr("Nothing was changed"));
  EXPECT_EQ(shell.out("jq .sets fabric/mads.json"), "0");
  EXPECT_EQ(json("port clear leaf0001/3 leaf0001/4 --yes --reason 'new cable' --db h.db", "[.results[].ok]"),
            "[true,true]");
  EXPECT_EQ(field("perfquery", 3, "SymbolErrorCounter") + field("perfquery", 3, "PortXmitWait"), "00");
  EXPECT_LT(std::stoull(field("perfquery -x", 3, "PortXmitData")), 10'000U);
  EXPECT_EQ(field("perfquery", 5, "SymbolErrorCounter"), "500");
  EXPECT_EQ(fabscope("scan --db h.db").status, 0);
  EXPECT_EQ(json("events --db h.db", "[.items[] | [.kind, .reason, .user != null]]"),
            R"([["action","new cable",true],["action","new cable",true],["source",null,false]])");
  EXPECT_EQ(json("port clear --all --yes", "[.results[].ok] | [length, all]"), "[640,true]");
  EXPECT_EQ(field("perfquery", 5, "SymbolErrorCounter"), "0");
}

TEST_F(Operator, ADisableIsConfirmedBySmpqueryAndSentToTheServer) {
  start_fabric();
  const Daemon server(shell, "sim run fabric fabscope serve --probe infiniband --interval 1h");
  ASSERT_EQ(json("watch sweep --server $URL", ".sources"), R"(["infiniband"])");
  // OpenSM has swept once and gone, so nothing would route around the link.
  EXPECT_EQ(json("port disable leaf0001/30", "[.done, .impact.risk, .impact.has_no_master]"),
            R"([false,"unknown",true])");
  EXPECT_EQ(field("smpquery portinfo", 30, "PhysLinkState"), "LinkUp");
  EXPECT_EQ(fabscope("port disable leaf0001/30 --yes --server $URL").status, 0);
  EXPECT_EQ(json("port show leaf0001/30", ".items[0].details.physical_state"), "3 Disabled");
  shell.run("sim sweep fabric");
  EXPECT_EQ(field("smpquery portinfo", 30, "PhysLinkState"), "Disabled");
  fabscope("watch sweep --server $URL");
  EXPECT_EQ(json("status --server $URL", "[.summary.disabled, .incidents]"), "[1,[]]");
  EXPECT_EQ(json("events --kind action --server $URL", ".items | length"), "1");
  EXPECT_THAT(fabscope("port bounce leaf0001/30 --yes").err, HasSubstr("use port enable"));
  EXPECT_EQ(fabscope("port enable leaf0001/30 --yes").status, 0);
  EXPECT_EQ(field("smpquery portinfo", 30, "PhysLinkState"), "Polling");
}

TEST_F(Operator, CuttingOffAHostOrOurOwnWayIsRefusedShortOfForce) {
  shell.write("small.net", R"(Hca 1 "me"
[1] "leaf"[1]

Switch 8 "leaf"
[1] "me"[1]
[2] "single"[1]
[3] "far"[1]

Hca 1 "single"
[1] "leaf"[2]

Switch 8 "far"
[1] "leaf"[3]
)");
  start_fabric("cat small.net");
  EXPECT_THAT(fabscope("port disable leaf/2 --yes").err,
              HasSubstr("refused to disable leaf/2: it would cut off single"));
  EXPECT_THAT(fabscope("port bounce far/1 --yes").err, HasSubstr("only way to the port"));
  EXPECT_EQ(fabscope("port disable me/1 --yes").status, 3);
  EXPECT_THAT(fabscope("port disable leaf/3 --yes --server http://127.0.0.1:1").err,
              HasSubstr("nothing was changed"));
  EXPECT_THAT(fabscope("port beacon leaf/2 --yes").err, HasSubstr("only Xe Link ports have a beacon"));
  EXPECT_EQ(shell.out("jq .sets fabric/mads.json; sim run fabric iblinkinfo | grep -c Disabled"), "0\n0");
  EXPECT_EQ(fabscope("port disable leaf/2 --yes --force").status, 0);
  EXPECT_EQ(field("smpquery portinfo", 2, "PhysLinkState"), "Disabled");
}

TEST_F(Operator, ABounceCuresAFlappingXeLinkPortAndABeaconIsSet) {
  shell.write(
      "host",
      "gpu fabric=1 bus=1\nport number=1 to_fabric=2 to_number=1 status=3 failure=4\nport number=2 "
      "to_fabric=2 to_number=2 set_error=0x70010000\n"
      "gpu fabric=2 bus=2\nport number=1 to_fabric=1 to_number=1\nport number=2 to_fabric=1 to_number=2\n");
  prefix = "FAKE_ZE=$PWD/host ZE_ENABLE_ALT_DRIVERS=$BUILD/tests/libfake_ze_driver.so";
  const std::string here = " --probe level-zero --config $FIXTURES/no-grace.toml --db h.db";
  EXPECT_EQ(json("scan" + here, ".summary.flapping"), "1");
  fabscope("port bounce ${HOSTNAME%%.*}' gpu0/1'" + here);
  EXPECT_EQ(shell.out("grep -c ^set host"), "0");
  EXPECT_EQ(fabscope("port bounce ${HOSTNAME%%.*}' gpu0/1' --yes" + here).status, 0);
  EXPECT_EQ(json("scan" + here, ".summary.healthy"), "2");
  fabscope("port beacon ${HOSTNAME%%.*}' gpu1/2' --yes" + here);
  fabscope("port disable ${HOSTNAME%%.*}' gpu1/2' --yes" + here);
  fabscope("port beacon ${HOSTNAME%%.*}' gpu1/2' --off --yes" + here);
  EXPECT_EQ(shell.out("sed -n 's/^set //p' host"),
            "gpu=0 port=0 enabled=0 beaconing=0\ngpu=0 port=0 enabled=1 beaconing=0\ngpu=1 port=1 enabled=1 "
            "beaconing=1\n"
            "gpu=1 port=1 enabled=0 beaconing=1\ngpu=1 port=1 enabled=0 beaconing=0");
  EXPECT_THAT(fabscope("port disable ${HOSTNAME%%.*}' gpu0/2' --yes" + here).out,
              HasSubstr("FAILED: permission denied"));
  EXPECT_THAT(json("events --db h.db", ".items[0].text"), HasSubstr("failed: permission denied"));
  EXPECT_THAT(fabscope("port clear ${HOSTNAME%%.*}' gpu0/1' --yes" + here).err,
              HasSubstr("Level Zero cannot clear"));
}

TEST_F(Operator, XeLinkAndNvlinkRatesAreByTheirDriversClocks) {
  prefix =
      "FAKE_ZE=$PWD/host ZE_ENABLE_ALT_DRIVERS=$BUILD/tests/libfake_ze_driver.so "
      "LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML_FILE=nvml";
  for (const int round : {0, 1}) {
    shell.write("host", fmt::format("gpu fabric=1 bus=1\nport number=1 tx={} timestamp={}\n", 5000 * round,
                                    77 + 25'000'000 * round));
    shell.write("nvml",
                fmt::format("board pair; field * * 139 0; field * * 138 0; field 0 0 138 {}; clock {}",
                            100 * round, 9 + 20'000'000 * round));
    fabscope(fmt::format(
        "scan --probe level-zero --probe nvml --host n1 --db h.db --time 2026-01-01T10:00:{}0Z", 3 * round));
  }
  EXPECT_EQ(json("top --by rate --limit 2 --db h.db", "[.items[] | [.fabric, .bytes_per_s]]"),
            R"([["nvlink",5120],["xelink",200]])");
}

TEST_F(Operator, NvlinkErrorsAreClearedAndOlderCountersControlled) {
  prefix = "LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML_FILE=nvml";
  shell.write("nvml", "board v100; error 1 * 0 40; used 1 2 1 900\n");
  const std::string here = " --probe nvml";
  EXPECT_EQ(json("port show ${HOSTNAME%%.*}' gpu1/2'" + here,
                 ".items[0] | [.counters.replays, .details.utilization]"),
            R"([40,"0: rx 0 tx 0 cycles; 1: rx 450 tx 900 cycles"])");
  for (const char* action :
       {"clear", "control --counter 1 --units packets --packets read,write", "freeze", "unfreeze", "reset"})
    EXPECT_EQ(fabscope(fmt::format("port {} ${{HOSTNAME%%.*}}' gpu1/2' --yes{}", action, here)).status, 0)
        << action;
  EXPECT_EQ(shell.out("tail -n +2 nvml"),
            "error 1 2 * 0\ncontrol 1 2 1 1 6\nused 1 2 1 0\nfrozen 1 2 0 1\nfrozen 1 2 0 0\nused 1 2 0 0");
  EXPECT_EQ(json("port show ${HOSTNAME%%.*}' gpu1/2' ${HOSTNAME%%.*}' gpu1/3'" + here,
                 "[.items[].counters.replays]"),
            "[0,40]");
  EXPECT_THAT(fabscope("port disable ${HOSTNAME%%.*}' gpu1/2' --yes" + here).err,
              HasSubstr("NVML cannot switch an NVLink off"));
  shell.write("nvml", "board h100\n");
  EXPECT_THAT(fabscope("port freeze ${HOSTNAME%%.*}' gpu1/2' --yes" + here).out,
              HasSubstr("no longer has utilisation counters"));
}

TEST_F(Operator, AChangeOfControlCanKeepTheCountAndIsReadBack) {
  prefix = "LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML_FILE=nvml";
  shell.write("nvml", "board v100; used 1 2 1 900\n");
  const std::string port = " ${HOSTNAME%%.*}' gpu1/2' --probe nvml";
  fabscope("port control --counter 1 --units packets --packets read,write --keep --yes" + port);
  EXPECT_EQ(json("port show" + port, ".items[0].details.utilization"),
            "0: rx 0 tx 0 cycles; 1: rx 450 tx 900 packets of read,write");
}

TEST_F(Operator, AJobsAccountHoldsAcrossAClearARestartAndAnotherJob) {
  Lab lab;
  lab.header.interval = 30s;
  const auto post = [&](Duration after, std::uint64_t gpu1, std::uint64_t gpu2) {
    lab.now += after;
    lab.count("gpu1a/1", Counter::tx_bytes, gpu1);
    lab.count("gpu2b/1", Counter::tx_bytes, gpu2);
    lab.count("gpu2a/1", Counter::rx_bytes, gpu1);
    shell.write("sweep.json", to_snapshot_json(lab.snapshot()));
    ASSERT_EQ(shell.run("curl -sf --data-binary @sweep.json $URL/api/v1/snapshots").status, 0);
  };
  const auto job = [&](const std::string& arguments) {
    ASSERT_EQ(fabscope(fmt::format("job {} --time {} --server $URL", arguments, format_time(lab.now))).status,
              0);
  };
  std::optional<Daemon> server(std::in_place, shell, "fabscope serve --probe none --db h.db");
  post(0s, 0, 0);
  post(30s, 7, 7);
  job("start A --hosts 'gpu[1-2]'");
  post(30s, 1000, 200);
  job("start B --hosts gpu2");
  lab.port("gpu1a/1").counters.set(Counter::tx_bytes, {0});
  post(30s, 30'000, 4000);
  server->stop(SIGKILL);
  server.emplace(shell, "fabscope serve --probe none --db h.db");
  post(10min, 500'000, 60'000);
  job("stop A");
  post(30s, 7'000'000, 800'000);
  job("stop B");
  job("stop A");
  post(30s, 7, 7);
  EXPECT_EQ(json("job show A --server $URL", "[.tx_bytes, .rx_bytes, .at_least, .shared_with]"),
            R"([595200,531000,true,["B"]])");
  EXPECT_EQ(json("job show B --db h.db", "[.tx_bytes, .rx_bytes, .at_least]"), "[864000,7530000,false]");
}

TEST_F(Operator, AWatchSamplesBetweenSweepsOnTheServerAndOnAnAgent) {
  start_fabric();
  const Daemon server(shell, "sim run fabric fabscope serve --probe infiniband --interval 1h");
  prefix = "";
  const Background agent(shell,
                         "env LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML='board pair' fabscope agent --host "
                         "gpu0002 --probe nvml --interval 3s --server $URL");
  fabscope("group create g --hosts gpu0002 --server $URL");
  fabscope("watch create w --group g --counters tx_bytes --every 100ms --max-samples 8 --server $URL");
  ASSERT_EQ(shell.await("fabscope watch show w --server $URL --format json | jq -c '[.sources, .samples]'",
                        "[2,16]"),
            "[2,16]");
  EXPECT_EQ(json("watch show w --server $URL", "[.items[] | [.host, .fabric, (.counters | keys)]] | unique"),
            R"([["gpu0002","infiniband",["tx_bytes"]],["gpu0002","nvlink",["tx_bytes"]]])");
  EXPECT_EQ(shell.out("curl -s $URL/api/v1/snapshots | jq -c '[.items[].source] | group_by(.) | map(length) "
                      "| [.[0], .[1] < 8]'"),
            "[1,true]");
  EXPECT_EQ(json("watch remove w --server $URL", ".removed"), "true");
  EXPECT_THAT(
      shell.out(
          R"(curl -s -X DELETE -H 'Content-Type: application/json' -d '{"hosts":[]}' $URL/api/v1/groups/g)"),
      HasSubstr("none of those is in group"));
  EXPECT_THAT(fabscope("watch show w --server $URL").err, HasSubstr("no watch 'w'"));
}

TEST_F(Operator, ASweepOnDemandTakesTheAgentsNextReportsAsSamples) {
  const Daemon server(shell, "fabscope serve --probe none");
  EXPECT_THAT(fabscope("watch sweep --server $URL").err, HasSubstr("no agent reports to it"));
  const auto report = [&] {
    shell.run(
        "LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML='board pair' fabscope scan --probe nvml --host h "
        "--format snapshot | jq '.interval_s = 600' | curl -s --data-binary @- $URL/api/v1/snapshots");
    return json("watch show w --server $URL", ".samples");
  };
  fabscope("group create g --hosts h --server $URL");
  fabscope("watch create w --group g --counters rx_bytes --every 1h --server $URL");
  ASSERT_EQ(report(), "1");
  EXPECT_EQ(json("watch sweep --server $URL", "[.sources, .asked]"), R"([[],["nvml@h"]])");
  EXPECT_EQ(report(), "2");
  EXPECT_EQ(report(), "2");
}

TEST_F(Operator, ASweepOnDemandNeedNotBeAwaitedAndFailsWithItsProbe) {
  shell.write("nvml", "board pair\n");
  const Daemon server(shell,
                      "env LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML_FILE=nvml fabscope serve --probe nvml "
                      "--host h --interval 1h");
  const std::string count = "curl -s $URL/api/v1/snapshots | jq '.items | length'";
  ASSERT_EQ(shell.await(count, "1"), "1");
  EXPECT_EQ(json("watch sweep --wait no --server $URL", "[.sources, .asked]"), R"([[],["nvml@h"]])");
  EXPECT_EQ(shell.await(count, "2"), "2");
  shell.write("nvml", "board pair; fail Init * 18\n");
  const Ran failed = fabscope("watch sweep --server $URL");
  EXPECT_EQ(failed.status, 3);
  EXPECT_THAT(failed.err, HasSubstr("the sweep of nvml@h failed"));
}

TEST_F(Operator, AServerCanOpenItsPortAgainAndAgain) {
  start_fabric();
  const Daemon server(shell, "sim run fabric fabscope serve --probe infiniband --interval 1h");
  prefix = "";
  shell.run("for _ in {1..40}; do fabscope watch sweep --server $URL; done");
  EXPECT_EQ(json("status --server $URL", "[.summary.healthy, .incidents]"), "[320,[]]");
}

TEST_F(Operator, AWatchWorksWithNoServer) {
  prefix = "LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML='board pair'";
  fabscope("group create g --hosts h --db h.db");
  fabscope("watch create slow --group g --counters rx_bytes --every 1h --db h.db");
  for (int round = 0; round < 2; ++round) fabscope("watch sweep --probe nvml --host h --db h.db");
  EXPECT_EQ(json("watch show slow --db h.db", "[.samples, .items[-1].rates.rx_bytes > 0]"), "[2,true]");
  fabscope("watch create fast --group g --counters replays --every 100ms --max-samples 3 --db h.db");
  Background run(shell, "env " + prefix + " fabscope watch run --probe nvml --host h --db h.db 2>/dev/null");
  EXPECT_EQ(shell.await("fabscope watch list --db h.db --format json | jq -c '[.items[].samples]'", "[3,2]"),
            "[3,2]");
  EXPECT_EQ(run.stop(SIGTERM), 0);
  EXPECT_EQ(fabscope("watch run --for 200ms --probe nvml --host h --db h.db").status, 0);
}

TEST_F(Operator, SlurmsScriptsReturnWhileTheServerIsAwayAndCatchUpLater) {
  const Daemon server(shell, "fabscope serve --probe none");
  // A client that hangs for as long as there is a file, and fails its first call.
  shell.write(
      "client",
      "#!/bin/bash\nwhile [[ -e away ]]; do sleep 0.05; done\nmkdir tried && exit 3\nexec fabscope \"$@\"\n");
  shell.run(
      "chmod +x client; touch away; printf 'FABSCOPE=./client\nFABSCOPE_SERVER=%s\nFABSCOPE_PAUSES=\"0.1 "
      "0.1\"\n' $URL >settings");
  const std::string slurm =
      "FABSCOPE_JOB_SETTINGS=./settings SLURM_JOB_ID=42 SLURM_JOB_NODELIST='gpu[1-2]' "
      "SLURM_JOB_START_TIME=1767261600 ";
  const std::string scripts = TESTS_FOLDER "/../packaging/slurm/";
  EXPECT_EQ(shell.out(fmt::format("{0}{1}prolog 2>&1; echo $?; {0}SLURM_JOB_RESTART_COUNT=1 {1}epilog 2>&1; "
                                  "echo $?; env -i {1}prolog; echo $?",
                                  slurm, scripts)),
            "0\n0\n0");
  EXPECT_EQ(json("job list --server $URL", ".items"), "[]");
  shell.run("rm away");
  const std::string expected = R"([["42","stopped","2026-01-01T10:00:00Z",2]])";
  EXPECT_EQ(
      shell.await(
          "curl -s $URL/api/v1/jobs | jq -c '[.items[] | [.id, .state, .started, (.hosts | length)]] | sort'",
          expected),
      expected);
}

TEST_F(Operator, EachRunOfARequeuedJobEndsWhetherOrNotItsEpilogComes) {
  shell.run("echo admin-0123456789 >admin; echo agent-0123456789 >agent");
  const Daemon server(shell, "fabscope serve --probe none --token-file admin --agent-token-file agent");
  // With a time as its second argument, the script stays in the foreground.
  const auto slurm = [&](const std::string& verb, int job, int restarts, const std::string& times,
                         const std::string& at) {
    shell.run(
        fmt::format("FABSCOPE_SERVER=$URL FABSCOPE_TOKEN_FILE=agent FABSCOPE_PAUSES=0 "
                    "SLURM_JOB_NODELIST=gpu1 SLURM_JOB_ID={} "
                    "SLURM_JOB_RESTART_COUNT={} {} {}/../packaging/slurm/fabscope-job {} 2026-01-01T{}:00Z",
                    job, restarts, times, TESTS_FOLDER, verb, at));
  };
  const auto began = [](int hour) {
    return fmt::format("SLURM_JOB_START_TIME={}", 1767225600 + hour * 3600);
  };
  const auto runs = [&](int job) {
    return json(
        "job list --server $URL --token-file agent",
        fmt::format(
            R"([.items[] | select(.id | startswith("{}")) | [.id, .stopped[11:16], .presumed]] | sort)",
            job));
  };
  // A requeue is counted before the epilog, and a node's failure after it. Slurm 22.05 gives no start.
  for (const int job : {1, 2}) {
    const auto times = [&](int hour) { return job == 1 ? began(hour) : ""; };
    slurm("start", job, 0, times(1), "01:00");
    slurm("stop", job, 1, times(1), "01:30");
    slurm("start", job, 1, times(2), "02:00");
    slurm("stop", job, 1, times(2), "02:30");
    slurm("start", job, 2, times(3), "03:00");
    slurm("start", job, 3, times(4), "04:00");
    EXPECT_EQ(
        runs(job),
        fmt::format(
            R"([["{0}","01:30",false],["{0}.1","02:30",false],["{0}.2","04:00",true],["{0}.3",null,false]])",
            job));
  }
  const std::string limited = began(5) + " SLURM_JOB_END_TIME=1767247200";
  slurm("start", 3, 0, limited, "05:00");
  EXPECT_EQ(runs(3), R"([["3","06:00",true]])");
  slurm("stop", 3, 0, limited, "06:20");
  EXPECT_EQ(runs(3), R"([["3","06:20",false]])");
  shell.run(
      "sed 's/Mar  1 10:00:00 2025/Jan  9 10:00:00 2026/' $FIXTURES/small.net | curl -s -H \"Authorization: "
      "Bearer $(<admin)\" --data-binary @- $URL/api/v1/snapshots");
  EXPECT_EQ(json("job list --state running --server $URL --token-file agent", ".items"), "[]");
}

}  // namespace
}  // namespace fabscope::test
