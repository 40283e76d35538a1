#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>

#include "base/text.h"
#include "support/desk.h"
#include "support/refusal.h"

// Answers must not depend on who asks, by which name, or in what order the readings came.

namespace fabscope::test {
namespace {

using testing::HasSubstr;

std::set<std::string> ids_of(const Json& items) {
  std::set<std::string> ids;
  for (const Json& item : items) ids.insert(item.at("id").get<std::string>());
  return ids;
}

std::string status_at(const Desk& desk, const std::string& port, Time time) {
  return desk.ask("links " + port, {{"at", format_time(time)}}).at("status");
}

TEST(Agreement, ALateReportKeepsItsOwnTimes) {
  Desk desk;
  const auto report = [&](const std::string& host, Duration after) {
    desk.now = kStart + after;
    Snapshot snapshot = desk.report_of(host);
    snapshot.interval.reset();
    desk.writer.apply({{host, snapshot}});
  };
  report("gpu1", 0min);
  report("gpu2", 20min);
  desk.set_state("gpu1a/1", PortState::down);
  report("gpu1", 3min);
  desk.set_state("gpu1a/1", PortState::up);
  report("gpu1", 9min);
  desk.now = kStart + 20min;
  EXPECT_EQ(status_at(desk, "gpu1a/1", kStart + 2min), "healthy");
  EXPECT_EQ(status_at(desk, "gpu1a/1", kStart + 5min), "failed");
  EXPECT_EQ(status_at(desk, "gpu1a/1", kStart + 10min), "healthy");
  EXPECT_THAT(desk.text("triage", {{"hosts", "gpu1"}, {"since", format_time(kStart)}}), HasSubstr("gpu1a/1"));
  EXPECT_EQ(desk.ask("incidents")["items"][0]["opened"], format_time(kStart + 3min));
}

// Each source's own reports stay in order, as an agent's do.
TEST(Agreement, TheOrderInWhichSourcesArriveChangesNoHistory) {
  constexpr int kMinutes = 25;
  const Strings hosts{"gpu1", "gpu2", "gpu3"};
  for (unsigned seed = 0; seed < 25; ++seed) {
    std::mt19937 random(seed);
    Desk in_order(3);
    Desk shuffled(3);
    std::vector<std::deque<Snapshot>> backlogs(hosts.size());
    for (int minute = 0; minute < kMinutes; ++minute) {
      const std::string port = hosts[random() % hosts.size()] + "a/1";
      const auto fate = minute == 0 ? 9 : random() % 6;
      if (fate < 2) in_order.set_state(port, fate == 0 ? PortState::down : PortState::up);
      if (fate == 2) in_order.set_rate(port, random() % 2 == 0 ? kEdr : kHdr);
      if (fate == 3) in_order.count(port, Counter::symbol_errors, 5000);
      for (std::size_t i = 0; i < hosts.size(); ++i) {
        in_order.now = kStart + minute * 1min + i * 1s;
        in_order.writer.apply({{"an agent", backlogs[i].emplace_back(in_order.report_of(hosts[i]))}});
      }
    }
    while (!backlogs.empty()) {
      std::deque<Snapshot>& backlog = backlogs[random() % backlogs.size()];
      for (auto burst = random() % 15; burst > 0 && !backlog.empty(); --burst, backlog.pop_front())
        shuffled.writer.apply({{"an agent", backlog.front()}});
      std::erase_if(backlogs, [](const auto& left) { return left.empty(); });
    }
    shuffled.now = in_order.now += 30s;
    for (Time time = kStart + 30s; time <= in_order.now; time += 1min) {
      for (const std::string& host : hosts) {
        ASSERT_EQ(status_at(shuffled, host + "a/1", time), status_at(in_order, host + "a/1", time))
            << "seed " << seed << ", " << host << " at " << format_time(time);
      }
    }
    ASSERT_EQ(ids_of(shuffled.ask("incidents")["items"]), ids_of(in_order.ask("incidents")["items"]))
        << "seed " << seed;
  }
}

void expect_agreement_on(const Desk& desk, const std::string& host) {
  const Json links = desk.ask("links", {{"host", host}})["items"];
  EXPECT_EQ(ids_of(desk.ask("topology", {{"host", upper(host) + ".example.org"}})["links"]), ids_of(links));
  const Json open = desk.ask("incidents", {{"host", host}, {"state", "open"}})["items"];
  EXPECT_EQ(desk.ask("summary", {{"host", host}})["open_incidents"], open.size());
  const bool has_bad_link = std::any_of(links.begin(), links.end(), [](const Json& link) {
    return is_bad(*from_name<Status>(link["status"].get<std::string>()));
  });
  if (!has_bad_link) return;
  EXPECT_NE(desk.ask("fit", {{"host", host}})["verdict"], "ok");
  EXPECT_NE(desk.ask("summary", {{"host", host}})["verdict"], "ok");
}

TEST(Agreement, TheCommandsTellOneStory) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    Desk desk;
    desk.sweep();
    std::map<Time, Json> summaries;
    for (int step = 0; step < 25; ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      disturb(desk, random);
      desk.header.source = "lab";
      desk.sweep(std::array<Duration, 3>{30s, 3min, 25min}[random() % 3]);
      const Json& summary = summaries[desk.now] = desk.ask("summary");
      for (const std::string_view status : names(Status{})) {
        const Json links = desk.ask("links", {{"status", std::string(status)}})["items"];
        EXPECT_EQ(summary[std::string(status)], links.size());
        for (const Json& link : links) EXPECT_EQ(desk.ask("show", {{"thing", link["id"]}})["status"], status);
      }
      const std::set<std::string> open = ids_of(desk.ask("incidents", {{"state", "open"}})["items"]);
      EXPECT_EQ(summary["open_incidents"], open.size());
      EXPECT_EQ(ids_of(desk.ask("report")["open"]), open);
      EXPECT_EQ(desk.ask("diff")["summary"]["removed"], 0);
      for (const char* host : {"gpu1", "gpu3"}) expect_agreement_on(desk, host);
      if (HasFailure()) return;
    }
    for (const auto& [time, summary] : summaries)
      ASSERT_EQ(desk.ask("summary", {{"at", format_time(time)}}), summary) << "seed " << seed;
  }
}

