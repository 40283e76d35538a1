#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "probes/formats/snapshot/json.h"
#include "support/lab.h"
#include "support/shell.h"

// Which server a command reaches, and what each caller may do there.

namespace fabscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Access : public testing::Test {
 protected:
  Access() {
    shell.run(
        "for role in admin agent read; do echo $role-0123456789 >$role; done; cp $FIXTURES/small.net .");
  }

  std::string code(const std::string& role, const std::string& request) const {
    return shell.out(fmt::format(
        R"sh(curl -s -o body -w '%{{http_code}}' -H "Authorization: Bearer $(<{})" {})sh", role, request));
  }

  static constexpr const char* kGuarded =
      "fabscope serve --from small.net --token-file admin --agent-token-file agent --read-token-file read";
  Shell shell;
};

TEST_F(Access, EachSnapshotOfABatchIsTakenOrRefusedByItself) {
  const Daemon server(shell, kGuarded);
  const auto write = [&](const std::string& host, bool simulated) {
    shell.write(host,
                to_snapshot_json({.source = "nvml@" + host,
                                  .time = kStart,
                                  .simulated = simulated,
                                  .devices = {{.id = "gpu:" + host, .kind = Kind::gpu, .host = host}}}));
  };
  write("one", false);
  write("fake", true);
  write("two", false);
  shell.run("echo '{\"devices\": 3}' >broken; gzip -c one broken fake two one >batch; head -c -9 batch >cut");
  const std::string post = "$URL/api/v1/snapshots/batch --data-binary @";
  EXPECT_EQ(code("read", post + "batch"), "403");
  EXPECT_EQ(code("agent", post + "cut"), "400");
  EXPECT_EQ(code("agent", post + "one"), "400");
  EXPECT_EQ(code("agent", post + "batch"), "200");
  EXPECT_EQ(shell.out("jq -c '[.snapshots[].applied]' body"), "[true,null,null,true,false]");
}

TEST_F(Access, ACommandFindsItsServerInTheEnvironmentOrTheClientsFile) {
  const Daemon server(shell, kGuarded);
  const std::string count = "fabscope incidents --format json | jq '.items | length'";
  EXPECT_EQ(shell.out("export FABSCOPE_SERVER=$URL FABSCOPE_TOKEN_FILE=read; " + count), "1");
  shell.run(
      "mkdir -p config/fabscope; printf 'server = \"%s\"\ntoken_file = \"../../read\"\n' $URL "
      ">config/fabscope/client.toml");
  EXPECT_EQ(shell.out("unset FABSCOPE_SERVER; " + count), "1");
  EXPECT_THAT(shell.out("fabscope incidents --server ${URL/127.0.0.1/localhost}"),
              HasSubstr("needs a token"));
  EXPECT_EQ(shell.out("FABSCOPE_SERVER=$URL fabscope status --from $FIXTURES/nccl-topology.xml --format json "
                      "| jq '.incidents | length'"),
            "0");
}

TEST_F(Access, WithNothingNamedItIsTheLocalServerOrElseOneSampleWhereThatIsEnough) {
  if (shell.run("unshare --map-root-user --net ip link set lo up").status != 0)
    GTEST_SKIP() << "the default port needs a network of its own";
  shell.write("alone", R"sh(ip link set lo up; unset FABSCOPE_SERVER
    for command in incidents 'fit gpu1' 'export drain' 'status --at 1h'; do fabscope $command 2>&1 | grep -c 'give --server'; done
    fabscope status 2>&1 | grep -c 'from one sample'
    fabscope serve --from small.net 2>log & trap 'kill $!' EXIT
    until grep -qE 'listening|fabscope:' log; do sleep 0.05; done
    fabscope incidents --format json | jq '.items | length')sh");
  EXPECT_EQ(shell.out("unshare --map-root-user --net bash alone | xargs"), "1 1 1 1 1 1");
}

TEST_F(Access, WithoutATokenAnotherUserCanAskAndChangeNothing) {
  const std::string nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ";
  if (shell.run(nobody + "true").status != 0) GTEST_SKIP() << "only root can be another user";
  const Daemon server(shell, "fabscope serve --from small.net");
  const std::string curl = nobody + "curl -s -o /dev/null -w '%{http_code}' ";
  EXPECT_EQ(shell.out(curl + "$URL/api/v1/summary"), "200");
  for (const std::string change : {"silences?all=true&for=366d&reason=x", "forget?thing=leaf1",
                                   "jobs?id=1&hosts=gpu1", "snapshots", "links/leaf1%2F8/accept"})
    EXPECT_EQ(shell.out(fmt::format("{}-X POST -H 'Fabscope-User: root' \"$URL/api/v1/{}\"", curl, change)),
              "403")
        << change;
}

