#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>
#include <list>

#include "support/fake_sysfs.h"
#include "support/shell.h"

// Real agents and a real server. Below them are a fake NVML, sysfs trees in folders, and ibsim.

namespace fabscope::test {
namespace {

constexpr const char* kServe = "fabscope serve --probe none --db h.db";

class Agents : public testing::Test {
 protected:
  ~Agents() override { shell.run("[[ ! -e fabric ]] || sim stop fabric"); }

  // The host's GPUs are scripted in the file HOST.nvml, and its files are in the folder HOST.
  std::string agent_command(const std::string& host, const std::string& options) const {
    shell.run(fmt::format("mkdir -p {0}; touch {0}.nvml", host));
    return fmt::format(
        "env LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML_FILE={0}.nvml fabscope agent --host {0} "
        "--sysroot {0} --probe nvml --probe pcie --probe rdma {1}",
        host, options);
  }

  Background& start_agent(const std::string& host, const std::string& options = "--server $URL") {
    return running.emplace_back(shell, agent_command(host, options + " --interval 200ms 2>>agent.log"));
  }

  void plant(const std::string& host, const std::string& fault) const {
    shell.run(fmt::format("echo '{}' >>{}.nvml", fault, host));
  }

  std::string query(const std::string& route, const std::string& filter) const {
    return fmt::format("curl -gs \"$URL/api/v1/{}\" | jq -cr '{}'", route, filter);
  }

  testing::AssertionResult becomes(const std::string& route, const std::string& filter,
                                   const std::string& wanted) const {
    const std::string last = shell.await(query(route, filter), wanted);
    if (last == wanted) return testing::AssertionSuccess();
    return testing::AssertionFailure() << route << " stayed at " << last << '\n' << shell.read("agent.log");
  }

  // A stand-in between agents and the server: see tests/tools/relay.
  void start_relay(const std::string& mode) {
    shell.write("relay.mode", mode);
    running.emplace_back(shell, "relay $URL relay.url relay.mode relay.log");
    shell.await("test -s relay.url && echo up", "up");
  }