TEST(Agreement, AnIncidentNamesTheHostsThatImpactForetold) {
  Desk desk;
  desk.add_leaf("leaf3", "cpu", 2);
  desk.port("leaf3/102") = desk.far("leaf3/102") = {.port = "99", .state = PortState::down};
  desk.sweep();
  const Json foretold = desk.ask("impact", {{"thing", "leaf3/101"}})["cut_off"];
  ASSERT_EQ(foretold, Json({"cpu1", "cpu2"}));
  desk.set_state("leaf3/101", PortState::down);
  desk.sweep();
  const Json incidents = desk.ask("incidents", {{"host", "cpu1"}})["items"];
  ASSERT_EQ(incidents.size(), 1U);
  EXPECT_EQ(incidents[0]["cut_off"], foretold);
  EXPECT_EQ(incidents[0]["hosts"], foretold);
  EXPECT_EQ(ports_of(desk.ask("triage", {{"hosts", "cpu1"}})["suspects"]), Strings{"leaf3/101"});
}

TEST(Agreement, TopAndAJobMergeTwoSourcesAlike) {
  Desk desk;
  desk.header.interval = 1min;
  desk.post("jobs", {{"id", "j"}, {"hosts", "gpu1"}});
  for (int minute = 0; minute <= 4; ++minute, desk.now += 1min) {
    desk.count("gpu1a/1", Counter::tx_bytes, 6'000'000);
    if (minute <= 2) desk.writer.apply({{"the sweep", desk.snapshot()}});
    if (minute >= 2) desk.writer.apply({{"the agent", desk.report_of("gpu1")}});
  }
  EXPECT_EQ(desk.ask("jobs j")["tx_bytes"], 24'000'000);
  EXPECT_EQ(desk.ask("top", {{"host", "gpu1"}})["items"][0]["bytes"], 24'000'000);
}

