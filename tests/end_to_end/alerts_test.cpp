#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>
#include <optional>

#include "end_to_end/swept.h"
#include "probes/formats/snapshot/json.h"
#include "support/lab.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

constexpr const char* kServe = "fabscope serve --probe none --db h.db";
constexpr const char* kPromtool = "$BUILD/servers/usr/bin/promtool";

class Served : public Swept {
 protected:
  void mend(const std::string& name) {
    lab.power(name, true);
    post_sweep();
    post_sweep(11min);
  }

  std::string free_port() const { return shell.out("free-ports"); }

  // Returns its URL.
  std::string start_sink(std::optional<Background>& sink, const std::string& name) const {
    sink.emplace(shell, "webhook-sink " + name);
    shell.await(fmt::format("test -s {}.port && echo up", name), "up");
    return "http://127.0.0.1:" + shell.read(name + ".port");
  }

  std::string metric(const std::string& series) const {
    return shell.out(fmt::format("curl -s $URL/metrics | awk '/^fabscope_{}/ {{print $NF + 0}}'", series));
  }

  // Waits for a metric, of which several series are one a line.
  void await_metric(const std::string& series, const std::string& wanted) const {
    ASSERT_EQ(
        shell.await(fmt::format("curl -s $URL/metrics | awk '/^fabscope_{}/ {{print $NF + 0}}'", series),
                    wanted),
        wanted);
  }

  void expect_told(const std::string& command, const std::string& wanted) const {
    EXPECT_EQ(shell.await(command, wanted), wanted) << shell.read("server.log");
  }
};

// Debian's Alertmanager, which passes what it would page for to a sink.
class Alertmanager : public Served {
 protected:
  void SetUp() override {
    if (shell.run("unshare --map-root-user --mount true").status != 0)
      GTEST_SKIP() << "mount namespaces are not allowed here";
    // It is unpacked and not installed, and reads its templates from a fixed path.
    shell.write("alertmanager", R"(mount --bind "$BUILD/servers/usr/share" /usr/share &&
                                   exec "$BUILD/servers/usr/bin/prometheus-alertmanager" "$@")");
    shell.write("am.yml", fmt::format(R"(
route: {{receiver: pager, group_by: [incident], group_wait: 100ms, group_interval: 200ms}}
receivers: [{{name: pager, webhook_configs: [{{url: "{}", send_resolved: true}}]}}])",
                                      start_sink(pager, "pager")));
  }

  void start(std::optional<Background>& process, const std::string& port) const {
    process.emplace(shell, fmt::format("unshare --map-root-user --mount sh alertmanager --config.file am.yml "
                                       "--storage.path am{0} --web.listen-address 127.0.0.1:{0} "
                                       "--cluster.listen-address= >>am.log 2>&1",
                                       port));
    ASSERT_EQ(shell.await(fmt::format("curl -s 127.0.0.1:{}/api/v2/alerts | jq -r type", port), "array"),
              "array")
        << shell.read("am.log");
  }

  static std::string active(const std::string& port) {
    return fmt::format("curl -s 127.0.0.1:{}/api/v2/alerts | jq -r '.[].labels.kind'", port);
  }

  static constexpr const char* kPages = R"(jq -r '.alerts[] | .status + " " + .labels.kind' pager.log)";
  std::optional<Background> pager;
  std::optional<Background> first;
  std::optional<Background> second;
};