  Shell shell;
  std::list<Background> running;
};

TEST_F(Agents, AndASweepMakeOneGraphFromGpuToGpuAndAFaultInEachLayerIsNamed) {
  ASSERT_EQ(shell.run("fat-tree 160 >fabric.net && sim start fabric fabric.net").status, 0);
  const Daemon server(shell, "sim run fabric fabscope serve --probe infiniband --interval 300ms --db h.db");
  ASSERT_TRUE(becomes("summary", ".healthy", "320"));

  std::string slot;
  for (const std::string host : {"gpu0002", "gpu0003"}) {
    const FakeSysfs sys(shell.path(host));
    const std::string guid =
        shell.out(fmt::format("fabscope show '{} mlx5_0' --server $URL --format json | jq -r .id | "
                              "sed -E 's/ib:0x(....)(....)(....)/\\1:\\2:\\3:/'",
                              host));
    sys.gpu(sys.bridge("", "0000:00:01.0"), "0000:1a:00.0");
    slot = sys.adapter(sys.bridge("", "0000:00:02.0"), "0000:0c:00.0");
    sys.rdma(slot, "mlx5_0", guid, {{"ports/1/rate", "200 Gb/sec (4X HDR)"}});
    plant(host, "host " + host.substr(6));
    start_agent(host);
  }
  ASSERT_TRUE(becomes("coverage", ".items | length", "7"));
  EXPECT_EQ(shell.out(query("summary?fabric=infiniband", ".links")), "320");
  EXPECT_EQ(shell.out(query("summary", ".links - .healthy")), "0");
  EXPECT_EQ(shell.out(query("links/gpu0002%20mlx5_0%2F1", ".sources")), R"(["infiniband","rdma@gpu0002"])");
  EXPECT_EQ(shell.out("fabscope status --server $URL --format dot | gc -c | awk '{print $1}'"), "1");

  plant("gpu0002", "down 3 7");
  FakeSysfs(shell.path("gpu0003")).write(slot, {{"current_link_width", "8"}});
  shell.run(R"(sim console fabric 'Unlink "S-0002c90300100010"[25]')");
  EXPECT_TRUE(becomes(
      "links?status=failed,flapping,degraded,unknown",
      R"jq([.items[] | "\(.fabric) \(.reasons[0].code) \([.a, .b | "\(.name)/\(.port)"] | map(select(test("gpu3/|mlx5|leaf")))[0])"] | sort[])jq",
      "infiniband down leaf0002/25\nnvlink down gpu0002 gpu3/7\npcie width gpu0003 mlx5_0/pcie"));
}

TEST_F(Agents, SweepTheSubnetOnlyWhenToldTo) {
  ASSERT_EQ(shell.run("fat-tree 160 >fabric.net && sim start fabric fabric.net").status, 0);
  const Daemon server(shell, kServe);
  EXPECT_EQ(shell.out("sim run fabric fabscope agent --once --server $URL; sim run fabric fabscope scan "
                      "--local >/dev/null; ls fabric/mads.json"),
            "");
  EXPECT_EQ(
      shell.run("sim run fabric fabscope agent --once --server $URL --host ufm --probe infiniband").status,
      0);
  EXPECT_EQ(shell.out(query("coverage", R"(.items[] | select(.devices == 172).source)")), "infiniband@ufm");
}

TEST_F(Agents, ThatFallSilentLeaveTheirLinksUnknownAsOneIncident) {
  const Daemon server(shell, kServe);
  Background& agent = start_agent("h");
  ASSERT_TRUE(becomes("summary?fabric=nvlink", ".healthy", "144"));
  EXPECT_EQ(agent.stop(SIGTERM), 0);
  EXPECT_TRUE(becomes("summary?fabric=nvlink", ".unknown", "144"));
  EXPECT_EQ(shell.out(query("incidents", "[.items[] | .kind, .subject]")), R"(["monitor_blind","h"])");
}

TEST_F(Agents, LoseOneReadingToACallThatHangsOrCrashes) {
  const Daemon server(shell, kServe);
  shell.write("quick.toml", "[host]\ndeadline = '2s'");
  start_agent("h", "--server $URL --config quick.toml");
  for (const auto& [fault, cause] :
       {std::pair("hang GetUUID", "deadline of 2 s"), std::pair("crash GetUUID", "crashed")}) {
    ASSERT_TRUE(becomes("summary?fabric=nvlink", ".healthy", "144"));
    plant("h", fault);
    EXPECT_TRUE(
        becomes("coverage", fmt::format(R"([.items[].failures[].text | test("{}")])", cause), "[true]"));
    EXPECT_EQ(shell.out(query("summary?fabric=nvlink", ".unknown")), "144");
    shell.write("h.nvml", "");
  }
}

TEST_F(Agents, KeepWhatHappensWhileTheServerIsAwayAndCountNothingTwice) {
  const Daemon server(shell, kServe);
  start_relay("pass");
  start_agent("h", "--server $(<relay.url)");
  ASSERT_TRUE(becomes("summary?fabric=nvlink", ".healthy", "144"));
  const auto await_three_tries = [&] {
    shell.write("relay.log", "");
    shell.await("(($(grep -c POST relay.log) >= 3)) && echo done", "done");
  };
  shell.write("relay.mode", "away");
  for (const char* script : {"down 0 0", "error 1 1 0 7"}) {
    shell.write("h.nvml", script);
    await_three_tries();
  }
  shell.write("relay.mode", "lose-answers");
  await_three_tries();
  shell.write("relay.mode", "pass");
  EXPECT_TRUE(becomes("links/h%20gpu1%2F1/history", "[.items[].amount | values]", "[7]"));
  EXPECT_EQ(shell.out(query("events?link=h%20gpu0/0", "[.items[].status]")), R"(["healthy","failed"])");
  EXPECT_EQ(shell.out("grep -c refused agent.log"), "0");
}

TEST_F(Agents, KeepOnlyTheNewestOfALongAbsence) {
  const Daemon server(shell, kServe);
  start_relay("away");
  const FakeSysfs sys(shell.path("h"));
  sys.gpu(sys.bridge("", "0000:00:01.0"), "0000:1a:00.0");
  running.emplace_back(
      shell, "fabscope agent --host h --sysroot h --interval 1ms --server $(<relay.url) 2>agent.log");
  shell.await("(($(grep -c POST relay.log) > 300)) && echo done", "done");
  shell.write("relay.mode", "pass");
  EXPECT_EQ(shell.await("grep -c 'snapshots could not be kept' agent.log", "1"), "1");
}

TEST_F(Agents, AreNotNeededForPrologsThatShareOneDatabase) {
  EXPECT_EQ(
      shell.out(
          R"(scan() { LD_LIBRARY_PATH=$BUILD/tests/nvml fabscope scan --probe nvml --db h.db >/dev/null; echo -n $?; }
                         scan; for job in 1 2 3 4; do scan & done; wait)"),
      "00000");
}

TEST_F(Agents, GoByTheServersClock) {
  const Daemon server(shell, kServe);
  start_relay("hour-behind");
  EXPECT_NE(shell.run(agent_command("h", "--once --server $(<relay.url)")).err.find("ahead of the server's"),
            std::string::npos);
  EXPECT_EQ(shell.out(query("summary", R"((now - (.time[:19] + "Z" | fromdate)) / 600 | round)")), "6");
}

TEST_F(Agents, PostOverTlsWithATokenThatCanDoNothingElse) {
  shell.run(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem "
      "-subj /CN=test -addext subjectAltName=IP:127.0.0.1; for t in admin agent wrong; do echo $t >$t; done");
  const Daemon server(
      shell, std::string(kServe) +
                 " --tls-cert cert.pem --tls-key key.pem --token-file admin --agent-token-file agent");
  const auto refusal = [&](const std::string& command) {
    const Ran ran = shell.run(command);
    return ran.status == 3 ? ran.err.substr(ran.err.rfind(": ") + 2) : "not refused";
  };
  EXPECT_EQ(refusal(agent_command("h", "--server $URL --ca-file cert.pem --token-file wrong")),
            "the token is wrong\n");
  EXPECT_EQ(refusal(agent_command("h", "--server $URL --token-file agent")),
            "self-signed certificate; see --ca-file\n");
  EXPECT_EQ(
      shell.run(agent_command("h", "--once --server $URL --ca-file cert.pem --token-file agent")).status, 0);
  EXPECT_EQ(shell.run("fabscope status --server $URL --ca-file cert.pem --token-file admin").status, 0);
  for (const std::string command : {"status", "accept 'h gpu0/0'"}) {
    EXPECT_EQ(refusal("fabscope " + command + " --server $URL --ca-file cert.pem --token-file agent"),
              "an agent's token can post snapshots, record jobs and ask fit, and do nothing else\n");
  }
  EXPECT_NE(shell.out("fabscope serve --probe none --listen 127.0.0.1:0 --tls-cert cert.pem --tls-key admin")
                .find("fabscope: admin: cannot be used"),
            std::string::npos);
}

TEST_F(Agents, AreNotMadeToLookSilentByASnapshotFromTheFuture) {
  const Daemon server(shell, kServe);
  start_agent("h");
  ASSERT_TRUE(becomes("summary?fabric=nvlink", ".healthy", "144"));
  EXPECT_EQ(
      shell.out(
          R"(jq -n '{devices: [], time: (now + 3600 | todate)}' | curl -s -d @- $URL/api/v1/snapshots | jq '.time[:19] + "Z" | fromdate <= now')"),
      "true");
  EXPECT_EQ(shell.out("curl -s $URL/api/v1/summary?fabric=nvlink | jq .healthy"), "144");
}

}  // namespace
}  // namespace fabscope::test
