#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>

#include "support/shell.h"

// The real program against ibsim, with OpenSM running. ibsim passes Reports only to a client that says IsSM,
// so the monitor does, on a node of its own. It then looks like a silent standby.

namespace fabscope::test {
namespace {

constexpr const char* kMonitor = "env SIM_HOST=H-0002c90400000090 MADMETER_IS_SM=1 sim run fabric fabscope";
constexpr const char* kLeaf3 = R"("S-0002c90300100020")";

class Managed : public testing::Test {
 protected:
  Managed() {
    shell.write("quick.conf", "sminfo_polling_timeout 200\npolling_retry_number 2\n");
    shell.run("fat-tree 160 >fabric.net && SIM_NO_SM=1 sim start fabric fabric.net");
    master.emplace(shell, "sim manage fabric -F ../quick.conf -p 9");
    EXPECT_EQ(shell.await("grep -ac 'SUBNET UP' fabric/opensm.log", "1"), "1");
  }
  ~Managed() override { shell.run("sim stop fabric"); }

  void console(const std::string& line) const { shell.run(fmt::format("sim console fabric '{}'", line)); }
  void expect(const std::string& route, const std::string& filter, const std::string& wanted) const {
    EXPECT_EQ(shell.await(fmt::format("curl -s \"$URL/api/v1/{}\" | jq -c '{}'", route, filter), wanted),
              wanted)
        << route;
  }
  void expect_counts(const std::string& wanted) const {
    expect("summary", "[.healthy, .failed, .unknown]", wanted);
  }
  void expect_subscriptions(const std::string& wanted) const {
    EXPECT_EQ(shell.await("sim run fabric saquery IIR | grep -c 'trap_num.*128'", wanted), wanted);
  }