TEST_F(Alertmanager, ADeadSwitchFiresOneAlertAtEachAndResolves) {
  const std::string one = free_port();
  start(first, one);
  const std::string two = free_port();
  shell.write(
      "c.toml",
      fmt::format("[alerts]\nalertmanagers = ['http://127.0.0.1:{}/']\nlabels = {{cluster = 'east'}}\n"
                  "external_url = 'https://ops.example'",
                  one));
  const Daemon server(shell,
                      fmt::format("{} --config c.toml --alertmanager http://127.0.0.1:{}", kServe, two));
  post_sweep();
  lab.power("leaf1", false);
  post_sweep();
  expect_told(kPages, "firing switch_down");
  EXPECT_EQ(shell.out("jq -c '.alerts[] | [.labels.cluster, .labels.severity, .annotations.hosts, "
                      ".annotations.links, .annotations.subject]' pager.log"),
            R"(["east","critical","gpu[1-4]","6","ib:leaf1"])");
  EXPECT_EQ(
      shell.out("jq -r '.alerts[].generatorURL' pager.log"),
      "https://ops.example/#/incident/" + shell.out("curl -s $URL/api/v1/incidents | jq -r '.items[].id'"));
  shell.run("sed -i 's/, webhook_configs.*/}]/' am.yml");
  start(second, two);
  expect_told(active(two), "switch_down");

  mend("leaf1");
  expect_told(kPages, "firing switch_down\nresolved switch_down");
  expect_told(active(two), "");
  EXPECT_EQ(shell.out("jq -s '[.[].alerts[].labels] | unique | length' pager.log"), "1");
}

TEST_F(Alertmanager, NothingIsLostWhileItIsDownAndWeAreKilled) {
  const std::string port = free_port();
  const std::string serve = fmt::format("{} --alertmanager http://127.0.0.1:{}", kServe, port);
  {
    Daemon server(shell, serve);
    post_sweep();
    lab.power("leaf1", false);
    post_sweep();
    await_metric("alerts_queued", "1");
    shell.run("sleep 2");  // it fires for as long as it really did, and Alertmanager needs a moment
    mend("leaf1");
    await_metric("alerts_queued", "2");
    EXPECT_NE(metric("alert_failures"), "0");
    server.stop(SIGKILL);
  }
  const Daemon server(shell, serve);
  start(first, port);
  expect_told(kPages, "firing switch_down\nresolved switch_down");
  expect_told("sqlite3 h.db 'SELECT count(*) FROM outbox'", "0");
}

TEST_F(Alertmanager, OneThatRestartsIsToldAgain) {
  const std::string port = free_port();
  start(first, port);
  shell.write("c.toml", "[alerts]\nresend = '300ms'");
  const Daemon server(shell,
                      fmt::format("{} --config c.toml --alertmanager http://127.0.0.1:{}", kServe, port));
  post_sweep();
  lab.power("gpu1", false);
  post_sweep();
  expect_told(active(port), "host_down");
  first->stop(SIGKILL);
  start(first, port);
  expect_told(active(port), "host_down");
}

class Webhook : public Served {
 protected:
  static constexpr const char* kTold =
      R"sh(jq -r '[.status, .incident.kind, .incident.subject] | join(" ")' hook.log)sh";

  std::optional<Background> sink;
  const std::string url = start_sink(sink, "hook");
  const std::string serve = fmt::format("{} --webhook {}/hunter2/", kServe, url);
};

TEST_F(Webhook, IsRetriedInOrderAndKeepsItsSecrets) {
  shell.write("hook.refuse", "503");
  shell.write("token", "sesame\n");
  shell.write("c.toml", "[alerts]\nwebhook_token_file = 'token'");
  const Daemon server(shell, serve + " --config c.toml");
  post_sweep();
  lab.power("leaf1", false);
  post_sweep();
  mend("leaf1");
  await_metric("alerts_queued", "2");
  expect_told("grep -c 'alerts stay queued: webhook 127.0.0.1:[0-9]*: answered 503' server.log", "1");
  EXPECT_EQ(shell.out("{ curl -s $URL/metrics; cat server.log; sqlite3 h.db .dump; } | grep -c hunter2"),
            "0");
  shell.run("rm hook.refuse");
  expect_told(kTold, "firing switch_down ib:leaf1\nresolved switch_down ib:leaf1");
  EXPECT_EQ(shell.read("hook.request"), "/hunter2/ Bearer sesame");
  EXPECT_EQ(shell.out("jq -sc '[([.[].id] | unique | length), ([.[].alert] | unique | length)]' hook.log"),
            "[2,1]");
}

