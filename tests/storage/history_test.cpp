#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "storage/codec.h"
#include "storage/records/alerts.h"
#include "storage/retention.h"
#include "storage/schema.h"
#include "storage/store.h"
#include "support/desk.h"
#include "support/refusal.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

template <class T>
std::vector<T> listed(const SharedMap<T>& map) {
  std::vector<T> items;
  map.for_each([&](const T& item) { items.push_back(item); });
  return items;
}

bool same_fabric(const View& a, const View& b) {
  return listed(a.devices) == listed(b.devices) && listed(a.links) == listed(b.links) &&
         listed(a.incidents) == listed(b.incidents);
}

// As `scan --db` does it: with nothing but what the database remembers.
View apply_afresh(storage::Store& store, const Snapshot& snapshot) {
  auto [view, memory] = store.history().load();
  const Changes changes = Engine({}, std::move(view), std::move(memory)).apply(snapshot).value();
  store.write({&changes, 1});
  return changes.view;
}

TEST(History, AProcessForEachSweepAgreesWithOneThatNeverStopsAndThePastIsKept) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    WatchedLab lab;
    if (seed % 2 == 0) lab.header.interval = 2min;
    storage::Store store("");
    std::vector<View> past;
    for (int step = 0; step < 60; ++step) {
      for (auto left = random() % 3; left > 0; --left) disturb(lab, random);
      lab.sweep(std::array<Duration, 4>{10s, 30s, 3min, 25min}[random() % 4]);
      ASSERT_TRUE(same_fabric(apply_afresh(store, lab.snapshot()), lab.engine.view()))
          << "seed " << seed << " step " << step;
      past.push_back(lab.engine.view());
    }
    for (const View& view : past) {
      ASSERT_TRUE(same_fabric(store.history().at(view.time), view)) << "seed " << seed;
      ASSERT_TRUE(same_fabric(store.history().at(view.time + 9s), view)) << "seed " << seed;
    }
  }
}

TEST(History, PartialSnapshotsAndManagersOutliveARestart) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    WatchedLab lab;
    storage::Store store("");
    for (std::uint64_t step = 0; step < 50; ++step) {
      disturb(lab, random);
      lab.now += 20s;
      lab.header.source = "lab";
      lab.header.partial = step > 0 && random() % 2 == 0;
      lab.header.subnets = {
          {.managers = {{port_ref(random() % 8 == 0 ? "spine2/0" : "spine1/0"),
                         random() % 4 == 0 ? ManagerState::master : ManagerState::standby, 1, step / 5}}}};
      auto [view, memory] = store.history().load();
      Engine restarted({}, std::move(view), std::move(memory));
      if (const auto changes = restarted.apply(lab.snapshot())) store.write({&*changes, 1});
      lab.engine.apply(lab.snapshot());
      ASSERT_TRUE(same_fabric(restarted.view(), lab.engine.view())) << "seed " << seed << " step " << step;
      ASSERT_EQ(restarted.view().sources.find("lab")->folded->subnets(),
                lab.engine.view().sources.find("lab")->folded->subnets());
    }
  }
}

std::set<std::string> traffic_in(const Changes& changes) {
  std::set<std::string> all;
  for (const auto& [fabric, port, flow] : changes.flows) {
    all.insert(fmt::format("{}/{} {} {} {}", port.device, port.port, format_time(flow.from),
                           flow.amounts.present(), flow.amounts.value_or_zero(Counter::tx_bytes)));
  }
  return all;
}

