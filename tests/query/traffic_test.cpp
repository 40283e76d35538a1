#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/desk.h"
#include "support/refusal.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;
using enum Counter;

constexpr std::uint64_t kGiga = 1'000'000'000;

class Traffic : public testing::Test, public Desk {
 protected:
  Traffic() { sweep(0s); }

  void send(const std::string& from, std::uint64_t bytes) {
    count(from, tx_bytes, bytes);
    Counters& received = far(from).counters;
    received.set(rx_bytes, {received.value_or_zero(rx_bytes) + bytes});
  }

  // Of the end leaf1/1, since the start.
  Json series(const char* counter = "tx_bytes", Parameters more = {}) const {
    more.insert({{"counter", counter}, {"since", format_time(kStart)}});
    const Json answer = ask("links leaf1/1 history", more);
    for (const Json& item : answer.at("items")) {
      if (item["end"]["name"] == "leaf1") return item;
    }
    return {};
  }
  static std::string each(const Json& list, const char* key) {
    Json values = Json::array();
    for (const Json& item : list) values.push_back(item.value(key, Json()));
    return values.dump();
  }
  std::string rates(const char* counter = "tx_bytes") const {
    return each(series(counter)["points"], "rate");
  }

  Json job(const std::string& id) const { return ask("jobs " + id); }
};

TEST_F(Traffic, GivesRatesAndSharesAtTheStepOfTheSamples) {
  for (const std::uint64_t giga : {375, 0, 750}) {
    send("leaf1/1", giga * kGiga);
    sweep();
  }
  EXPECT_EQ(rates(), "[12500000000,0,25000000000]");
  EXPECT_EQ(each(series()["points"], "share"), "[0.5,0,1]");
  EXPECT_EQ(series()["total"], 1125 * kGiga);
  const Json coarse = series("tx_bytes", {{"step", "2m"}})["points"];
  EXPECT_EQ(each(coarse, "rate") + each(coarse, "peak"), "[12500000000][25000000000]");
  EXPECT_THAT(text("links leaf1/1 history", {{"counter", "tx_bytes"}}), HasSubstr("200 Gb/s 100%"));
  EXPECT_THAT(refusal([&] { series("tx_bites"); }), HasSubstr("'tx_bites' is not one of"));
  EXPECT_THAT(refusal([&] { series("tx_bytes", {{"step", "0"}}); }), HasSubstr("limit"));
}

TEST_F(Traffic, GoesByTheSourcesOwnClock) {
  port("leaf1/1").clock_us = 7'000'000;
  sweep();
  port("leaf1/1").clock_us = 27'000'000;
  send("leaf1/1", 600);
  sweep();
  port("leaf1/1").clock_us = 5;  // it has started again
  send("leaf1/1", 600);
  sweep();
  port("leaf1/1").clock_us.reset();
  port("leaf1/1").sampled_at = now + 20s;
  sweep();
  port("leaf1/1").sampled_at = now + 30s;
  send("leaf1/1", 600);
  sweep();
  EXPECT_EQ(rates(), "[0,30,20,0,15]");
}

TEST_F(Traffic, CountsOnAfterAClearAndIsBlindWhileACounterIsPinned) {
  constexpr std::uint64_t kTop = 4 * std::uint64_t{UINT32_MAX};
  for (const Count value : {Count{1'000'300}, Count{600}, Count{900}, Count{kTop, true}, Count{kTop, true},
                            Count{30}, Count{90}}) {
    port("leaf1/1").counters.set(tx_bytes, value);
    sweep();
  }
  const Json points = series()["points"];
  EXPECT_EQ(each(points, "amount"), fmt::format("[300,600,300,{},null,30,60]", kTop - 900));
  EXPECT_EQ(each(points, "at_least"), "[null,true,null,true,null,true,null]");
}