TEST_F(Webhook, OneInSlacksFormatGetsTheSameLinkAndNoToken) {
  std::optional<Background> slack;
  shell.write("slack.refuse", "429");
  shell.write("token", "sesame\n");
  shell.write("c.toml", fmt::format("[alerts]\nwebhook_token_file = 'token'\nlabels = {{cluster = 'east'}}\n"
                                    "external_url = 'https://ops.example/'\nslack_webhooks = ['{}/hunter2']",
                                    start_sink(slack, "slack")));
  const Daemon server(shell, serve + " --config c.toml");
  post_sweep();
  lab.power("leaf1", false);
  post_sweep();
  expect_told("grep -c 'alerts stay queued: slack 127.0.0.1:[0-9]*: answered 429' server.log", "1");
  EXPECT_EQ(shell.out("{ curl -s $URL/metrics $URL/api/v1/summary; cat server.log; sqlite3 h.db .dump; } | "
                      "grep -c hunter2"),
            "0");
  const std::string id = shell.out("curl -s $URL/api/v1/incidents | jq -r '.items[].id'");
  const std::string link = "https://ops.example/#/incident/" + id;
  expect_told("jq -r .url hook.log", link);

  shell.run("rm slack.refuse");
  mend("leaf1");
  expect_told(
      "jq -r '.blocks[0].text.text' slack.log",
      fmt::format("*Critical*: <{0}|switch_down incident {1}>\n*Resolved*: <{0}|switch_down incident {1}>",
                  link, id));
  EXPECT_EQ(shell.out("jq -r .text slack.log | cut -d: -f1,2"),
            "Critical (cluster: east)\nResolved (cluster: east)");
  EXPECT_EQ(shell.read("slack.request"), "/hunter2 None");
}

TEST_F(Webhook, GetsNoLinkToAServerOnLoopback) {
  shell.write("fabscope.toml", "");
  shell.write("server.toml", "url = 'https://manager:9780'");
  const Daemon server(shell, serve + " --config fabscope.toml");
  post_sweep();
  lab.power("leaf1", false);
  post_sweep();
  expect_told("jq -c '[.status, .url]' hook.log", R"(["firing",null])");
}

TEST_F(Webhook, AMessageThatIsRefusedHoldsUpNoOther) {
  shell.write("hook.refuse", "400 gpu1");
  const Daemon server(shell, serve);
  post_sweep();
  lab.power("gpu1", false);
  post_sweep();
  await_metric("alerts_queued", "1");
  lab.power("gpu2", false);
  post_sweep(5min);
  expect_told(kTold, "firing host_down gpu2");
  await_metric("alerts_queued", "1");
}

TEST_F(Webhook, NorDoManyThatAreRefused) {
  shell.write("hook.refuse", "400 host_down");
  lab = Lab(14);
  const Daemon server(shell, serve);
  post_sweep();
  for (int host = 1; host <= 12; ++host) {
    lab.power(fmt::format("gpu{}", host), false);
    post_sweep(5min);
    await_metric("alerts_queued", std::to_string(host));  // all at once, they would be a storm
  }
  lab.power("spine2", false);
  post_sweep(5min);
  expect_told(kTold, "firing switch_down ib:spine2");
}

TEST_F(Webhook, ASilentSourceAlertsWithNoSnapshotComing) {
  Daemon server(shell, serve);
  lab.header.interval = 100ms;
  lab.now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  post_sweep(0s);
  expect_told(kTold, "firing monitor_blind lab");
  EXPECT_EQ(shell.out("fabscope forget lab --server $URL"),
            "source lab is forgotten as gone for good: 12 links and 12 devices retired; 0 incidents closed. "
            "Its history is kept.");
  expect_told(kTold, "firing monitor_blind lab\nresolved monitor_blind lab");
  EXPECT_EQ(shell.out("curl -s --data-binary @sweep.json $URL/api/v1/snapshots | jq .applied"), "false");
  EXPECT_EQ(server.stop(SIGTERM), 0);
}

