#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "base/error.h"
#include "base/ranges.h"
#include "storage/records/levels.h"
#include "storage/retention.h"
#include "support/desk.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;
using enum Counter;

constexpr Duration kDay = 24h;

Module optic(const std::string& serial, double third_lane = 0, double heat = 45) {
  return {Medium::transceiver, "Acme", "SR4", serial, {}, heat, {0, 0, third_lane, 0}, {1, 1, 1, 1}};
}

// Of RS(544,514) at 425 Gb/s over 120 s, for errors that come one by one.
std::vector<std::uint64_t> bins_at(double raw_ber) {
  const double mean = raw_ber * 5440;
  double codewords = 425e9 * 120 / 5440 * std::exp(-mean);
  std::vector<std::uint64_t> bins;
  for (int bin = 1; bin <= 16; codewords *= mean / bin++)
    bins.push_back(static_cast<std::uint64_t>(codewords));
  return bins;
}

class Watchlist : public testing::Test, public Desk {
 protected:
  Watchlist() : Desk(6) {}

  Json items(const Parameters& parameters = {}) const { return ask("watchlist", parameters)["items"]; }
  // "leaf1/101 raw_ber fec_bins", for each link.
  Strings listed(const Parameters& parameters = {}) const {
    const Json links = items(parameters);
    Strings lines = ports_of(links);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      for (const Json& sign : links[i]["evidence"]) lines[i] += " " + sign["kind"].get<std::string>();
    }
    return lines;
  }
  std::string first_text() const { return items().at(0).at("evidence").at(0).at("text"); }
  std::size_t stored(const std::string& name, const std::string& series) const {
    return storage::levels_until(writer.store().history(), Fabric::infiniband, port_ref(name),
                                 Time::max())[series]
        .size();
  }
  void pull(const std::string& name) {
    set_state(name, PortState::down);
    sweep();
    set_state(name, PortState::up);
    sweep(20min);
    wait(12min);
  }
};

TEST_F(Watchlist, RanksOneReadingsTotalsByWhatEachErrorCosts) {
  count("gpu1a/1", symbol_errors, 5000);
  count("gpu2a/1", rcv_errors, 5000);
  port("gpu3a/1").counters.set(symbol_errors, {65535, true});
  count("gpu4a/1", symbol_errors, 9);
  count("gpu5a/1", rcv_errors, UINT64_MAX);
  port("gpu6a/1").counters.set(xmit_wait, {UINT32_MAX, true});
  count("gpu6a/1", xmit_discards, 70000);
  count("gpu6a/1", rcv_remote_errors, 70000);
  sweep();
  EXPECT_EQ(listed(), (Strings{"gpu3a/1 pinned", "gpu2a/1 lifetime_errors", "gpu1a/1 lifetime_errors"}));
  EXPECT_EQ(ask("incidents")["items"].size(), 0U);
}

TEST_F(Watchlist, AnItemIsALinkAndMore) {
  count("gpu1a/1", rcv_errors, 5000);
  sweep();
  Json item = items().at(0);
  EXPECT_EQ(item["evidence"][0]["counter"], "rcv_errors");
  EXPECT_EQ(end_text(item["evidence"][0]["end"]), "gpu1a/1");
  for (const char* more : {"rank", "score", "evidence"}) EXPECT_EQ(item.erase(more), 1U);
  EXPECT_EQ(item, ask("links", {{"device", "gpu1a"}})["items"][0]);
}

TEST_F(Watchlist, FiltersAndPagesAndLeavesOutLinksThatAreInTroubleAlready) {
  for (int host = 1; host <= 6; ++host)
    count(fmt::format("gpu{}a/1", host), rcv_errors, host < 4 ? 100 : 1000);
  set_rate("gpu6a/1", {1, 50});
  sweep();
  Strings paged;
  for (Json page = ask("watchlist", {{"limit", "2"}});;
       page = ask("watchlist", {{"limit", "2"}, {"cursor", page["next"]}})) {
    append(paged, ports_of(page["items"]));
    EXPECT_EQ(page["listed"], 5);
    if (page["next"].is_null()) break;
  }
  EXPECT_EQ(paged, ports_of(items()));
  EXPECT_EQ(paged.size(), 5U);
  EXPECT_EQ(listed({{"host", "gpu2"}}), Strings{"gpu2a/1 lifetime_errors"});
  EXPECT_EQ(items({{"link", "leaf1/2"}}), items({{"host", "gpu2"}}));
  EXPECT_EQ(listed({{"fabric", "nvlink"}}), Strings{});
  EXPECT_THROW(items({{"link", "leaf9/2"}}), Error);
}