TEST_F(Access, EachChangeRecordsWhoMadeIt) {
  const Daemon server(shell, "fabscope serve --from small.net");
  const std::string user = shell.out("id -un");
  const auto field = [&](const std::string& command, const std::string& filter) {
    return shell.out(fmt::format(
        "unset SUDO_USER; FABSCOPE_SERVER=$URL fabscope {} --format json | jq -r '{}'", command, filter));
  };
  EXPECT_EQ(field("silence --all --for 1h --reason work", ".user"), user);
  EXPECT_EQ(field("silence --end 1", ".ended_by"), user);
  EXPECT_EQ(field("job start 1 --hosts gpu1", ".user"), user);
  EXPECT_EQ(field("job stop 1", ".stopped_by"), user);
  field("accept leaf1/8", ".");
  field("group create g --hosts gpu1", ".");
  EXPECT_EQ(field("events --kind accepted,change", "[.items[].user] | join(\" \")"), user + " " + user);
}

TEST_F(Access, TheReadTokenOnlyAsksAndTheAgentsDoesWhatANodeNeeds) {
  const Daemon server(shell, kGuarded);
  EXPECT_EQ(code("read", "$URL/metrics") + code("read", "$URL/api/v1/links"), "200200");
  for (const char* request : {"$URL/api/v1/fit?host=gpu1", "-X POST \"$URL/api/v1/jobs?id=1&hosts=gpu1\"",
                              "-X POST $URL/api/v1/jobs/1/stop"})
    EXPECT_EQ(code("agent", request), "200") << request;
  for (const std::string role : {"read", "agent"}) {
    EXPECT_EQ(code(role, "-X POST $URL/api/v1/forget?thing=leaf1"), "403") << role;
    EXPECT_EQ(code(role, "-X DELETE $URL/api/v1/jobs/1"), "403") << role;
  }
  EXPECT_EQ(code("agent", "$URL/api/v1/topology"), "403");
}

TEST_F(Access, AnAgentCannotOverwriteTheServersOwnReadingsOrMarkThemSimulated) {
  const Daemon server(shell, kGuarded);
  Snapshot report = Lab().report_of("gpu1");
  shell.write("real.json", to_snapshot_json(report));
  report.simulated = true;
  shell.write("simulated.json", to_snapshot_json(report));
  shell.run("sed 's/Mar  1/Mar  2/; /^\\[7\\]/d' small.net >forged.net");
  for (const std::string post :
       {"simulated.json $URL/api/v1/snapshots", "real.json $URL/api/v1/snapshots?source=infiniband",
        "forged.net $URL/api/v1/snapshots", "forged.net $URL/api/v1/snapshots?source=mine"})
    EXPECT_THAT(code("agent", "--data-binary @" + post), testing::AnyOf("403", "409")) << post;
  EXPECT_EQ(code("agent", "--data-binary @real.json $URL/api/v1/snapshots"), "200");
  EXPECT_EQ(shell.out("fabscope status --server $URL --token-file read --format json | jq -c '[.simulated, "
                      ".summary.failed]'"),
            "[false,0]");
}

TEST_F(Access, NoErrorRepeatsASecret) {
  const Daemon server(shell, kGuarded);
  shell.write("bad.toml", "[infiniband]\nm_key = hunter2hunter2\n");
  for (const std::string command :
       {"status --server ${URL/\\/\\//\\/\\/me:hunter2hunter2@}",
        "status --server $URL --token hunter2hunter2", "scan --m-key hunter2hunter2",
        "scan --config bad.toml", "serve --probe none --webhook ftp://hooks/hunter2hunter2"}) {
    const Ran ran = shell.run("fabscope " + command);
    EXPECT_EQ(ran.status, 3) << command;
    EXPECT_THAT(ran.err, Not(HasSubstr("hunter2"))) << command;
  }
}

TEST_F(Access, APortOfAnotherHostIsNotActedOnHere) {
  for (const std::string flag : {"--host gpu7", "--sysroot ."})
    EXPECT_THAT(shell.out("fabscope port disable leaf1/1 --yes " + flag),
                HasSubstr("takes no --host or --sysroot"));
}

}  // namespace
}  // namespace fabscope::test