TEST_F(Webhook, TheEndOfAFullDiskPagesForNoSourceThatWasTurnedAway) {
  const Daemon server(shell, "env LD_PRELOAD=$BUILD/tests/libbad_day.so " + serve);
  const auto post = [&] {
    lab.now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
    shell.write("sweep.json", to_snapshot_json(lab.snapshot()));
    return shell.out("curl -s -o body -w '%{http_code}' --data-binary @sweep.json $URL/api/v1/snapshots");
  };
  lab.header.interval = 2s;
  ASSERT_EQ(post(), "200");
  shell.write("disk-full", "");
  ASSERT_EQ(post(), "503");
  expect_told("grep -c 'alerts are held up' server.log", "1");
  shell.run("rm disk-full; sleep 1");  // the alerts get their turn before the source does
  lab.power("leaf1", false);
  ASSERT_EQ(post(), "200");
  expect_told(kTold + std::string(" | grep -v storage | head -n1"), "firing switch_down ib:leaf1");
}

TEST_F(Webhook, ASilenceStopsAlertsAndKeepsRecording) {
  const Daemon server(shell, serve);
  post_sweep();
  EXPECT_EQ(
      shell.out("fabscope silence --server $URL --hosts 'gpu[1-2]' --for 4h --reason firmware --format json"
                " | jq -c '[.id, .state, .scope]'"),
      R"([1,"active","hosts gpu[1-2]"])");
  lab.power("gpu1", false);
  post_sweep();
  lab.power("gpu3", false);
  post_sweep(5min);
  expect_told(kTold, "firing host_down gpu3");
  EXPECT_EQ(
      shell.out(
          "fabscope events --server $URL --host gpu1 --kind reboot --format json | jq '.items | length'"),
      "1");
  EXPECT_EQ(metric(R"(incidents.kind="host_down")"), "1\n0\n1");
  EXPECT_EQ(shell.out("fabscope silences --db h.db --format json | jq '.items[].incidents | length'"), "1");
  EXPECT_EQ(shell.out("fabscope silence --server $URL --end 1 --format json | jq -r .state"), "ended");
  expect_told(kTold, "firing host_down gpu3\nfiring host_down gpu1");
  EXPECT_EQ(shell.out("fabscope silences --server $URL"), "No silences.");
  EXPECT_EQ(shell.out("fabscope silences --server $URL --state ended | grep -c firmware"), "1");

  shell.run(R"(curl -s $URL/api/v1/silences -d '{"hosts": ["gpu3"], "for": "3s", "reason": "a look"}')");
  expect_told(kTold + std::string(" | tail -n+3"), "silenced host_down gpu3\nfiring host_down gpu3");
}

TEST_F(Served, BadSilencesAndForgettingsAreRefusedWithTheCause) {
  std::optional<Daemon> server(std::in_place, shell, kServe);
  post_sweep();
  const std::string before = shell.out("sqlite3 h.db .dump | grep -v report_cursor | cksum");
  for (const auto& [request, status] :
       {std::pair("silences -d '[1]'", "400"), std::pair("silences -d '[[[[[[1'", "400"),
        std::pair(R"(silences -d '{"hosts": [], "kind": "link", "for": "1h", "reason": "r"}')", "400"),
        std::pair(R"(silences -d '{"all": true, "for": "1h", "reason": "r", "host": "gpu1"}')", "400"),
        std::pair("silences/7 -X DELETE", "404"), std::pair("silences/x", "404"),
        std::pair("silences -X DELETE", "405"), std::pair("forget?thing=gpu1", "405"),
        std::pair("forget?thing=gpu1 -X POST", "409"), std::pair("forget -X POST", "400")}) {
    EXPECT_EQ(shell.out(fmt::format("curl -s $URL/api/v1/{} | jq .status", request)), status) << request;
  }
  EXPECT_NE(shell.run("fabscope silence --db h.db --all --for 1h --reason r").err.find("--server"),
            std::string::npos);
  for (const char* where : {"--server $URL", "--db h.db"}) {
    for (const auto& [command, cause] :
         {std::pair("silence --for 1h --reason r", "needs a scope"),
          std::pair("silence --all --for 1h", "needs a reason"),
          std::pair("silence --all --starts 2h --for 1h --reason r", "two hours ago"),
          std::pair("incidents --kind bogus", "one of: adapter, gpu,"),
          std::pair("incidents --host gpu9", "nearest: gpu1"), std::pair("impact gpu1", "is a host"),
          std::pair("diff --since 2999-01-01", "in the past"),
          std::pair("silence --all --reason r", "needs one expiry"),
          std::pair("silence --all --reason r --until 2h", "use for"),
          std::pair("silence --all --reason r --for 900d", "use forget"),
          std::pair("silence --all --reason r --for 1h --format dot", "format"),
          std::pair("silence --all --hosts gpu1 --reason r --for 1h", "no room for hosts"),
          std::pair("silence --hosts gpu9 --reason r --for 1h", "nearest: gpu1"),
          std::pair("silence --kind swich_down --reason r --for 1h", "switch_down"),
          std::pair("silence --links leaf1/9 --reason r --for 1h", "no link"),
          std::pair("silence --end 1", "no silence 1"), std::pair("forget laef1", "nearest: leaf1"),
          std::pair("forget leaf1/1", "is not gone")}) {
      const Ran ran = shell.run(fmt::format("fabscope {} {}", command, where));
      EXPECT_EQ(ran.status, 3) << command;
      EXPECT_NE(ran.err.find(cause), std::string::npos) << command << ": " << ran.err;
    }
    server.reset();
  }
  EXPECT_EQ(shell.out("sqlite3 h.db .dump | grep -v report_cursor | cksum"), before);
  EXPECT_EQ(shell.run(kServe + std::string(" --listen 127.0.0.1:0 --webhook localhost:1")).status, 3);
}