TEST_F(Watchlist, SaysWhereItCouldNotLook) {
  port("leaf1/1").counters = {};
  sweep();
  EXPECT_EQ(ask("watchlist")["unread"], 1);
  EXPECT_THAT(text("watchlist"), HasSubstr("0 of 16 working links show signs of wear"));
  EXPECT_THAT(text("watchlist"), HasSubstr("not read on 1 link"));
}

TEST_F(Watchlist, ATotalThatStandsStillFadesUnlessItIsPinned) {
  count("gpu1a/1", rcv_errors, 5000);
  port("gpu2a/1").counters.set(symbol_errors, {65535, true});
  sweep();
  const double fresh = items().at(1)["score"];
  sweep(15 * kDay);
  EXPECT_NEAR(items().at(1)["score"].get<double>(), fresh / 2, 0.1);
  EXPECT_THAT(items().at(1)["evidence"][0]["text"], HasSubstr("has not risen for 15 days"));
  sweep(15 * kDay);
  EXPECT_EQ(listed(), Strings{"gpu2a/1 pinned"});
}

TEST_F(Watchlist, SlowRecoveriesOutrankALargerOldTotalAndOutlastAClear) {
  count("gpu2a/1", link_recoveries, 20);
  sweep();
  Time early;
  for (int round = 0; round < 8; ++round) {
    count("leaf1/101", link_recoveries, 1);
    sweep(9h);
    if (round == 1) early = now;
  }
  EXPECT_EQ(listed(), (Strings{"leaf1/101 rising_errors", "gpu2a/1 lifetime_errors"}));
  EXPECT_THAT(first_text(), HasSubstr("link_recoveries at leaf1/101 rose by 8 in the 3 days to"));
  EXPECT_EQ(listed({{"at", format_time(early + 1min)}}), Strings{"gpu2a/1 lifetime_errors"});
  EXPECT_THAT(items({{"at", format_time(early + 9h)}}).dump(), HasSubstr("rose by 3 in the 27 h"));
  port("leaf1/101").counters.set(link_recoveries, {0});
  port("gpu2a/1").counters.set(link_recoveries, {0});
  sweep();
  EXPECT_EQ(listed(), Strings{"leaf1/101 rising_errors"});
  EXPECT_EQ(ask("incidents")["items"].size(), 0U);
}

TEST_F(Watchlist, FlapsCountAndRebootsDoNot) {
  count("leaf1/3", link_downs, 200);
  sweep();
  for (int day = 0; day < 4; ++day) {
    bounce("leaf1/101");
    power("gpu1", false);
    sweep();
    power("gpu1", true);
    count("leaf1/1", symbol_errors, 40);
    sweep();
    sweep(kDay);
  }
  EXPECT_EQ(listed(), Strings{"leaf1/101 rising_errors"});
}

TEST_F(Watchlist, EarlierIncidentsCountUntilTheCableIsReplaced) {
  port("leaf1/101").module = {optic("A")};
  sweep();
  pull("leaf2/102");
  pull("leaf1/101");
  pull("leaf1/101");
  EXPECT_EQ(listed(), (Strings{"leaf1/101 incidents", "leaf2/102 incidents"}));
  EXPECT_THAT(first_text(), HasSubstr("in trouble 2 times"));
  EXPECT_EQ(items({{"link", "leaf1/101"}}).at(0), items().at(0));
  port("leaf1/101").module = {optic("B")};
  sweep();
  EXPECT_EQ(listed(), Strings{"leaf2/102 incidents"});
  sweep(30 * kDay);
  EXPECT_EQ(listed(), Strings{});
}