// An engine that has just started asks the rules about every report, and one that runs on does not.
TEST(History, TakingHostsQuietReportsWithoutTheRulesChangesNothing) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    WatchedLab lab(3);
    lab.header.interval = 1min;
    storage::Store store("");
    std::map<std::string, int> paused;  // for so many rounds
    const std::array<std::string, 4> reporters{"", "gpu1", "gpu2", "gpu3"};
    for (int round = 0; round < 30; ++round) {
      if (random() % 15 == 0) paused[reporters[random() % 4]] = 7;
      for (const std::string& host : reporters) {
        lab.now += 14s;
        if (random() % 40 == 0) disturb(lab, random);
        if (paused[host]-- > 0) continue;
        if (!host.empty() && random() % 25 == 0)
          lab.count(host + "a/1", static_cast<Counter>(random() % 14), 5000);
        if (!host.empty()) lab.count(host + "a/1", Counter::tx_bytes, random() % 1000);
        Snapshot snapshot = host.empty() ? lab.snapshot() : lab.report_of(host);
        if (random() % 5 == 0) snapshot.time -= 30s;
        auto [view, memory] = store.history().load();
        const Changes asked = Engine({}, std::move(view), std::move(memory)).apply(snapshot).value();
        const Changes taken = lab.engine.apply(snapshot).value();
        store.write({&taken, 1});
        ASSERT_TRUE(same_fabric(asked.view, taken.view)) << "seed " << seed << " round " << round;
        ASSERT_EQ(traffic_in(asked), traffic_in(taken)) << "seed " << seed << " round " << round;
        ASSERT_EQ(asked.events.size(), taken.events.size()) << "seed " << seed << " round " << round;
        ASSERT_EQ(asked.rises, taken.rises) << "seed " << seed << " round " << round;
      }
    }
  }
}

TEST(History, AQuietFabricAddsNoRowsForItsPorts) {
  const Shell shell;
  Lab lab;
  storage::Store store(shell.path("h.db"));
  for (int sweep = 0; sweep < 20; ++sweep) {
    lab.now += 30s;
    lab.count("leaf1/1", Counter::tx_bytes, 1'000'000);
    apply_afresh(store, lab.snapshot());
  }
  EXPECT_EQ(
      shell.out("sqlite3 h.db 'PRAGMA journal_mode; SELECT count(*) FROM links; SELECT count(*) FROM rises'"),
      "wal\n12\n0");
}

TEST(History, RetentionCountsFromTheNewestSnapshotAndKeepsWhatStillHolds) {
  Lab lab;
  storage::Store store("");
  for (const Rate& rate : {kHdr, kEdr, kEdr, kEdr, kEdr}) {
    lab.set_rate("leaf1/1", rate);
    apply_afresh(store, lab.snapshot());
    storage::forget_old(store, lab.now, 48h);
    lab.now += 24h;
  }
  EXPECT_EQ(link_at(store.history().at(kStart + 60h), "leaf1/1").since, kStart + 24h);
  EXPECT_EQ(refusal([&] { store.history().at(kStart); }),
            "nothing is known of 2025-03-01T10:00:00Z: the history begins at 2025-03-03T10:00:00Z");
  EXPECT_TRUE(store.history().events({}, {}).empty());
}

TEST(History, AnAgentsOldSnapshotsAreThinnedAndItsSilencesKept) {
  WatchedLab lab(1);
  lab.header = {.source = "rdma@gpu1", .interval = 10s};
  lab.header.host = "gpu1";
  storage::Store store("");
  for (int step = 0; step < 600; ++step) {
    lab.now += step == 100 ? 5min : 10s;
    const Changes changes = lab.engine.apply(lab.snapshot()).value();
    store.write({&changes, 1});
  }
  EXPECT_LT(store.history().reports({.limit = 1000}, std::nullopt).size(), 100U);
  for (Time time = kStart + 10s; time < lab.now; time += 7s) {
    const bool silent = time > kStart + 1030s && time < kStart + 1300s;
    ASSERT_EQ(store.history().at(time).sources.find("rdma@gpu1")->silent_at(time), silent)
        << format_time(time);
  }
}