  Shell shell;
  std::optional<Background> master;
};

TEST_F(Managed, APulledAndARestoredCableShowWithNoSweepDue) {
  const Background sink(shell, "webhook-sink hook");
  ASSERT_EQ(shell.await("test -s hook.port && echo up", "up"), "up");
  Daemon server(shell,
                fmt::format("{} serve --interval 1h --webhook http://127.0.0.1:$(<hook.port)", kMonitor));
  expect("coverage", "[.items[].events]", R"(["subscription"])");
  expect_subscriptions("1");
  for (const int port : {5, 25}) {
    const std::string sweeps = shell.out("curl -s $URL/api/v1/snapshots | jq '.items | length'");
    console(fmt::format("Unlink {}[{}]", kLeaf3, port));
    expect(fmt::format("links?device=leaf0003&status=failed"), "[.items[].reasons[0].code]", R"(["down"])");
    if (port == 5) {
      expect("snapshots", ".items | length", sweeps);
      expect("path?a=gpu0005&b=gpu0012", "[.connected, .troubled[].status]", R"([true,"failed"])");
    }
    console(fmt::format("ReLink {}[{}]", kLeaf3, port));
    expect_counts("[320,0,0]");
  }
  EXPECT_EQ(shell.await("jq -r 'select(.status == \"firing\").incident.kind' hook.log | xargs", "link link"),
            "link link");
  EXPECT_EQ(server.stop(SIGTERM), 0);
  expect_subscriptions("0");
}

TEST_F(Managed, AnAgentThatSweepsPassesAChangeOnAtOnce) {
  const Daemon server(shell, "fabscope serve --probe none");
  const Background agent(shell,
                         fmt::format("{} agent --server $URL --probe infiniband --interval 1h", kMonitor));
  expect("coverage", "[.items[].events]", R"(["subscription"])");
  console(fmt::format("Unlink {}[5]", kLeaf3));
  expect_counts("[319,1,0]");
}

TEST_F(Managed, ADeadSwitchIsOneIncident) {
  const Daemon server(shell, fmt::format("{} serve --interval 1h", kMonitor));
  expect_counts("[320,0,0]");
  console(fmt::format("Unlink {}", kLeaf3));
  expect("incidents", "[.items[] | [.kind, (.links | length)]]", R"([["switch_down",40]])");
}

TEST_F(Managed, ASwitchThatIsBackBeforeTheNextSweepHasItsRoutesAgain) {
  const Daemon server(shell, fmt::format("{} serve --interval 5s", kMonitor));
  expect("coverage", "[.items[].events]", R"(["subscription"])");
  console(R"(Unlink "S-0002c90300200010")");
  expect("summary", ".failed", "40");
  console(R"(ReLink "S-0002c90300200010")");
  expect_counts("[320,0,0]");
  expect("verify", R"([.notes[].code | select(startswith("routes"))])", R"(["routes"])");
}

// An ordinary client of ibsim is subscribed, and never gets a Report.
TEST_F(Managed, ALostTrapIsMadeUpForByTheNextSweep) {
  const Daemon server(shell, "sim run fabric fabscope serve --interval 500ms");
  expect("coverage", "[.items[].events]", R"(["subscription"])");
  console(fmt::format("Unlink {}[25]", kLeaf3));
  expect_counts("[319,1,0]");
}

TEST_F(Managed, OpensmsLogDoesInPlaceOfTheSubscription) {
  shell.write("log.toml", "[infiniband]\nevents = \"log\"\nopensm_log = \"fabric/opensm.log\"\n");
  const Daemon server(shell, "sim run fabric fabscope serve --interval 1h --config log.toml");
  expect("coverage", "[.items[].events]", R"(["log"])");
  console(fmt::format("Unlink {}[5]", kLeaf3));
  expect_counts("[319,1,0]");
  EXPECT_EQ(shell.out("jq .sets fabric/mads.json"), "0");
}

TEST_F(Managed, AKilledManagerIsCriticalWhileEveryLinkIsHealthy) {
  shell.write("quick.toml", "[thresholds]\nmanager_grace = \"1s\"\n");
  const Daemon server(shell, "sim run fabric fabscope serve --interval 300ms --config quick.toml");
  expect("subnets", ".items[] | [.master.name, .master.priority]", R"(["gpu0001 mlx5_0",9])");
  expect("impact?thing=leaf0003/25", "[.risk, .has_no_master]", R"(["none",false])");
  master->stop(SIGKILL);
  expect("incidents", "[.items[] | [.kind, .state, .severity]]", R"([["subnet_manager","open","failed"]])");
  expect("impact?thing=leaf0003/25", "[.risk, .has_no_master]", R"(["unmanaged",true])");
  EXPECT_EQ(shell.out("sim run fabric fabscope impact leaf0003/25 --probe infiniband --format json | jq -c "
                      "'[.risk, .safe]'"),
            R"(["unknown",false])");
  expect_counts("[320,0,0]");
  EXPECT_EQ(shell.run("fabscope status --server $URL").status, 2);
  EXPECT_EQ(shell.run("fabscope subnets --server $URL").status, 2);
  master.emplace(shell, "sim manage fabric");
  expect("incidents", "[.items[].state]", R"(["recovering"])");
}

// Under ibsim, the old program's end can clear the flag that the new one has set on the port.
TEST_F(Managed, AManagerThatIsRestartedAtOnceIsMaster) {
  master->stop(SIGKILL);
  master.emplace(shell, "sim manage fabric");
  EXPECT_EQ(shell.await("sim run fabric sminfo | grep -c 'priority 0.*MASTER'", "1"), "1");
  EXPECT_EQ(
      shell.out(
          "sim run fabric fabscope subnets --probe infiniband --format json | jq -r '.items[].master.name'"),
      "gpu0001 mlx5_0");
}

TEST_F(Managed, AFailoverIsAnEventAndTrapsGoOn) {
  const Background standby(shell, "env SIM_HOST=H-0002c90400000510 sim manage fabric -F ../quick.conf -p 4");
  ASSERT_EQ(shell.await("sim run fabric fabscope subnets --probe infiniband --format json | jq -c "
                        "'[.items[].standbys[].name]'",
                        R"(["gpu0011 mlx5_0"])"),
            R"(["gpu0011 mlx5_0"])");
  const Daemon server(shell, fmt::format("{} serve --interval 1h", kMonitor));
  expect("coverage", "[.items[].events]", R"(["subscription"])");
  master->stop(SIGKILL);
  expect("events?kind=failover", "[.items[].text]",
         R"(["the subnet manager on gpu0011 mlx5_0/1 took over from the one on gpu0001 mlx5_0/1"])");
  expect_subscriptions("1");
  console(fmt::format("Unlink {}[5]", kLeaf3));
  expect("incidents", "[.items[].kind]", R"(["link"])");
}

TEST_F(Managed, ATenthOfTheDatagramsLostHidesNothing) {
  EXPECT_EQ(
      shell.out(
          "MADMETER_LOSS=10 sim run fabric fabscope scan --format json | jq -c '[.summary.healthy, "
          ".coverage.complete, .coverage.items[].ports_with_counters, .coverage.items[].failures[].code]'"),
      R"([320,true,640,"lost_datagrams"])");
}

}  // namespace
}  // namespace fabscope::test