TEST_F(Watchlist, WeighsRawRatesAndBinsAgainstTheirCode) {
  port("gpu1a/1").gauges = {{kRawBerGauge, 1e-6}};
  port("gpu2a/1").gauges = {{kRawBerGauge, 1e-5}};
  port("gpu3a/1").fec_bins = bins_at(1e-6);
  port("gpu4a/1").fec_bins = bins_at(1e-4);
  (port("gpu5a/1").fec_bins = bins_at(1e-8))[13] = 2;
  port("gpu6a/1").fec_bins.assign(16, UINT64_MAX);
  port("gpu1b/1").gauges = {{kRawBerGauge, 3e-6}};
  port("gpu1b/1").fec_bins = {1000000, 50, 0, 0, 0, 0, 0, 0};
  port("gpu2b/1").gauges = {{kSymbolBerGauge, 1e-14}};
  port("gpu3b/1").gauges = {{kEffectiveBerGauge, 1e-13}};
  sweep();
  EXPECT_EQ(listed(), (Strings{"gpu4a/1 raw_ber fec_bins", "gpu5a/1 fec_bins", "gpu2b/1 residual_ber",
                               "gpu1b/1 raw_ber", "gpu2a/1 raw_ber"}));
  EXPECT_THAT(first_text(), HasSubstr("raw bit error rate of 1.0e-04, and its code is made for 2.4e-04"));
  EXPECT_THAT(items()[0]["evidence"][1]["text"], HasSubstr("up to 10 symbols in a codeword, of the 15"));
}

TEST_F(Watchlist, GoesByWhatBinsGainedLately) {
  const auto run = [&](int days, double raw_ber) {
    for (std::vector<std::uint64_t>& bins = port("gpu1a/1").fec_bins; days-- > 0; sweep(kDay))
      std::ranges::transform(bins, bins_at(raw_ber), bins.begin(), std::plus());
  };
  (port("gpu1a/1").fec_bins = bins_at(1e-9))[12] = 1;
  run(1, 1e-9);
  EXPECT_EQ(listed(), Strings{"gpu1a/1 fec_bins"});
  run(20, 1e-9);
  EXPECT_EQ(listed(), Strings{});
  // Over its whole life, the rate is still small.
  run(1, 1e-6);
  EXPECT_THAT(first_text(),
              HasSubstr("rate of 1.0e-06, and its code is made for 2.4e-04; it usually had 1.0e-09"));
  const Time worst = now;
  run(1, 1e-9);
  EXPECT_EQ(listed(), Strings{});
  EXPECT_EQ(listed({{"at", format_time(worst)}}), Strings{"gpu1a/1 raw_ber"});
}

TEST_F(Watchlist, ANewModuleDoesNotInheritTheOldOnesBins) {
  (port("leaf1/101").fec_bins = bins_at(1e-9))[12] = 1;
  port("leaf1/101").module = {optic("A")};
  sweep();
  port("leaf1/101").module = {optic("B")};
  sweep(1h);
  EXPECT_EQ(listed(), Strings{});
  for (const int more : {0, 1}) {
    port("leaf1/101").fec_bins[9] += more;
    sweep(7h);
  }
  EXPECT_THAT(first_text(), HasSubstr("up to 9 symbols"));
}

TEST_F(Watchlist, LightIsHeldAgainstTheLanesOwnPastUntilEitherModuleIsAnother) {
  const auto fade = [&](const char* name, const char* serial, double level) {
    port(name).module = {optic(serial, level)};
    sweep(kDay);
    port(name).module.clear();  // as a probe does, which reads it only now and then
    sweep();
  };
  far("leaf1/102").module = {optic("far")};
  for (int step = 0; step <= 9; ++step) {
    for (const char* name : {"leaf1/101", "leaf1/102"}) fade(name, name, -0.2 * step);
  }
  EXPECT_THAT(listed(), testing::UnorderedElementsAre("leaf1/101 light", "leaf1/102 light"));
  EXPECT_THAT(first_text(),
              testing::ContainsRegex("lane 3 of leaf1/10. receives -1.8 dBm, 1.8 dB less than at"));
  fade("leaf1/101", "new", -1.8);
  far("leaf1/102").module = {optic("another")};
  sweep();
  EXPECT_EQ(listed(), Strings{});

  const Json series = ask("links leaf1/101 gauges", {{"gauge", "rx_dbm"}})["items"];
  ASSERT_EQ(series.size(), 8U);
  EXPECT_EQ(series[2]["serial"], "leaf1/101");
  EXPECT_EQ(series[2]["lane"], 3);
  EXPECT_EQ(series[6]["serial"], "new");
  EXPECT_EQ(series[6]["points"].size(), 1U);
  EXPECT_THAT(text("links leaf1/101 gauges", {}, "csv"), HasSubstr(",rx_dbm,3,new,,-1.8"));
}

