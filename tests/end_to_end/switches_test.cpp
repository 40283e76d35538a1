#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "base/ranges.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Debian's snmpd and lldpd on four switches, and fabscope's agent on three hosts.
class LeafAndSpine : public testing::Test {
 protected:
  void SetUp() override {
    if (const Ran ran = shell.run("leaf-spine can"); ran.status != 0)
      GTEST_SKIP() << "making network namespaces needs root. " << ran.err;
  }

  // In the script, `serve INTERVAL` starts the server, which knows of one switch and finds the others.
  // `expect JQ TEXT` waits until the status gives that, and prints it.
  std::string run(const std::string& script) const {
    shell.write("v3.toml", R"([snmp]
      switches = ["10.9.0.11"]
      ranges = ["10.9.0.0/24"]
      user = "watcher"
      auth = "sha-256"
      auth_file = "auth"
      privacy_file = "privacy"
      timeout = "1s"
      retries = 1
      trap_listen = "10.9.0.1:1162")");
    shell.write("script", R"sh(
      openssl rand -hex 32 >token
      server=(--server http://10.9.0.1:9780 --token-file token)
      serve() {
        fabscope serve --config v3.toml --probe snmp --listen 10.9.0.1:9780 --token-file token --interval $1 \
          --db h.db 2>log &
        expect .summary.healthy ${2:-10} >/dev/null
      }
      start_agents() {
        for host in $HOSTS; do
          on $host fabscope agent "${server[@]}" --interval 2s --probe ethernet --interface eth1 --interface eth2 \
            2>$host.log &
        done
        expect '.coverage.items | length' 4 >/dev/null
      }
      status() { fabscope status "${server[@]}" --format json 2>/dev/null | jq -r "$1"; }
      expect() {
        for _ in {1..300}; do [[ $(status "$1") == "$2" ]] && break; sleep 0.2; done
        status "$1"
      }
      ends='([.a, .b | values | "\(.name)/\(.port)"] | sort | join(" - "))'
      links() { curl -sH "Authorization: Bearer $(<token)" 10.9.0.1:9780/api/v1/links | jq -r ".items[] | $1" | sort; }
      faults() { links "select(.status != \"healthy\") | $ends + \" \" + .status"; }
      incidents() { fabscope incidents "${server[@]}" --format json | jq -r '[.items[].kind] | sort | join(" ")'; }
      await_incidents() { for _ in {1..300}; do [[ $(incidents) == "$1" ]] && break; sleep 0.2; done; incidents; }
    )sh" + script);
    const Ran ran = shell.run("leaf-spine run '. ./script'");
    return ran.out + ran.err;
  }

  Shell shell;
};

TEST_F(LeafAndSpine, APulledUplinkAndThenADeadSwitchAreOneIncidentEach) {
  EXPECT_EQ(run(R"(serve 2s; start_agents; status .summary.links
                   pull leaf1/swp51; await_incidents link; faults
                   plug leaf1/swp51 spine1/swp1; expect .summary.healthy 10; settle
                   kill_switch leaf2; expect .summary.failed 5; await_incidents 'link switch_down'
                   status '.coverage.items[] | .failures[]?.text')"),
            "10\nlink\nleaf1/swp51 - spine1/swp1 failed\n10\n5\nlink switch_down\n"
            "switch leaf2 (10.9.0.12) does not answer");
}

TEST_F(LeafAndSpine, SwappedCablesAreOneIncidentAndStillOneLinkEach) {
  // The server is held while the cables are out, as a long interval would miss that.
  EXPECT_EQ(run(R"(serve 2s; start_agents; pkill -STOP -x fabscope
                   pull leaf1/swp1; pull leaf1/swp2; settle
                   plug leaf1/swp1 gpu2/eth1; plug leaf1/swp2 gpu1/eth1; settle; pkill -CONT -x fabscope
                   await_incidents moved; expect .summary.healthy 10; links "$ends" | grep 'leaf1/swp[12]$')"),
            "moved\n10\ngpu1 eth1/eth1 - leaf1/swp2\ngpu2 eth1/eth1 - leaf1/swp1");
}

TEST_F(LeafAndSpine, FlapsThatNoPollSeesAreCountedByTheLastChange) {
  EXPECT_EQ(run(R"(serve 1h
                   for _ in 1 2 3; do
                     pull leaf1/swp51; settle; plug leaf1/swp51 spine1/swp1; settle
                     fabscope watch sweep "${server[@]}" >/dev/null; status .summary.flapping
                   done; faults; incidents)"),
            "0\n0\n1\nleaf1/swp51 - spine1/swp1 flapping\nlink");
}

TEST_F(LeafAndSpine, ATrapShowsAPulledCableLongBeforeTheNextSweep) {
  EXPECT_EQ(run(R"(serve 1h; pull leaf1/swp51; settle; status .summary.failed
                   on leaf1 snmptrap -v2c -c any -m '' 10.9.0.1:1162 '' 1.3.6.1.6.3.1.1.5.3
                   expect .summary.failed 1; incidents)"),
            "0\n1\nlink");
}

TEST_F(LeafAndSpine, OnlyNeighboursWithinTheRangesAreAskedAndAWrongCredentialSpoilsOnlyItsSwitch) {
  const std::string out = run(R"sh(
    scan() { fabscope scan --probe snmp --config $1 --format snapshot 2>&1 |
             jq -r '([.devices[] | select(.ports | length > 0).name] | sort | join(" ")), .failures[]?.text'; }
    sed 's|10.9.0.0/24|10.9.0.16/29|' v3.toml >spines.toml; scan spines.toml
    echo 'not the secret' >wrong
    sed /ranges/d v3.toml >mixed.toml
    printf '\n%s' '[snmp.old]' 'switches = ["10.9.0.21"]' 'community_file = "community"' \
      '[snmp.wrong]' 'switches = ["10.9.0.22"]' 'auth_file = "wrong"' >>mixed.toml
    scan mixed.toml
    sed 's/"wrong"/"lost.txt"/' mixed.toml >lost.toml; scan lost.toml | cut -d: -f1
    fabscope scan --probe snmp --config mixed.toml &>/dev/null; echo $?)sh");
  EXPECT_EQ(out,
            "leaf1 spine1 spine2\n"
            "a neighbouring switch announces no address within the ranges, and so is not asked: leaf2\n"
            "leaf1 spine1\nswitch 10.9.0.22 refuses the password in auth_file, or the protocol in auth\n"
            "leaf1 spine1\nswitch 10.9.0.22 has no credential in [snmp.wrong]\n1");
}

TEST_F(LeafAndSpine, ARestartedServerStillAsksTheSwitchesThatADeadOneHadNamed) {
  EXPECT_EQ(run(R"sh(serve 2s; kill_switch leaf1; await_incidents switch_down; kill %%; wait
                   pull leaf2/swp1; serve 2s 4
                   expect .summary.failed 3
                   fabscope doctor "${server[@]}" --dir . | grep -o 'In the sweep.*')sh"),
            "switch_down\n3\nIn the sweep snmp, switch 10.9.0.11 does not answer.");
}

TEST_F(LeafAndSpine, ASwitchThatRefusesANewSecretIsAliveAndOnlyUnread) {
  EXPECT_EQ(
      run(R"sh(printf '\n%s' '[snmp.old]' 'switches = ["10.9.0.21"]' 'community_file = "community"' >>v3.toml
                   serve 2s; echo 'not the secret' >auth; expect .summary.unknown 8
                   pull leaf1/swp51; await_incidents 'link unseen')sh"),
      "8\nlink unseen");
}

TEST_F(LeafAndSpine, SavedWalksGiveTheSameLinksAsTheProbe) {
  EXPECT_EQ(run(R"sh(mkdir walks
    for switch in $SWITCHES; do
      for root in 1.0.8802 1.3.6.1.2.1.{1,2,10,31}; do
        snmpbulkwalk -v2c -c fabric -m '' -On $(address_of $switch) $root
      done >walks/$switch.txt
    done
    ids() { fabscope scan "$@" --format json 2>/dev/null | jq -r '.links[] | .id + .status' | sort; }
    ids --from walks | wc -l; diff <(ids --from walks) <(ids --probe snmp --config v3.toml))sh"),
            "10");
}

TEST(Recordings, GiveTheirNeighboursAndNoAlarmFromTheFileAndThroughSnmpsim) {
  const std::string folder = TESTS_FOLDER "/../../shared/captures/snmp";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no captures at " << folder;
  const Shell shell;
  const Background snmpsim(shell, fmt::format("snmpsim-on-loopback {} port 2>snmpsim.log", folder));
  ASSERT_EQ(shell.await("test -s port && echo ready", "ready"), "ready") << shell.read("snmpsim.log");
  // Dell's twenty-third is on its management port.
  const std::pair<const char*, const char*> cases[] = {
      {"arista-dcs-7150s-52-cl", "Ethernet47 Ethernet48"},
      {"arista_eos", "Ethernet1 Ethernet3 Ethernet5 Ethernet6 Ethernet47 Ethernet48"},
      {"dell-sonic",
       "Eth1/2 Eth1/4 Eth1/7 Eth1/8 Eth1/9 Eth1/13 Eth1/15 Eth1/19 Eth1/20 Eth1/21 Eth1/22 Eth1/23 Eth1/30 "
       "Eth1/32 "
       "Eth1/33 Eth1/35 Eth1/36 Eth1/39 Eth1/46 Eth1/47 Eth1/48 Eth1/53 eth0"},
      {"nxos_n3k-3064pq", "Ethernet1/49"}};
  for (const auto& [name, ports] : cases) {
    shell.write("community", name);
    shell.write("sim.toml", fmt::format("[snmp]\nswitches = ['127.0.0.1:{}']\ncommunity_file = 'community'\n"
                                        "timeout = '20s'\ndeadline = '2m'",
                                        shell.out("cat port")));
    for (const std::string& source :
         {fmt::format("--from {}/{}.snmprec", folder, name), std::string("--probe snmp --config sim.toml")}) {
      shell.run(fmt::format("fabscope scan {} --format snapshot >read.json", source));
      EXPECT_EQ(shell.out(R"(jq -r '[.devices[] | (.ports[]? | select(.remote).port),
                                    (.details.management | values | split(" ")[0])] | join(" ")' read.json)"),
                ports)
          << source;
      EXPECT_EQ(shell.run("fabscope scan --from read.json").status, 0) << name << " " << source;
    }
  }
}

// Of three simulated switches, the first has the fault.
std::string poll_with(const std::string& fault, const std::string& settings = "") {
  const Shell shell;
  const Background switches(shell, "snmp-switches addresses --fault " + fault);
  shell.await("test -e addresses && echo ready", "ready");
  shell.write("community", "public");
  shell.write("s.toml", fmt::format("[snmp]\nswitches = {}\ncommunity_file = 'community'\n{}",
                                    shell.out("jq -Rn '[inputs]' addresses"), settings));
  return shell.out(R"(fabscope scan --probe snmp --config s.toml --format json |
                      jq -r '.summary.failed + .summary.degraded, .coverage.items[0].ports_with_counters,
                             .coverage.items[0].failures[]?.text' | sed 's/127.0.0.1:[0-9]*/X/' | xargs -d '\n')");
}

TEST(BadReplies, MeetALimitAndSpoilOnlyTheirOwnTableOrSwitch) {
  const std::string lost = ", so its LLDP neighbours are not read";
  const std::string hasty = "timeout = '1s'\nretries = 0";
  EXPECT_EQ(poll_with("small"), "0 192");
  EXPECT_EQ(poll_with("loop"), "0 192 switch leaf1 walks in a loop at lldpRemChassisIdSubtype" + lost);
  EXPECT_EQ(poll_with("endless", "values_per_request = 1000\ndeadline = '2m'"),
            "0 192 switch leaf1 gives more than the limit of 100000 values in one table" + lost);
  EXPECT_THAT(poll_with("error"), HasSubstr("0 192 switch leaf1 answers with the error '(genError)"));
  EXPECT_EQ(poll_with("mute-lldp", hasty), "0 192 switch leaf1 has stopped answering" + lost);
  EXPECT_EQ(poll_with("garbage", hasty), "0 128 switch X sends replies that cannot be decoded");
  EXPECT_EQ(poll_with("empty"), "0 128 switch X sends an empty reply");
  EXPECT_EQ(poll_with("silent", "timeout = '1m'\ndeadline = '2s'"),
            "0 128 switch X takes longer than the deadline of 2 s");
}

TEST(SnmpSettings, AreCheckedAndNeverShowASecret) {
  const Shell shell;
  shell.write("short", "hunter2");
  const auto refusal = [&](const std::string& settings) {
    shell.write("s.toml", "[snmp]\n" + settings);
    const Ran ran = shell.run("fabscope scan --probe snmp --config s.toml");
    EXPECT_EQ(ran.status, 3) << settings;
    EXPECT_THAT(ran.err, Not(HasSubstr("hunter2")));
    return ran.err;
  };
  const std::string one = "switches = ['127.0.0.1:9']\n";
  EXPECT_THAT(refusal(""), HasSubstr("has no switch to ask"));
  EXPECT_THAT(refusal(one), HasSubstr("give either community_file"));
  EXPECT_THAT(refusal(one + "community = 'hunter2'"), HasSubstr("unknown key 'community'"));
  EXPECT_THAT(refusal(one + "community_file = 'hunter2'"), HasSubstr("give the name of a file"));
  EXPECT_THAT(refusal(one + "user = 'u'\nauth_file = 'short'"), HasSubstr("at least 8 characters"));
  EXPECT_THAT(refusal("switches = ['tcp:leaf1:161']"), HasSubstr("is not a switch's name or address"));
  // Their dots are not those of a nested key.
  EXPECT_THAT(
      refusal(fmt::format("switches = ['{}']", joined(std::vector<std::string>(500, "127.0.0.1:9"), "', '"))),
      HasSubstr("give either"));
  EXPECT_THAT(refusal("ranges = ['10.0.0.0/33']"), HasSubstr("is not a range"));
  EXPECT_THAT(refusal("ranges = ['127.0.0.0/8']\ncommunity_file = 'short'"),
              HasSubstr("ranges are not scanned"));
}

}  // namespace
}  // namespace fabscope::test
