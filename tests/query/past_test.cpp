#include <gtest/gtest.h>

#include "support/desk.h"
#include "support/refusal.h"

namespace fabscope::test {
namespace {

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

class Past : public testing::Test {
 protected:
  Past() {
    lab.header.interval = 1min;
    lab.sweep();
    start = format_time(lab.now);
  }

  Strings changes() const {
    const Json answer = lab.ask("diff", {{"since", start}});
    Strings lines;
    for (const Json& change : answer["changes"])
      lines.push_back(change["kind"].get<std::string>() + " " +
                      change["text"].get<std::string>().substr(0, 17));
    return lines;
  }

  Json repair(const std::string& port = "leaf1/1") const {
    return lab.ask("show", {{"thing", port}})["repair"];
  }
  Json report() const { return lab.ask("report", {{"since", start}}); }

  void unplug(const std::string& port, Duration duration) {
    lab.bounce(port);
    lab.set_state(port, PortState::down);
    lab.wait(duration);
    lab.set_state(port, PortState::up);
    lab.sweep(1min);
  }

  void spoil(const std::string& port) {
    lab.count(port, Counter::symbol_errors, 500);
    lab.sweep(1min);
  }

  Desk lab;
  std::string start;
};

using Diff = Past;
using Repair = Past;
using HealthReport = Past;

TEST_F(Past, TheFutureShowsNoOutage) {
  EXPECT_EQ(lab.ask("summary", {{"at", format_time(lab.now + 4min)}})["verdict"], "ok");
  EXPECT_TRUE(contains(refusal([&] {
                         lab.ask("summary", {{"at", format_time(lab.now + 1h)}});
                       }),
                       "is in the future"));
}

TEST_F(Diff, NamesEachKindOfChangeOnce) {
  lab.set_rate("gpu4b/1", kEdr);
  lab.sweep();
  start = format_time(lab.now);
  lab.set_rate("gpu4b/1", kHdr);
  lab.set_rate("leaf1/101", {2, 50});
  lab.set_state("leaf2/102", PortState::down);
  lab.cable("gpu1a/1", "leaf1/9");
  lab.add("card", Kind::adapter, "gpu2");
  lab.cable("card/1", "leaf1/2");
  lab.cable("spine1/7", "spine2/7");
  lab.device("gpu3a").name = "renamed";
  lab.count("leaf2/1", Counter::symbol_errors, 500);
  lab.sweep();
  EXPECT_EQ(changes(),
            (Strings{"slower leaf1/101 - spine", "moved gpu1a/1 leads to ", "replaced card (ib:card) ha",
                     "added spine1/7 - spine2", "faster gpu4b/1 - leaf2/4", "renamed gpu3a is now call"}));
  EXPECT_EQ(ports_of(lab.ask("diff", {{"since", start}})["went_bad"]), (Strings{"gpu1b/1", "leaf2/102"}));
}

TEST_F(Diff, SeesASwapAsTwoMovesAndANewSwitchAsOneReplacement) {
  lab.cable("gpu1a/1", "leaf1/2");
  lab.cable("gpu2a/1", "leaf1/1");
  lab.add("spine3", Kind::network_switch);
  lab.cable("leaf1/101", "spine3/1");
  lab.cable("leaf2/101", "spine3/2");
  lab.power("spine1", false);
  lab.sweep();
  EXPECT_EQ(changes(),
            (Strings{"moved gpu1a/1 leads to ", "moved gpu2a/1 leads to ", "replaced spine3 (ib:spine3"}));
}

TEST_F(Diff, SeesTwoNeighboursReplacedAtOnce) {
  for (const char* name : {"leaf1", "spine1"}) lab.add(std::string("new") + name, Kind::network_switch);
  for (const char* port : {"1", "2", "3", "4"})
    lab.cable(std::string("gpu") + port + "a/1", std::string("newleaf1/") + port);
  lab.cable("spine2/1", "newleaf1/102");
  lab.cable("leaf2/101", "newspine1/2");
  lab.cable("newleaf1/101", "newspine1/1");
  for (const char* name : {"leaf1", "spine1"}) lab.power(name, false);
  lab.sweep();
  EXPECT_EQ(changes(), (Strings{"replaced newleaf1 (ib:newl", "replaced newspine1 (ib:new"}));
  EXPECT_EQ(lab.ask("topology")["summary"]["unknown"], 0);
  EXPECT_EQ(lab.ask("incidents", {{"state", "open"}})["items"].size(), 0U);
}

TEST_F(Diff, IgnoresAPassingOutageAndDoesNotCompareWhatWasNotRead) {
  unplug("leaf1/1", 2min);
  EXPECT_EQ(changes(), Strings{});
  lab.now += 1h;
  EXPECT_EQ(changes(), Strings{});
  EXPECT_EQ(lab.ask("diff", {{"since", "2020-01-01T00:00:00Z"}})["not_compared"], 12);
}

TEST_F(Diff, NeedsTwoMoments) {
  EXPECT_TRUE(contains(refusal([&] { lab.ask("diff"); }), "give two dumps"));
}

TEST_F(Repair, HasHeldOnlyAfter125WatchedMinutesWhileOldErrorsLinger) {
  spoil("leaf1/1");
  EXPECT_TRUE(repair().is_null());
  lab.count("leaf1/1", Counter::symbol_errors, 50);
  unplug("leaf1/1", 2min);
  lab.wait(60min);
  EXPECT_EQ(lab.ask("show", {{"thing", "leaf1/1"}})["status"], "degraded");
  EXPECT_EQ(repair()["verdict"], "watching");
  EXPECT_TRUE(contains(repair()["trouble"], "symbol_errors"));
  lab.sweep(3h);
  EXPECT_EQ(repair()["observed_s"], 3600);
  lab.wait(65min);
  const Json held = repair();
  EXPECT_EQ(Json({held["verdict"], held["full_rate"], held["errors"], held["downs"]}),
            Json({"held", true, 0, 0}));
}

TEST_F(Repair, FailsWithNewErrorsAndIsListedUnderTheNext) {
  spoil("leaf1/1");
  unplug("leaf1/1", 1min);
  lab.wait(20min);
  spoil("leaf1/1");
  const std::string failed_at = format_time(lab.now);
  EXPECT_EQ(repair()["verdict"], "relapsed");
  EXPECT_EQ(repair()["errors"], 500);
  lab.add("card", Kind::adapter, "gpu1");
  lab.cable("card/1", "leaf1/1");
  lab.wait(3min);
  const Json next = repair();
  EXPECT_EQ(Json({next["verdict"], next["new_link"], next["errors"]}), Json({"watching", true, 0}));
  ASSERT_EQ(next["earlier"].size(), 1U);
  EXPECT_EQ(next["earlier"][0]["relapsed"], failed_at);
}

TEST_F(Repair, BetweenTwoSweepsIsSeenAndFailsWithADownOrALowRate) {
  for (const char* port : {"leaf1/1", "leaf1/2", "leaf1/3"}) lab.set_rate(port, {1, 50});
  lab.sweep();
  for (const char* port : {"leaf1/1", "leaf1/2", "leaf1/3"}) lab.bounce(port);
  for (const char* port : {"leaf1/1", "leaf1/2"}) lab.set_rate(port, kHdr);
  lab.wait(15min);
  EXPECT_EQ(Json({repair()["verdict"], repair()["downs"]}), Json({"watching", 0}));
  EXPECT_EQ(Json({repair("leaf1/3")["verdict"], repair("leaf1/3")["full_rate"]}), Json({"relapsed", false}));
  lab.bounce("leaf1/1");
  unplug("leaf1/2", 1min);
  for (const char* port : {"leaf1/1", "leaf1/2"})
    EXPECT_EQ(Json({repair(port)["verdict"], repair(port)["downs"]}), Json({"relapsed", 1})) << port;
}

TEST_F(Repair, IsNotARebootNorEachFlapNorProvenWithoutCounters) {
  lab.power("gpu2", false);
  lab.wait(8min);
  lab.power("gpu2", true);
  lab.sweep();
  EXPECT_TRUE(repair("leaf1/2").is_null());
  lab.bounce("leaf1/1", 3);
  lab.sweep();
  for (int flap = 0; flap < 3; ++flap) {
    lab.wait(15min);
    lab.bounce("leaf1/1");
    lab.sweep();
  }
  const std::string last_down = format_time(lab.now);
  EXPECT_TRUE(repair().is_null());
  lab.wait(61min);
  EXPECT_EQ(Json({repair()["time"], repair()["earlier_count"]}), Json({last_down, 0}));
  lab.port("leaf1/1").counters = {};
  lab.wait(70min);
  EXPECT_EQ(Json({repair()["verdict"], repair()["errors"]}), Json({"unproven", nullptr}));
}

TEST_F(Repair, IsNotARebootThatAStandingFaultOutlives) {
  lab.set_rate("leaf1/101", {1, 50});
  lab.wait(30min);
  lab.power("leaf1", false);
  lab.wait(3min);
  lab.power("leaf1", true);
  lab.wait(30min);
  EXPECT_TRUE(repair("leaf1/101").is_null());
  EXPECT_EQ(report()["repeat_offenders"].size(), 0U);
}

TEST_F(HealthReport, KeepsAnIncidentThatReopenedAfterItsEnd) {
  unplug("leaf1/1", 10min);
  lab.wait(2min);
  const std::string until = format_time(lab.now);
  const Json then = report();
  ASSERT_EQ(then["summary"]["recovered"], 1);
  lab.set_state("leaf1/1", PortState::down);
  lab.wait(5min);
  EXPECT_EQ(lab.ask("report", {{"since", start}, {"until", until}}), then);
}

TEST_F(HealthReport, DoesNotCallALinkAvailableThatIsNotActivated) {
  lab.set_state("leaf1/101", PortState::init);
  lab.wait(30min);
  const Json fabric = report()["availability"][0];
  EXPECT_LT(fabric["available_percent"], 100);
  EXPECT_EQ(fabric["available_percent"], fabric["healthy_percent"]);
}

TEST_F(HealthReport, ListsTheOnlyCableOfAHost) {
  lab.add_leaf("leaf3", "solo", 2);
  lab.sweep();
  lab.set_state("leaf3/1", PortState::down);
  lab.sweep();
  EXPECT_EQ(ports_of(report()["cables"]), Strings{"leaf3/1"});
}

TEST_F(HealthReport, AddsUpAvailabilityRepairTimesAndBlindness) {
  lab.sweep(1min);
  unplug("leaf1/1", 10min);
  lab.wait(70min);
  unplug("leaf1/1", 20min);
  lab.wait(15min);
  lab.sweep(30min);
  lab.set_rate("leaf2/101", {1, 50});
  lab.wait(3min);
  const Json answer = report();
  EXPECT_EQ(answer["summary"],
            Json({{"opened", 3}, {"recovered", 2}, {"open", 1}, {"repeat_offenders", 1}, {"watchlist", 1}}));
  EXPECT_EQ(answer["time_to_repair"], Json({{"count", 2}, {"median_s", 900}, {"longest_s", 1200}}));
  // 12 links for 151 minutes, of which 30 were not watched.
  const Json& fabric = answer["availability"][0];
  EXPECT_EQ(fabric["link_seconds"]["failed"], 30 * 60);
  EXPECT_EQ(fabric["link_seconds"]["degraded"], 2 * 60);
  EXPECT_EQ(fabric["link_seconds"]["unknown"], 12 * 30 * 60);
  EXPECT_NEAR(fabric["available_percent"].get<double>(), 100 - 100.0 * 30 / (12 * 121), 1e-3);
  EXPECT_NEAR(fabric["watched_percent"].get<double>(), 100.0 * 121 / 151, 1e-3);
  EXPECT_EQ(answer["blind"].size(), 1U);
  EXPECT_EQ(ports_of(answer["repeat_offenders"]), Strings{"gpu1a/1"});
  EXPECT_EQ(answer["repeat_offenders"][0]["bad_s"], 30 * 60);
}

TEST_F(HealthReport, OfAPastPeriodIsAsOfItsEnd) {
  lab.set_state("leaf1/1", PortState::down);
  lab.wait(5min);
  const std::string until = format_time(lab.now);
  const Json then = report();
  lab.set_state("leaf1/1", PortState::up);
  lab.set_state("leaf1/2", PortState::down);
  lab.wait(30min);
  EXPECT_EQ(lab.ask("report", {{"since", start}, {"until", until}}), then);
}

TEST_F(HealthReport, DoesNotBlameCablesForTheirHostNorCallAnUnwatchedFabricAvailable) {
  for (int reboot = 0; reboot < 2; ++reboot) {
    lab.wait(70min);
    lab.power("gpu1", true);
    lab.wait(20min);
    lab.power("gpu1", false);
  }
  lab.sweep();
  EXPECT_EQ(report()["repeat_offenders"].size() + report()["cables"].size(), 0U);
  lab.now += 2h;
  start = format_time(lab.now - 1h);
  EXPECT_TRUE(report()["availability"][0]["available_percent"].is_null());
  EXPECT_EQ(report()["availability"][0]["watched_percent"], 0);
}

TEST_F(HealthReport, KeepsACableOnTheListWhileItIsSwitchedOff) {
  spoil("leaf1/101");
  lab.set_state("leaf1/101", PortState::disabled);
  lab.set_state("leaf1/102", PortState::disabled);
  lab.wait(30min);
  const Json cables = report()["cables"];
  ASSERT_EQ(ports_of(cables), Strings{"leaf1/101"});
  EXPECT_EQ(cables[0]["remedy"], "clean");
}

TEST_F(HealthReport, IsSavedInWordsAndKeepsItsCodesAtATerminal) {
  lab.device("gpu1a").name = "gpu1 rcv_errors_0";
  lab.count("leaf1/1", Counter::rcv_errors, 5000);
  lab.sweep(1min);
  const std::string id = report()["open"][0]["id"];
  const std::string saved = lab.text("report", {{"since", start}}, "html");
  for (const char* words :
       {">InfiniBand<", "receive errors at leaf1/1", "2025-03-01 10:", "gpu1 rcv_errors_0/1"})
    EXPECT_TRUE(contains(saved, words)) << words << saved;
  const std::string table = lab.text("report", {{"since", start}});
  for (const std::string& code : Strings{"infiniband", "rcv_errors at", "2025-03-01T", id}) {
    EXPECT_FALSE(contains(saved, code)) << code;
    EXPECT_TRUE(contains(table, code)) << code;
  }
}

TEST_F(HealthReport, GivesNoZeroForWhatWasNotWatched) {
  lab.sweep(5h);
  lab.wait(1h);
  const auto between = [&](Duration since, Duration until) {
    return lab.text("report",
                    {{"since", format_time(kStart + since)}, {"until", format_time(kStart + until)}},
                    "markdown");
  };
  const std::string blind = "| not watched | not watched | not watched | not watched |";
  EXPECT_TRUE(contains(between(3h, 4h), "| This one " + blind));
  EXPECT_FALSE(contains(between(3h, 4h), "0 incidents"));
  EXPECT_TRUE(
      contains(between(4h, 6h), "| This one (partly unwatched) | none seen | none seen | none seen |"));
  EXPECT_TRUE(contains(between(4h, 6h), "| The one before " + blind));
  EXPECT_TRUE(contains(between(330min, 6h), "| This one | 0 | 0 | 0 |"));
}

TEST_F(HealthReport, ThePeriodBeforeIsAsItsOwnReportHasIt) {
  lab.wait(5min);
  unplug("leaf1/1", 10min);
  lab.set_state("leaf1/2", PortState::unknown);
  lab.wait(1h);
  const auto trend = [&](Duration since) {
    return lab.ask("report", {{"since", format_time(kStart + since)},
                              {"until", format_time(kStart + since + 30min)}})["trend"];
  };
  const Json before = trend(31min)["before"];
  EXPECT_EQ(before, trend(1min)["period"]);
  EXPECT_GT(before["host_hours"], 0);
  EXPECT_EQ(before["is_watched"], false);
}

TEST_F(HealthReport, ATrendEndsWithNoSliver) {
  lab.wait(11min);
  const auto steps = [&](Duration length) {
    return lab.ask("report", {{"since", format_time(lab.now - length)}})["trend"]["steps"].size();
  };
  EXPECT_EQ(steps(10min + 1s), 10U);
  EXPECT_EQ(steps(10min + 30s), 11U);
}

TEST_F(HealthReport, TheCablesHaveARouteOfTheirOwn) {
  lab.set_rate("leaf1/101", {1, 50});
  lab.sweep();
  EXPECT_EQ(ports_of(lab.ask("work")["items"]), Strings{"leaf1/101"});
  EXPECT_EQ(lab.text("work", {}, "csv"), lab.text("report", {}, "csv"));
  EXPECT_EQ(lab.ask("work", {{"at", start}})["items"].size(), 0U);
}

TEST_F(HealthReport, KeepsNamesAsText) {
  lab.device("gpu1a").name = "=1+<script>x</script>|*b*";
  lab.set_rate("leaf1/1", {1, 50});
  lab.sweep();
  const auto as = [&](const char* format) { return lab.text("report", {{"since", start}}, format); };
  EXPECT_TRUE(contains(as("html"), "=1+&lt;script&gt;x&lt;/script&gt;|*b*"));
  EXPECT_FALSE(contains(as("html"), "<script"));
  EXPECT_TRUE(contains(as("markdown"), R"(=1+\<script\>x\</script\>\|\*b\*)"));
  EXPECT_TRUE(contains(as("csv"), "reseat,'=1+<script>"));
}

}  // namespace
}  // namespace fabscope::test