TEST_F(Watchlist, AModuleIsHeldAgainstItsSiblingsAndAWarmRoomAgainstNone) {
  const auto fit_all = [&](double heat) {
    for (int n = 1; n <= 6; ++n)
      port(fmt::format("leaf1/{}", n)).module = {optic(std::to_string(n), 0, heat)};
  };
  fit_all(40);
  port("leaf2/1").module = {optic("alone", 0, 40)};
  sweep();
  fit_all(52);
  sweep(kDay);
  EXPECT_EQ(listed(), Strings{});
  port("leaf1/1").module = {optic("1", -2.5, 52)};
  port("leaf1/2").module = {optic("2", 0, 64)};
  port("leaf1/3").module = {optic("dim", 0, 52)};
  port("leaf1/3").module[0].rx_dbm.assign(4, -3.5);
  port("leaf1/4").module = {optic("dirty", -4, 52)};
  port("leaf2/1").module = {optic("alone", 0, 52)};
  sweep(2 * kDay);
  EXPECT_THAT(listed(), testing::UnorderedElementsAre("gpu1a/1 light light", "gpu2a/1 heat heat",
                                                      "gpu3a/1 light", "gpu4a/1 module", "gpu1b/1 heat"));
}

TEST_F(Watchlist, TheHistoryOfGaugesIsBounded) {
  port("leaf1/2").gauges = {{kRawBerGauge, 1e-8}};
  const Time first = now + 7h;
  for (int round = 0; round < 200; ++round) {
    port("leaf1/1").module = {optic("restless", -(round % 2))};
    port("leaf1/2").module = {optic("steady", 0.1 * (round % 2))};
    sweep(7h);
  }
  EXPECT_EQ(stored("leaf1/1", storage::kOfModule), storage::kMostLevels);
  EXPECT_EQ(stored("leaf1/2", storage::kOfModule), 2U);
  EXPECT_EQ(stored("leaf1/2", "lab"), 2U);
  const Json points = ask("links leaf1/1 gauges")["items"][2]["points"];
  EXPECT_EQ(points.front()["time"], format_time(first));
  EXPECT_EQ(points.back()["time"], format_time(now));
  EXPECT_EQ(ask("links leaf1/1 gauges", {{"since", format_time(now - 8h)}})["items"][2]["points"].size(), 3U);

  storage::forget_old(writer.store(), now, 20h);
  EXPECT_EQ(stored("leaf1/1", storage::kOfModule), 3U);
  set_state("leaf1/1", PortState::down);
  sweep();
  post("forget", {{"thing", "leaf1/1"}});
  EXPECT_EQ(stored("leaf1/1", storage::kOfModule), 0U);
  EXPECT_EQ(stored("leaf1/2", "lab"), 1U);
}

TEST_F(Watchlist, ARewindTakesSamplesAndRisesAlong) {
  for (int round = 0; round < 5; ++round) {
    count("leaf1/101", link_recoveries, 1);
    port("leaf1/102").module = {optic("A", -0.45 * round)};
    sweep(9h);
  }
  const Strings before = listed();
  ASSERT_EQ(before.size(), 2U);
  writer.rewind(now -= 100 * kDay, "ann");
  EXPECT_EQ(listed(), before);
}

TEST_F(Watchlist, GoesIntoTheReport) {
  count("gpu1a/1", rcv_errors, 5000);
  sweep();
  const Time end = now;
  sweep();
  const Json report = ask("report", {{"until", format_time(end)}});
  EXPECT_EQ(report["summary"]["watchlist"], 1);
  EXPECT_EQ(ports_of(report["watchlist"]), Strings{"gpu1a/1"});
  EXPECT_THAT(text("report", {}, "html"), HasSubstr("receive errors at gpu1a/1 stands at 5000"));
}

}  // namespace
}  // namespace fabscope::test