TEST(History, PagesOfFilteredEventsAndClosedIncidentsAreWhatFilteringAllOfThemGives) {
  std::mt19937 random(1);
  Desk desk;
  for (int step = 0; step < 150; ++step) {
    disturb(desk, random);
    desk.header.source = "lab";
    desk.sweep(std::array<Duration, 3>{10s, 3min, 25min}[random() % 3]);
  }
  const auto paged = [&](const char* route, Desk::Parameters asked) {
    Json items = Json::array();
    asked["limit"] = "3";
    for (Json next = ""; next.is_string();) {
      asked["cursor"] = next;
      const Json page = desk.ask(route, asked);
      items.insert(items.end(), page.at("items").begin(), page.at("items").end());
      next = page.at("next");
    }
    return items;
  };
  const auto those = [&](const char* route, const std::function<bool(const Json&)>& wanted) {
    Json items = Json::array();
    const Json all = desk.ask(route, {{"limit", "100000"}});
    std::copy_if(all.at("items").begin(), all.at("items").end(), std::back_inserter(items), wanted);
    EXPECT_GT(items.size(), 3U) << route;
    return items;
  };
  const auto has = [](const Json& list, const char* item) {
    return std::count(list.begin(), list.end(), item) > 0;
  };
  using Item = const Json&;
  const std::string middle = format_time(kStart + (desk.now - kStart) / 2 + 1s);
  EXPECT_EQ(paged("events", {}), those("events", [](Item) { return true; }));
  EXPECT_EQ(paged("events", {{"kind", "reboot,incident"}, {"until", middle}}),
            those("events", [&](Item event) {
              return event["time"] < middle && (event["kind"] == "reboot" || event["kind"] == "incident");
            }));
  EXPECT_EQ(paged("events", {{"host", "GPU[1-2]"}, {"kind", "status"}}), those("events", [&](Item event) {
              return event["kind"] == "status" &&
                     (has(event["hosts"], "gpu1") || has(event["hosts"], "gpu2"));
            }));
  EXPECT_EQ(paged("incidents", {}), those("incidents", [](Item) { return true; }));
  EXPECT_EQ(paged("incidents", {{"kind", "link"}, {"state", "closed"}}),
            those("incidents",
                  [](Item incident) { return incident["kind"] == "link" && incident["state"] == "closed"; }));
  EXPECT_EQ(paged("incidents", {{"host", "gpu2"}}),
            those("incidents", [&](Item incident) { return has(incident["hosts"], "gpu2"); }));
}

TEST(Schema, IncidentsThatClosedBeforeTheyHadRanksAreListed) {
  const Shell shell;
  shell.run("sqlite3 h.db < $FIXTURES/history-v1.sql");
  SQLite::Database db(shell.path("h.db"), SQLite::OPEN_READWRITE);
  const std::string body =
      storage::encode(Incident{.id = "old", .kind = IncidentKind::link, .state = IncidentState::closed});
  SQLite::Statement insert(db, "INSERT INTO closed_incidents VALUES ('old', 5, ?)");
  insert.bind(1, body);
  insert.exec();
  EXPECT_EQ(shell.out("fabscope incidents --db h.db --state closed --format json | jq -r '.items[].id'"),
            "old");
}

TEST(Schema, AVersion5DatabaseOpensWhole) {
  const Shell shell;
  shell.run("sqlite3 h.db < $FIXTURES/history-v5.sql");
  const auto read = [&](const std::string& command, const std::string& filter) {
    return shell.out("fabscope " + command + " --db h.db --format json | jq -c '" + filter + "'");
  };
  EXPECT_EQ(read("job show j", "[.user, .presumed, .stopped]"),
            R"(["operator",true,"2025-03-01T12:00:00Z"])");
  EXPECT_EQ(read("show lid:7", "[.history[].status]"), R"(["healthy","failed","healthy"])");
  EXPECT_EQ(shell.out("fabscope settings --db h.db | grep -c 90d"), "1");
}

TEST(Schema, AnOlderActionGetsTheVerbThatItsTextGave) {
  const Shell shell;
  shell.run("sqlite3 h.db < $FIXTURES/history-v3.sql");
  const auto actions = storage::History(shell.path("h.db")).events({}, {.kinds = {"action"}});
  ASSERT_EQ(actions.size(), 1U);
  EXPECT_EQ(actions.front().value.verb, Verb::clear);
}

TEST(Schema, AVersion4DatabaseOpensWhole) {
  const Shell shell;
  shell.run("sqlite3 h.db < $FIXTURES/history-v4.sql");
  EXPECT_EQ(
      shell.out(
          "fabscope incidents --db h.db --host gpu1 --state closed --format json | jq -c '[.items[].kind]'"),
      R"(["link"])");
  EXPECT_EQ(shell.out("fabscope events --db h.db --host gpu1 --format json | jq -c '[.items[].status]'"),
            R"(["healthy","failed"])");
}