TEST_F(Served, SilenceAndForgetWorkOnADatabaseAlone) {
  const auto scan = [&] {
    lab.now += 30s;
    shell.write("sweep.json", to_snapshot_json(lab.snapshot()));
    return shell.run("fabscope scan --db h.db --from sweep.json").status;
  };
  scan();
  lab.power("gpu1", false);
  ASSERT_EQ(scan(), 2);
  EXPECT_EQ(
      shell.out(
          "fabscope silence --db h.db --devices 'leaf[1-2]' --link spine1/1 --fabric infiniband --for 1h "
          "--reason $'=new \\e[2Jfirmware' >/dev/null; fabscope silences 1 --db h.db | tail -1 | "
          "tr -s ' ' | cut -d' ' -f5-14"),
      "1 devices leaf1, leaf2; links leaf1/101; fabric infiniband =new \uFFFD[2Jfirmware");
  EXPECT_EQ(shell.out("fabscope forget GPU1 --db h.db --format json | jq -c '[.thing, .id, (.links, "
                      ".devices, .incidents | length)]'"),
            R"(["host","gpu1",2,2,1])");
  EXPECT_EQ(scan(), 0);
  EXPECT_EQ(shell.run("fabscope status --db h.db --at 2025-03-01T10:01:00Z").status, 2);
  EXPECT_EQ(
      shell.out(
          "fabscope events --db h.db --kind forgotten --host gpu1 --format json | jq '.items | length'"),
      "3");
}

class Metrics : public Served {
 protected:
  void expect_valid(const std::string& query) const {
    const Ran ran = shell.run(
        fmt::format("curl -gsf \"$URL/metrics{}\" >page && {} check metrics <page", query, kPromtool));
    EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
    EXPECT_EQ(shell.out("grep -v '^#' page | sed 's/ [^ ]*$//' | sort | uniq -d"), "");
  }
};

TEST_F(Metrics, AreBoundedWhateverBreaks) {
  lab = Lab(100);
  const Daemon server(shell, kServe);
  expect_valid("");
  post_sweep();
  for (int port = 1; port <= 102; ++port) {
    for (const char* leaf : {"leaf1", "leaf2"}) lab.set_rate(fmt::format("{}/{}", leaf, port), kEdr);
  }
  post_sweep();
  for (int source = 0; source < 25; ++source) {
    shell.run(
        fmt::format("curl -s --data-binary @$FIXTURES/small.net $URL/api/v1/snapshots?source=s{}", source));
  }
  expect_valid("");
  EXPECT_EQ(shell.out("grep -c ^fabscope_bad_link_since page"), "200");
  EXPECT_EQ(std::stoi(metric("bad_links_unlisted")) + 200,
            std::stoi(shell.out("curl -s $URL/api/v1/summary | jq '.degraded + .failed + .flapping'")));
  EXPECT_EQ(shell.out("grep -c ^fabscope_snapshot_timestamp page; grep -c '^fabscope_port_' page"), "21\n0");
}