TEST_F(Traffic, StartsAgainAtANewBootEvenIfTheCounterHasPassedItsOldValue) {
  header.boot_id = "one";
  port("gpu2a/1").counters.set(tx_bytes, {700 * kGiga});
  sweep();
  header.boot_id = "two";
  port("gpu1a/1").counters.set(tx_bytes, {3'000'000});
  port("gpu2a/1").counters.set(tx_bytes, {1'000 * kGiga});  // too much for 30 s: this one ran on
  sweep();
  EXPECT_EQ(ask("links gpu1a/1 history", {{"counter", "tx_bytes"}})["items"][0]["total"], 3'000'000);
  EXPECT_EQ(ask("links gpu2a/1 history", {{"counter", "tx_bytes"}})["items"][0]["total"],
            1'000 * kGiga - 1'000'000);
}

TEST_F(Traffic, ShowsAGapAsAGapWithWhatWasCountedInIt) {
  header.interval = 30s;
  for (const Duration after : {30s, 30s, 120s, 30s}) {
    send("leaf1/1", 300);
    sweep(after);
  }
  EXPECT_EQ(rates(), "[10,10,null,null,null,null,10]");
  EXPECT_EQ(series()["total"], 1200);
  EXPECT_EQ(series()["gaps"].dump(),
            R"([{"from":"2025-03-01T10:01:00Z","to":"2025-03-01T10:03:00Z","amount":300}])");
  EXPECT_TRUE(series("tx_packets")["total"].is_null());
  EXPECT_THAT(rates("tx_packets"), testing::Not(HasSubstr("0")));
}

TEST_F(Traffic, SpreadsACounterThatMissedASampleOverBoth) {
  const Counters all = port("leaf1/1").counters;
  port("leaf1/1").counters = all.only(~bit_of(tx_bytes));
  sweep();
  port("leaf1/1").counters = all;
  send("leaf1/1", 600);
  sweep();
  EXPECT_EQ(each(series("tx_bytes", {{"step", "30s"}})["points"], "rate"), "[10,10]");
}

TEST_F(Traffic, TopRanksByShareAndSaysWhatWasNotRead) {
  set_rate("leaf2/2", kEdr);
  port("leaf2/4").counters = far("leaf2/4").counters = {};
  sweep();
  send("gpu1a/1", 600 * kGiga);
  send("leaf2/2", 360 * kGiga);
  count("leaf1/101", xmit_wait, 3 * kGiga);
  sweep();
  const Parameters last{{"since", format_time(now - 30s)}, {"limit", "2"}};
  const Json top = ask("top", last);
  EXPECT_EQ(ports_of(top["items"]), (Strings{"gpu2b/1", "gpu1a/1"}));
  EXPECT_EQ(each(top["items"], "share"), "[0.96,0.8]");
  EXPECT_EQ(end_text(top["items"][1]["from"]), "gpu1a/1");
  EXPECT_EQ(ports_of(top["congested"]), Strings{"leaf1/101"});
  EXPECT_EQ(top["unread_links"], 1);
  EXPECT_EQ(ports_of(ask("top", {{"by", "rate"}, {"limit", "1"}})["items"]), Strings{"gpu1a/1"});
  EXPECT_EQ(ports_of(ask("top", {{"host", "gpu2"}})["items"]), (Strings{"gpu2b/1", "gpu2a/1"}));
}

TEST_F(Traffic, OfAPortThatMakesNoLinkIsKeptToo) {
  add("amd", Kind::gpu, "gpu1");
  port("amd/slot3") = {.fabric = Fabric::xgmi, .port = "slot3"};
  for (int round = 0; round < 2; ++round) {
    count("amd/slot3", tx_bytes, 30 * kGiga);
    Snapshot seen = snapshot();
    seen.time = now += 30s;
    for (Device& other : seen.devices) other = other.name == "amd" ? device("amd") : other;
    writer.apply({{"the lab", seen}});
  }
  EXPECT_EQ(each(ask("top", {{"fabric", "xgmi"}})["items"], "bytes_per_s"), "[1000000000]");
  EXPECT_EQ(ask("links amd/slot3 history", {{"counter", "tx_bytes"}})["items"][0]["total"], 30 * kGiga);
}

class Queues : public Traffic {
 protected:
  Queues() {
    add_leaf("leaf3", "far", 2);
    sweep();
  }

  // "leaf1/1 receiver 3"
  Strings queues(const Strings& waiting) {
    for (const std::string& name : waiting) count(name, xmit_wait, kGiga);
    sweep();
    const Json answer = ask("congestion", {{"since", format_time(now - 30s)}});
    Strings found;
    for (const Json& queue : answer.at("items"))
      found.push_back(fmt::format("{} {} {}", end_text(queue["from"]), queue["cause"].get<std::string>(),
                                  queue["waiting_count"].dump()));
    return found;
  }
};

TEST_F(Queues, StartAtAHostThatCannotTakeItsTraffic) {
  EXPECT_EQ(queues({"far1x/1", "leaf3/101", "spine1/1", "leaf1/2"}), Strings{"leaf1/2 receiver 4"});
  EXPECT_THAT(ask("show", {{"thing", "leaf3/101"}})["queue_starts"]["text"],
              HasSubstr("from leaf1/2 to gpu2a/1"));
  EXPECT_EQ(ask("summary")["summary"]["healthy"], ask("summary")["summary"]["links"]);
  EXPECT_EQ(queues({}), Strings{});
}

TEST_F(Queues, StartAtAFullLinkThoughThatNeverWaitsAndNameItsDamage) {
  set_rate("spine1/1", {1, 50});
  send("spine1/1", 185 * kGiga);
  EXPECT_EQ(queues({"far1x/1", "far2x/1", "leaf3/101"}), Strings{"spine1/1 full 3"});
  EXPECT_THAT(text("congestion", {{"since", format_time(now - 30s)}}),
              HasSubstr("99% of its capacity; that link is degraded: runs 1x"));
  EXPECT_THAT(text("bottlenecks", {{"hosts", "far1,gpu1"}}), HasSubstr("The queue starts"));
}

TEST_F(Queues, AreNotFollowedDownAndUpAgain) {
  EXPECT_THAT(queues({"spine1/1", "leaf1/102"}),
              testing::UnorderedElementsAre("spine1/1 switch 1", "leaf1/102 switch 1"));
}

TEST_F(Queues, OfPausesStartAtTheHostThatSendsThem) {
  count("gpu3a/1", tx_pauses, 0);
  sweep();
  count("gpu3a/1", tx_pauses, 300'000);
  EXPECT_EQ(queues({}), Strings{"leaf1/3 receiver 1"});
  EXPECT_TRUE(link_at(writer.context(now).view, "leaf1/3").has_note(Reason::congested));
}

TEST_F(Traffic, AJobGetsItsOwnTimeAndHostsAndNothingElse) {
  send("gpu1a/1", 999);
  sweep();
  post("jobs", {{"id", "a"}, {"hosts", "GPU[1-2].example.org"}});
  for (const std::uint64_t bytes : {3000, 9000}) {
    for (const char* from : {"gpu1a/1", "gpu2b/1", "gpu3a/1"}) send(from, bytes);
    send("leaf1/2", 30);
    sweep();
  }
  send("gpu1a/1", 3000);
  sweep();
  post("jobs a stop", {{"time", format_time(now - 20s)}});
  const Json account = job("a");
  EXPECT_EQ(account["tx_bytes"], 2 * 12000 + 1000);
  EXPECT_EQ(account["rx_bytes"], 60);
  EXPECT_EQ(account["tx_bytes_per_s"].dump(), R"({"min":100,"mean":357.143,"peak":600})");
  EXPECT_EQ(account["fabrics"]["infiniband"]["tx_bytes"], 25000);
  EXPECT_EQ(each(account["by_host"], "tx_bytes"), "[13000,12000]");
  EXPECT_EQ(account["coverage"]["complete"], true);
}

TEST_F(Traffic, AJobOfUnreadHostsHasNoFiguresAndOneOfUnreadAdaptersHasItsSwitches) {
  post("jobs", {{"id", "a"}, {"hosts", "elsewhere"}});
  post("jobs", {{"id", "b"}, {"hosts", "gpu1"}});
  port("gpu1a/1").counters = {};
  count("leaf1/1", rx_bytes, 500);
  sweep();
  EXPECT_TRUE(job("a")["tx_bytes"].is_null());
  EXPECT_THAT(text("jobs a"), HasSubstr("no traffic was read of elsewhere"));
  EXPECT_EQ(ask("triage", {{"job", "a"}})["coverage"]["complete"], false);
  EXPECT_EQ(job("b")["tx_bytes"], 500);
}

TEST_F(Traffic, AJobIsIncompleteWhileOneAdapterOfAHostIsUnread) {
  post("jobs", {{"id", "a"}, {"hosts", "gpu1"}});
  send("gpu1b/1", 3000);
  sweep();
  EXPECT_EQ(job("a")["coverage"]["complete"], true);
  port("gpu1b/1").counters = far("gpu1b/1").counters = {};
  wait(2min);
  EXPECT_EQ(job("a")["coverage"]["partly_read_hosts"].dump() + job("a")["coverage"]["complete"].dump(),
            R"(["gpu1"]false)");
  EXPECT_TRUE(job("a")["tx_bytes_per_s"]["min"].is_null());
}

TEST_F(Traffic, AJobTakesFromTheSwitchWhatItsAdapterMissed) {
  post("jobs", {{"id", "a"}, {"hosts", "gpu1"}});
  send("gpu1a/1", 3000);
  sweep();
  send("gpu1a/1", 6000);
  port("gpu1a/1").counters.set(tx_bytes, {10});
  sweep();
  EXPECT_EQ(job("a")["tx_bytes"].dump() + job("a")["coverage"]["complete"].dump(), "9000true");
}

TEST_F(Traffic, NothingIsMadeUpForATimeInsideAGap) {
  header.interval = 30s;
  sweep();
  const Time silent = now;
  send("gpu1a/1", 600 * kGiga);
  sweep(6h);
  for (const auto& [id, from, to] :
       {std::tuple("in", silent + 1h, silent + 2h), std::tuple("over", kStart, now)}) {
    post("jobs", {{"id", id}, {"hosts", "gpu1"}, {"time", format_time(from)}});
    post(fmt::format("jobs {} stop", id), {{"time", format_time(to)}});
  }
  EXPECT_EQ(job("in")["tx_bytes"].dump() + job("in")["coverage"]["complete"].dump(), "nullfalse");
  EXPECT_EQ(job("over")["tx_bytes"], 600 * kGiga);
  EXPECT_TRUE(ask("top", {{"since", format_time(silent + 1h)}, {"until", format_time(silent + 2h)}})["items"]
                  .empty());
}

TEST_F(Traffic, ASmallStepBackIsAGapAndNoClear) {
  for (const std::uint64_t value : {1'000'000 * kGiga, 1'000'000 * kGiga - 4, 1'000'000 * kGiga + 26}) {
    port("leaf1/1").counters.set(tx_bytes, {value});
    sweep();
  }
  EXPECT_THAT(rates(), testing::EndsWith(",null,1]"));
}

TEST(Flows, OfOneSourceFillTheHolesOfAnother) {
  const auto flow = [](Duration from, Duration to, Counter counter, std::uint64_t amount) {
    Flow made{kStart + from, kStart + to};
    made.amounts.set(counter, {amount});
    return made;
  };
  const std::vector<Flow> near{flow(20s, 30s, tx_bytes, 900), flow(40s, 50s, tx_bytes, 800)};
  const std::vector<Flow> distant{flow(0s, 60s, rx_bytes, 60)};
  std::vector<Testimony> all{{&distant, rx_bytes}, {&near, tx_bytes}};
  std::vector<std::uint64_t> amounts;
  for (const Flow& piece : piece_together(all, tx_bytes, kStart, kStart + 60s))
    amounts.push_back(piece.amounts.value_or_zero(tx_bytes));
  EXPECT_THAT(amounts, testing::ElementsAre(20, 900, 10, 800, 10));
}

TEST_F(Traffic, APinnedWaitCounterIsSaidToBeUnread) {
  const auto unread = [&] {
    return ask("congestion", {{"since", format_time(now - 30s)}})["waits_unread_links"].get<int>();
  };
  for (const char* name : {"leaf1/1", "gpu1a/1"}) port(name).counters.set(xmit_wait, {0});
  wait(1min);
  const int before = unread();
  port("leaf1/1").counters.set(xmit_wait, {UINT32_MAX, true});
  sweep();
  sweep();
  EXPECT_EQ(unread(), before + 1);
  EXPECT_THAT(text("congestion", {{"since", format_time(now - 30s)}}), HasSubstr("a pinned xmit_wait"));
}

TEST_F(Traffic, AJobIsToldOfErrorsInTheSampleThatSpansItsStop) {
  post("jobs", {{"id", "a"}, {"hosts", "gpu1"}});
  post("jobs a stop", {{"time", format_time(now + 29s)}});
  for (const std::uint64_t errors : {5000, 7}) {
    count("leaf1/1", symbol_errors, errors);
    sweep();
  }
  EXPECT_EQ(each(job("a")["just_after"], "amount"), "[5000]");
  EXPECT_THAT(text("jobs a"), HasSubstr("symbol_errors +5000 at leaf1/1"));
}

TEST_F(Traffic, AReusedIdAndAMistypedYearAreRefused) {
  post("jobs", {{"id", "a"}, {"hosts", "gpu1"}});
  EXPECT_THAT(refusal([&] {
                post("jobs a stop", {{"time", "2052-03-01T10:00:00Z"}});
              }),
              HasSubstr("in the future"));
  post("jobs a stop");
  EXPECT_THAT(refusal([&] {
                post("jobs", {{"id", "a"}, {"hosts", "gpu1"}, {"time", format_time(now + 1h)}});
              }),
              HasSubstr("was stopped at"));
}

TEST_F(Traffic, AJobIsTouchedByFaultsOnItsHostsAndOnUplinksThatItCrosses) {
  add_leaf("leaf3", "far", 2);
  sweep();
  post("jobs", {{"id", "local"}, {"hosts", "far[1-2]"}});
  post("jobs", {{"id", "wide"}, {"hosts", "far1,gpu1"}});
  post("jobs", {{"id", "other"}, {"hosts", "gpu[2-3]"}});
  post("jobs", {{"id", "over"}, {"hosts", "gpu2"}});
  post("jobs over stop");
  set_state("leaf3/101", PortState::down);
  count("leaf1/2", symbol_errors, 700);
  bounce("leaf1/2");
  sweep();
  EXPECT_EQ(each(ask("incidents")["items"], "jobs"), R"([["wide"],["other"]])");
  EXPECT_EQ(job("local")["incidents"].size() + job("over")["incidents"].size(), 0U);
  EXPECT_EQ(job("wide")["incidents"].size(), 1U);
  EXPECT_EQ(job("other")["errors"].dump(), R"({"symbol_errors":700,"link_downs":1})");
  EXPECT_EQ(job("wide")["shared_with"].dump(), R"(["local"])");
  EXPECT_EQ(ports_of(ask("triage", {{"job", "other"}})["suspects"]), Strings{"gpu2a/1"});
}

TEST_F(Traffic, RepeatingAStartOrAStopChangesNothing) {
  const Json started = post("jobs", {{"id", "7"}, {"hosts", "gpu[1-2]"}});
  sweep();
  EXPECT_EQ(post("jobs", {{"id", "7"}, {"hosts", "gpu2,gpu1"}})["started"], started["started"]);
  const Json stopped = post("jobs 7 stop");
  sweep();
  EXPECT_EQ(post("jobs 7 stop")["stopped"], stopped["stopped"]);
  EXPECT_EQ(post("jobs", {{"id", "7"}, {"hosts", "gpu[1-2]"}})["stopped"], stopped["stopped"]);
  EXPECT_THAT(refusal([&] { post("jobs", {{"id", "7"}, {"hosts", "gpu3"}}); }), HasSubstr("on other hosts"));
  EXPECT_THAT(refusal([&] { post("jobs 8 stop"); }), HasSubstr("no job '8'"));
  EXPECT_THAT(refusal([&] { post("jobs", {{"id", "9"}, {"group", "none"}}); }), HasSubstr("no group 'none'"));
  post("jobs 7", {}, "DELETE");
  EXPECT_TRUE(ask("jobs")["items"].empty());
}

TEST(JobAccounts, OutliveTheirSamplesAndTakeInLateOnes) {
  Desk desk(2, {.traffic = {.every_sample = 3h, .five_minutes = 4h, .keep = 5h}});
  desk.add("slow", Kind::adapter, "late");
  desk.port("slow/1") = {.port = "1", .state = PortState::up};
  const auto report_late = [&](Time time, std::uint64_t bytes) {
    Snapshot snapshot{.source = "rdma@late", .time = time, .devices = {desk.device("slow")}};
    snapshot.devices[0].ports[0].counters.set(Counter::tx_bytes, {bytes});
    desk.writer.apply({{"an agent", snapshot}});
  };
  report_late(kStart, 0);
  desk.sweep(0s);
  desk.post("jobs", {{"id", "j"}, {"hosts", "gpu1,late"}});
  for (int minute = 1; minute <= 16 * 60; ++minute) {
    desk.count("gpu1a/1", Counter::tx_bytes, minute == 7 ? 60 : 6000);
    desk.sweep(1min);
    if (minute == 33) desk.post("jobs j stop");
    if (minute == 90) report_late(kStart + 30min, 1800);
    desk.writer.tidy();
  }
  const Json account = desk.ask("jobs j");
  EXPECT_EQ(account["tx_bytes"], 32 * 6000 + 60 + 1800);
  EXPECT_EQ(account["tx_bytes_per_s"]["min"], 2);
  EXPECT_TRUE(desk.ask("top", {{"until", format_time(kStart + 33min)}})["items"].empty());
}

TEST_F(Traffic, AJobOfSomeGpusCountsThoseAlone) {
  for (const char* name : {"gpu1 gpu0", "gpu1 gpu1"}) {
    add(name, Kind::gpu, "gpu1");
    port(std::string(name) + "/0") = {.fabric = Fabric::nvlink, .port = "0", .state = PortState::up};
    count(std::string(name) + "/0", tx_bytes, 0);
  }
  sweep();
  post("groups", {{"id", "one"}, {"hosts", "gpu1"}, {"gpus", "1"}});
  post("jobs", {{"id", "part"}, {"group", "one"}});
  post("jobs", {{"id", "every"}, {"gpus", "All"}});
  post("jobs", {{"id", "whole"}, {"hosts", "gpu1"}});
  count("gpu1 gpu0/0", tx_bytes, 100);
  count("gpu1 gpu1/0", tx_bytes, 20);
  sweep();
  EXPECT_EQ(each(job("whole")["gpus"], "tx_bytes"), "[100,20]");
  EXPECT_EQ(job("whole")["fabrics"]["nvlink"]["tx_bytes"], 120);
  EXPECT_EQ(job("whole")["tx_bytes"], 0);
  EXPECT_EQ(each(job("part")["gpus"], "name"), R"(["gpu1 gpu1"])");
  EXPECT_EQ(job("part")["fabrics"]["nvlink"]["tx_bytes"], 20);
  EXPECT_EQ(each(job("every")["gpus"], "tx_bytes"), "[100,20]");
}

TEST_F(Traffic, AWatchKeepsItsGroupsCountersAtItsPeriodWithinItsLimits) {
  post("groups", {{"id", "g"}, {"hosts", "gpu1"}});
  post("watches",
       {{"id", "few"}, {"group", "g"}, {"counters", "tx_bytes"}, {"every", "1m"}, {"max_samples", "2"}});
  post("watches",
       {{"id", "young"}, {"group", "g"}, {"counters", "xmit_wait"}, {"every", "30s"}, {"max_age", "100s"}});
  for (int round = 0; round < 9; ++round) {
    send("gpu1a/1", 300);
    sweep();
  }
  const Json few = ask("watches few")["items"];
  EXPECT_EQ(each(few, "name"), R"(["gpu1a","gpu1b","gpu1a","gpu1b"])");
  EXPECT_EQ(few[2]["counters"].dump() + few[2]["rates"].dump(), R"({"tx_bytes":1002700}{"tx_bytes":10})");
  EXPECT_EQ(ask("watches young")["samples"], 4);
  EXPECT_THAT(refusal([&] {
                post("watches", {{"id", "w"}, {"group", "g"}, {"counters", "tx_bytes,nope"}});
              }),
              HasSubstr("'nope'"));
  EXPECT_THAT(refusal([&] { post("groups g", {}, "DELETE"); }), HasSubstr("watch 'few'"));
  post("groups g", {{"hosts", "gpu2"}});
  post("groups g", {{"hosts", "GPU1"}}, "DELETE");
  sweep(1min);
  EXPECT_EQ(each(ask("watches few", {{"limit", "1"}})["items"], "name"), R"(["gpu2a","gpu2b"])");
}

}  // namespace
}  // namespace fabscope::test