TEST(Schema, AVersion1DatabaseOpensWhole) {
  const Shell shell;
  shell.run("sqlite3 h.db < $FIXTURES/history-v1.sql");
  const std::string verdicts = " --db h.db --format json | jq -c '[.links[].reasons[].code] | sort'";
  EXPECT_EQ(shell.out("fabscope status --at 2025-03-01T10:00:30Z" + verdicts), "[]");
  EXPECT_EQ(shell.out("fabscope status" + verdicts), R"(["errors","width"])");
  EXPECT_EQ(shell.out("fabscope events --db h.db --format json | jq -c '[.items[].kind]'"),
            R"(["status","status","source"])");
  // The third down is a flap only if the stored counter and the two downs before it are remembered.
  shell.write("next.json", R"({"source": "lab", "time": "2025-03-01T10:02:00Z", "devices": [
    {"id": "ib:0x0000000000000100", "kind": "switch", "ports": [
      {"fabric": "infiniband", "port": "1", "state": "up", "counters": {"link_downs": 3}}]}]})");
  EXPECT_EQ(shell.out("fabscope scan --from next.json" + verdicts), R"(["flaps","unseen","unseen"])");
}

TEST(Schema, AVersion2DatabaseOpensWhole) {
  const Shell shell;
  shell.run("sqlite3 h.db < $FIXTURES/history-v2.sql");
  const std::string read = " --db h.db --format json | jq -c ";
  EXPECT_EQ(shell.out("fabscope silences 1" + read + "'[.reason, .devices]'"),
            R"(["firmware",["ib:0x0000000000000100"]])");
  EXPECT_EQ(shell.out("fabscope reports 1" + read + ".summary.open"), "2");
  for (const char* format : {"table", "markdown", "html", "csv"})
    EXPECT_EQ(shell.run(std::string("fabscope reports 1 --db h.db --format ") + format).status, 0) << format;
  const storage::History history(shell.path("h.db"));
  const Alerts alerts = storage::load_alerts(history).alerts;
  ASSERT_EQ(alerts.size(), 2U);
  ASSERT_EQ(alerts.begin()->second.told.size(), 1U);
  EXPECT_EQ(storage::notifications_for(history, *alerts.begin()->second.told.begin()).size(), 2U);
}

TEST(Schema, AVersion3DatabaseOpensWhole) {
  const Shell shell;
  shell.run("sqlite3 h.db < $FIXTURES/history-v3.sql");
  const auto read = [&](const std::string& command, const std::string& filter) {
    return shell.out("fabscope " + command + " --db h.db --format json | jq -c '" + filter + "'");
  };
  EXPECT_EQ(read("history leaf1/1 --counter tx_bytes", "[.items[].total]"), "[12000,6000]");
  EXPECT_EQ(read("job show j", "[.group, .tx_bytes, .rx_bytes_per_s.peak, .coverage.complete]"),
            R"(["g",6000,200,true])");
  EXPECT_EQ(read("group show g", ".hosts"), R"(["gpu1"])");
  EXPECT_EQ(read("watch show w", "[.items[].counters.tx_bytes]"), "[4000,7000,7000]");
  EXPECT_EQ(read("events --kind action", ".items[0].reason"), R"("new cable")");
  EXPECT_EQ(read("show leaf1/1", ".a.serial"), R"("S1")");
}

TEST(Schema, MigratesStepByStepAndAllOrNothing) {
  SQLite::Database db(":memory:", SQLite::OPEN_READWRITE);
  const std::array steps{"CREATE TABLE t (a); INSERT INTO t VALUES (7)", "ALTER TABLE t ADD b DEFAULT 8",
                         "FAIL"};
  const storage::Migrations all(steps);
  storage::migrate(db, all.first(1));
  EXPECT_THROW(storage::migrate(db, all), SQLite::Exception);
  EXPECT_EQ(storage::schema_version(db, all), 1);
  storage::migrate(db, all.first(2));
  EXPECT_EQ(db.execAndGet("SELECT a + b FROM t").getInt(), 15);
}

}  // namespace
}  // namespace fabscope::test
