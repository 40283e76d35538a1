#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "probes/formats/snapshot/json.h"
#include "support/lab.h"
#include "support/shell.h"

// Against Debian's VictoriaMetrics and Prometheus.
namespace fabscope::test {
namespace {

using testing::HasSubstr;

constexpr const char* kVictoria =
    "$BUILD/servers/usr/bin/victoria-metrics -httpListenAddr=127.0.0.1:$(<port) -storageDataPath=store "
    "-search.disableCache -search.latencyOffset=1ms 2>store.log";
constexpr const char* kPrometheus =
    "$BUILD/servers/usr/bin/prometheus --web.listen-address=127.0.0.1:$(<port) --storage.tsdb.path=store "
    "--config.file=/dev/null --web.enable-remote-write-receiver 2>store.log";

class Remote : public testing::TestWithParam<const char*> {
 protected:
  Remote() {
    shell.run("free-ports >port");
    lab.now = std::chrono::floor<std::chrono::minutes>(std::chrono::system_clock::now()) - 20min;
    began = lab.now;
    start_store();
  }

  void start_store() {
    store.emplace(shell, GetParam());
    shell.await("curl -s 127.0.0.1:$(<port)/api/v1/query?query=1 | jq -r .status", "success");
  }
  Daemon serve(const std::string& settings = "") const {
    shell.write("c.toml", "[remote]\nlabels = {cluster = \"ea\\\"st\"}\n" + settings);
    return {shell,
            "fabscope serve --probe none --db h.db --config c.toml --remote-write http://127.0.0.1:$(<port)"};
  }
  void post(int sweeps) {
    for (; sweeps > 0; --sweeps) {
      lab.now += 30s;
      for (const Counter counter : {Counter::tx_bytes, Counter::rx_bytes})
        lab.count("leaf1/1", counter, 30'000'000'001);
      for (const Counter counter : {Counter::symbol_errors, Counter::rcv_errors, Counter::link_downs,
                                    Counter::xmit_wait, Counter::replays})
        lab.count("leaf1/1", counter, 2);
      shell.write("sweep.json", to_snapshot_json(lab.snapshot()));
      ASSERT_EQ(shell.out("curl -s --data-binary @sweep.json $URL/api/v1/snapshots | jq .applied"), "true");
    }
  }
  // Repeats a query, as of the last sweep, until jq makes `wanted` of its result.
  void expect_query(const std::string& query, const std::string& filter, const std::string& wanted) const {
    shell.write("query", query);
    EXPECT_EQ(shell.await(fmt::format("curl -s 127.0.0.1:$(<port)/internal/force_flush >/dev/null\n"
                                      "curl -s 127.0.0.1:$(<port)/api/v1/query --data-urlencode query@query "
                                      "-d time={} | jq -cr '.data.result | {}'",
                                      lab.now.time_since_epoch() / 1s + 1, filter),
                          wanted),
              wanted)
        << query;
  }
  void expect_samples(int count) const {
    expect_query(R"(fabscope_port_tx_bytes_total{device="ib:leaf1",port="1"}[1h])", ".[0].values | length",
                 std::to_string(count));
  }
  std::string plot(const std::string& filter, const std::string& options = "") const {
    return shell.out(
        fmt::format("fabscope history leaf1/1 --counter tx_bytes,symbol_errors --since {} {} --server $URL "
                    "--format json | jq -cr '{}'",
                    format_time(began + 30s), options, filter));
  }
  static std::string metric(const std::string& name) {
    return fmt::format("curl -s $URL/metrics | grep -F '{}' | grep -v '#' | cut -d' ' -f2", name);
  }

  Shell shell;
  Lab lab{1};
  Time began;
  std::optional<Background> store;
};

INSTANTIATE_TEST_SUITE_P(Stores, Remote, testing::Values(kVictoria, kPrometheus),
                         [](const auto& each) { return each.index == 0 ? "VictoriaMetrics" : "Prometheus"; });

TEST_P(Remote, PlotsReadBackAreThoseOfTheHistoryAcrossAnOutage) {
  const Daemon server = serve();
  post(4);
  expect_samples(4);
  EXPECT_EQ(plot(".store"), "remote");

  store->stop(SIGTERM);
  post(4);
  const std::string problems = "curl -s $URL/api/v1/summary | jq -c '[.problems[].code]'";
  EXPECT_EQ(shell.await(problems, R"(["remote_write"])"), R"(["remote_write"])");
  EXPECT_THAT(plot("[.store, .warning]"), HasSubstr(R"(["history","the remote store 127.0.0.1)"));
  const std::string figures =
      "[.step_s, (.items[] | select(.end.name == \"leaf1\") | .total, .mean, .share, .gaps, .points)]";
  const std::string local = plot(figures);
  EXPECT_THAT(local, HasSubstr("210000000007"));

  start_store();
  expect_samples(8);
  EXPECT_EQ(plot("[.store, .warning]"), R"(["remote",null])");
  EXPECT_EQ(plot(figures), local);
  EXPECT_EQ(shell.await(problems, "[]"), "[]");
  EXPECT_EQ(shell.out(metric("remote_samples_total{result=\"refused\"}")), "0");
  began -= 24h * 5;  // such a window is read in steps
  EXPECT_EQ(plot("[.store, ([.items[].peak] | max / 1e6 | round)]"), R"(["remote",1000])");
}

TEST_P(Remote, WhatCameBeforeTheStoreWasSetUpStaysInThePlots) {
  {
    const Daemon without(shell, "fabscope serve --probe none --db h.db");
    post(3);
  }
  const Daemon server = serve();
  post(3);
  expect_samples(3);
  EXPECT_EQ(plot("[.store, (.items[] | select(.end.name == \"leaf1\") | .total, .gaps)]"),
            R"(["remote",10,[],150000000005,[]])");
}

TEST_P(Remote, PastItsQueueTheOldestAreDroppedAndCounted) {
  store->stop(SIGTERM);
  const Daemon server = serve("queue_size = 1");
  const std::string dropped = metric("remote_samples_total{result=\"dropped\"}");
  for (int i = 0; i < 30 && shell.out(dropped) == "0"; ++i) {
    post(1);
    shell.run("sleep 0.5");
  }
  EXPECT_NE(shell.out(dropped), "0");
  start_store();
  expect_query(R"(fabscope_port_symbol_errors_total{device="ib:leaf1",port="1"})", ".[0].value[1]",
               std::to_string(lab.port("leaf1/1").counters.value_or_zero(Counter::symbol_errors)));
}

TEST_P(Remote, WhatIsNoLongerReadHasNoSeries) {
  const Daemon server = serve();
  post(2);
  lab.port("leaf1/101").counters.set(Counter::symbol_errors, {65535, true});
  lab.device("leaf2").name = "renamed";
  lab.power("gpu1a", false);
  post(1);
  expect_query(R"(fabscope_port_up{device=~"ib:leaf1|ib:gpu1a",port="1"})", "map(.metric.device, .value[1])",
               R"(["ib:leaf1","0"])");
  expect_query(R"(fabscope_port_symbol_errors_total{port="101"})", "map(.metric.device)", R"(["ib:leaf2"])");
  expect_query(R"(fabscope_port_info{device="ib:leaf2",port="1"})", "map(.metric | .name, .peer, .cluster)",
               R"(["renamed","gpu1b/1","ea\"st"])");
}

TEST_P(Remote, EachQueryOfTheDashboardFindsThePort) {
  const Daemon server = serve();
  post(6);
  expect_samples(6);
  const auto dashboard =
      nlohmann::json::parse(Shell::read_file(TESTS_FOLDER "/../packaging/grafana-dashboard.json"));
  ASSERT_GE(dashboard.at("panels").size(), 9U);
  for (const auto& panel : dashboard.at("panels")) {
    std::string query = panel.at("targets").at(0).at("expr");
    for (const auto& [name, value] : {std::pair<std::string, std::string>("$fabric", "infiniband"),
                                      {"$name", "leaf.*"},
                                      {"$__range", "2m"}}) {
      while (query.find(name) != std::string::npos) query.replace(query.find(name), name.size(), value);
    }
    if (panel.at("type") == "stat") {
      expect_query(query, ".[0].value[1]", panel.at("title") == "Ports up" ? "12" : "0");
    } else {
      expect_query(query, R"jq(max_by(.value[1] | tonumber).metric | "\(.name)/\(.port) \(.peer)")jq",
                   "leaf1/1 gpu1a/1");
    }
  }
}

}  // namespace
}  // namespace fabscope::test