TEST(Agreement, ARepairGoesByTheConfigurationAndByItsOwnSourcesTime) {
  Desk desk(4, parse_config("[thresholds]\nmin_errors = 1000\n"));
  const auto report = [&] {
    desk.now += 1min + 1s;
    desk.writer.apply({{"another", desk.report_of("gpu2")}});
    desk.now -= 1s;
    desk.writer.apply({{"its own", desk.report_of("gpu1")}});
  };
  report();
  desk.count("gpu1a/1", Counter::symbol_errors, 50'000);
  report();
  desk.bounce("gpu1a/1");
  report();
  desk.count("gpu1a/1", Counter::symbol_errors, 100);
  report();
  EXPECT_EQ(desk.ask("show", {{"thing", "gpu1a/1"}})["repair"]["verdict"], "watching");
  EXPECT_EQ(desk.ask("incidents")["items"][0]["remedy"], "watch");
}

TEST(Agreement, AHostHasOneSetOfNamesAndAnUnknownNameIsRefusedEverywhere) {
  Desk desk;
  desk.sweep();
  desk.post("jobs", {{"id", "j"}, {"hosts", "gpu1"}});
  desk.set_state("leaf1/1", PortState::down);
  desk.sweep();
  for (const char* route : {"summary", "topology", "devices", "links", "events", "incidents", "coverage",
                            "snapshots", "top", "congestion", "jobs", "fit"}) {
    EXPECT_EQ(desk.ask(route, {{"host", "GPU1.example.org"}}), desk.ask(route, {{"host", "gpu1"}})) << route;
    EXPECT_THAT(refusal([&] {
                  desk.ask(route, {{"host", "gpu1,gpo2"}});
                }),
                HasSubstr("nearest: gpu2"))
        << route;
  }
  for (const char* route : {"summary", "links", "events", "incidents", "top"})
    EXPECT_THAT(refusal([&] {
                  desk.ask(route, {{"device", "leaf1,spin2"}});
                }),
                HasSubstr("nearest: spine2"))
        << route;
  EXPECT_THAT(refusal([&] { desk.ask("snapshots", {{"source", "lap"}}); }), HasSubstr("nearest: lab"));
  EXPECT_EQ(desk.ask("summary", {{"status", "flapping"}})["verdict"], "ok");
  EXPECT_EQ(desk.ask("links leaf1/001"), desk.ask("links leaf1/1"));
}

TEST(Agreement, ADumpNeitherHidesAMonitorsSilenceNorReplacesItsViewWithAPart) {
  Desk desk;
  const auto post = [&](bool complete) {
    desk.now += 1s;
    Snapshot dump = desk.snapshot();
    dump.interval.reset();
    dump.complete = complete;
    if (!complete) std::erase_if(dump.devices, [](const Device& device) { return device.name != "leaf1"; });
    desk.writer.apply({{.origin = "a dump", .snapshot = dump, .is_unnamed = true}});
  };
  desk.header.interval = 30s;
  desk.sweep();
  post(true);
  desk.now += 5min;
  EXPECT_EQ(desk.ask("summary")["unknown"], 12);
  desk.sweep();
  post(false);
  EXPECT_EQ(desk.ask("summary")["healthy"], 12);
}

TEST(Agreement, ASourcesNameChangesNoDiagnosis) {
  const auto incidents_under = [](const std::string& source) {
    WatchedLab lab;
    lab.header = {.source = source, .interval = 30s};
    lab.sweep();
    lab.power("gpu1", false);
    lab.power("spine1", false);
    lab.sweep();
    Strings seen = lab.incidents();
    lab.now += 10min;
    lab.apply({.source = "other", .time = lab.now});
    lab.engine.view().incidents.for_each([&](const Incident& incident) {
      seen.push_back(fmt::format("{} {}", name_of(incident.kind), name_of(incident.remedy)));
    });
    std::sort(seen.begin(), seen.end());
    return seen;
  };
  EXPECT_EQ(incidents_under("ib@east"), incidents_under("ib-east"));
}

TEST(Agreement, TwoHostsUnderOneNameClashAndDoNotReboot) {
  WatchedLab lab;
  for (int round = 0; round < 20; ++round) {
    lab.now += 10s;
    Snapshot report = lab.report_of("gpu1");
    report.boot_id = round % 2 == 0 ? "one" : "other";
    lab.apply(report);
  }
  EXPECT_EQ(lab.incidents(), Strings{"open name_clash gpu1"});
}

TEST(Agreement, DiffCallsNoFailedOrUnreadLinkRemoved) {
  Desk desk;
  desk.sweep();
  desk.set_state("leaf1/101", PortState::down);
  desk.set_state("leaf2/101", PortState::unknown);
  desk.sweep();
  const Json diff = desk.ask("diff");
  EXPECT_EQ(diff["changes"].size(), 0U);
  EXPECT_EQ(ports_of(diff["went_bad"]), Strings{"leaf1/101"});
  EXPECT_EQ(diff["not_compared"], 1);
  const std::string since = format_time(desk.now);
  desk.set_state("leaf1/101", PortState::up);
  desk.sweep();
  EXPECT_EQ(ports_of(desk.ask("diff", {{"since", since}})["recovered"]), Strings{"leaf1/101"});
}

TEST(Agreement, AWeeksReportOnFiveMinutesSaysHowLittleWasWatched) {
  Desk desk;
  desk.header.interval = 1min;
  desk.wait(6min);
  EXPECT_NEAR(desk.ask("report", {{"since", "7d"}})["availability"][0]["watched_percent"].get<double>(),
              100.0 * 5 / (7 * 24 * 60), 0.001);
}

}  // namespace
}  // namespace fabscope::test