TEST_F(Metrics, PortsComeOnRequestAndOddNamesStayText) {
  const Daemon server(shell, kServe);
  lab.device("leaf1").name = "=a\"} 1\n<b>\\";
  post_sweep();
  lab.count("leaf1/1", Counter::symbol_errors, 500);
  lab.port("leaf2/1").counters = {};
  post_sweep();
  expect_valid("?ports=true");
  EXPECT_EQ(shell.out("grep ^fabscope_bad_link_since page | grep -cF '\"=a\\\"} 1\uFFFD<b>\\\\/1\"'"), "1");
  EXPECT_EQ(shell.out("grep -c ^fabscope_port_info page"), "24");
  expect_valid("?ports=only&host=gpu1&counter=symbol_errors");
  EXPECT_EQ(
      shell.out("awk '/^fabscope_port_symbol.*ib:leaf/ {print $1, $2 + 0}' page; grep -c '^# TYPE' page"),
      R"(fabscope_port_symbol_errors_total{device="ib:leaf1",fabric="infiniband",port="1"} 500)"
      "\n4");
  for (const char* query : {"ports=yes", "host=gpu1", "port=true", "ports=true&counter=errors"})
    EXPECT_EQ(shell.out(fmt::format("curl -s \"$URL/metrics?{}\" | jq .status", query)), "400") << query;
}

TEST_F(Metrics, TheExampleRulesPassAndNameOnlyWhatIsServed) {
  std::optional<Background> sink;
  const Daemon server(shell, "fabscope demo --webhook " + start_sink(sink, "hook"));
  ASSERT_EQ(shell.await("curl -s $URL/readyz | jq -r .status", "ok"), "ok");
  expect_valid("?ports=true");
  const std::string rules = "$FIXTURES/../../packaging/prometheus-rules.yml";
  const Ran ran = shell.run(
      fmt::format("{0} check rules --lint-fatal {1} && {0} test rules $FIXTURES/prometheus-rules-test.yml",
                  kPromtool, rules));
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_EQ(shell.out("for name in $(grep -oE 'fabscope_[a-z_]+' " + rules +
                      "); do grep -q \"^# TYPE $name \" page || echo $name; done"),
            "");
  expect_told("jq -r .labels.simulated hook.log | uniq", "true");
}

TEST_F(Served, AFullDiskPagesOnceAndIsResolved) {
  std::optional<Background> sink;
  const Daemon server(shell, fmt::format("env LD_PRELOAD=$BUILD/tests/libbad_day.so {} --webhook {}", kServe,
                                         start_sink(sink, "hook")));
  post_sweep();
  shell.write("disk-full", "");
  lab.now += 30s;
  shell.write("sweep.json", to_snapshot_json(lab.snapshot()));
  const std::string post = "curl -s --data-binary @sweep.json $URL/api/v1/snapshots | jq .applied";
  ASSERT_EQ(shell.out(post), "null");
  const std::string told = "jq -r '[.status, .labels.kind, .labels.severity] | join(\" \")' hook.log";
  expect_told(told, "firing storage critical");
  shell.run("rm disk-full");
  expect_told(post, "true");
  expect_told(told, "firing storage critical\nresolved storage critical");
}

TEST_F(Served, StatusShowsAlertsThatCannotBeDelivered) {
  std::optional<Background> sink;
  const Daemon server(shell, fmt::format("{} --webhook {}", kServe, start_sink(sink, "hook")));
  shell.write("hook.refuse", "500");
  post_sweep();
  lab.set_state("leaf1/101", PortState::down);
  post_sweep();
  const std::string shown = "fabscope status --server $URL | grep -c 'alerts stay queued'";
  expect_told(shown, "1");
  shell.write("clock-step", "120");
  EXPECT_EQ(shell.out("LD_PRELOAD=$BUILD/tests/libbad_day.so fabscope status --db h.db --format json | jq -r "
                      ".problems[].code"),
            "alerts");
  shell.run("rm hook.refuse");
  expect_told(shown, "0");
}

}  // namespace
}  // namespace fabscope::test
