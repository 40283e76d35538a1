#include <gtest/gtest.h>

#include "support/lab.h"

namespace fabscope::test {
namespace {

using enum Counter;

std::string verdict_after(Counter counter, std::uint64_t amount, Rate rate = kHdr) {
  WatchedLab lab;
  lab.set_rate("leaf1/1", lab.port("leaf1/1").enabled = rate);
  lab.sweep();
  lab.count("leaf1/1", counter, amount);
  lab.sweep();
  return lab.verdict("leaf1/1");
}

TEST(Errors, UncorrectableBlocksAreJudgedByTheirRateThoughReadNowAndThen) {
  WatchedLab lab;
  std::uint64_t blocks = 0;
  // At 200 Gb/s, 1e-11 is 120 blocks a minute.
  const auto run = [&](int minutes, std::uint64_t each_minute) {
    for (int minute = 0; minute < minutes; ++minute, blocks += each_minute) {
      Counters& counters = lab.port("leaf1/1").counters;
      counters = counters.only(~bit_of(fec_uncorrected_blocks));
      if (minute % 3 == 0) counters.set(fec_uncorrected_blocks, {blocks});
      lab.sweep(1min);
    }
    return lab.verdict("leaf1/1");
  };
  EXPECT_EQ(run(30, 60), "healthy");
  EXPECT_EQ(run(15, 200), "degraded errors");
  EXPECT_EQ(run(30, 12), "healthy");
}

TEST(Errors, EachCounterHasItsLimit) {
  for (const auto& [counter, limit] : {std::pair(symbol_errors, 3), std::pair(rcv_errors, 3),
                                       std::pair(link_recoveries, 3), std::pair(link_integrity_errors, 1)}) {
    EXPECT_EQ(verdict_after(counter, limit - 1), "healthy") << name_of(counter);
    EXPECT_EQ(verdict_after(counter, limit), "degraded errors") << name_of(counter);
  }
}

// 100 Gb/s for 12 minutes is 7.2e13 bits.
TEST(Errors, LinksBeforeHdrMayHaveOneErrorIn1e12Bits) {
  EXPECT_EQ(verdict_after(symbol_errors, 72, kEdr), "healthy");
  EXPECT_EQ(verdict_after(symbol_errors, 73, kEdr), "degraded errors");
}

TEST(Errors, TheReasonPointsAtTheEndThatCountsThemAndClearsWithTheLongWindow) {
  WatchedLab lab;
  lab.sweep();
  lab.count("leaf1/1", symbol_errors, 500);
  lab.sweep();
  const Link link = lab.link("leaf1/1");
  EXPECT_EQ(*link.end(link.reasons.items().at(0).end.value()), port_ref("leaf1/1"));
  EXPECT_EQ(link.reasons.items().at(0).text,
            "symbol_errors at leaf1/1 rose by 500 in the 12 min to 2025-03-01T10:01:00Z: a bit error rate of "
            "3.5e-12 at 200 Gb/s, limit 1e-14");
  lab.wait(124min);
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded errors");
  lab.wait(2min);
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
}

TEST(Errors, ASlowTrickleAddsUp) {
  WatchedLab lab;
  lab.sweep();
  for (const char* verdict : {"healthy", "healthy", "degraded errors"}) {
    lab.count("leaf1/1", symbol_errors, 1);
    lab.wait(40min);
    EXPECT_EQ(lab.verdict("leaf1/1"), verdict);
  }
}

TEST(Errors, AFewInTheWeeksBetweenTwoDumpsAreNoFault) {
  WatchedLab lab;
  lab.sweep();
  lab.count("leaf1/1", symbol_errors, 20);
  lab.count("leaf1/1", link_recoveries, 5);
  lab.bounce("leaf1/1", 5);
  lab.sweep(std::chrono::days{16});
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
}

TEST(Errors, LifetimeTotalsAreANote) {
  WatchedLab lab;
  lab.count("leaf1/1", symbol_errors, 40000);
  lab.bounce("leaf1/1", 100);
  lab.wait(2min);
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
  EXPECT_EQ(lab.notes("leaf1/1"), (Strings{"past_errors", "past_errors"}));
}

// Field case 19.
TEST(Errors, SomeoneElsesClearIsAnEventAndNoFault) {
  WatchedLab lab;
  lab.count("leaf1/1", symbol_errors, 40000);
  lab.sweep();
  lab.port("leaf1/1").counters.set(symbol_errors, {0});
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
  EXPECT_EQ(lab.events.back().kind, EventKind::counters_cleared);
  lab.count("leaf1/1", symbol_errors, 10);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded errors");
}

// Field case 20.
TEST(Errors, CountersFoundPinnedAreANoteAndAGapInCoverage) {
  WatchedLab lab;
  lab.port("leaf1/1").counters.set(link_downs, {255, true});
  lab.port("leaf1/1").counters.set(xmit_discards, {65535, true});
  lab.port("leaf1/1").counters.set(xmit_wait, {4294967295, true});
  lab.wait(3min);
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
  EXPECT_EQ(lab.notes("leaf1/1"), (Strings{"past_errors", "saturated"}));
  EXPECT_EQ(lab.engine.view().sources.find("lab")->coverage.saturated.at(0).device, "ib:leaf1");
}

TEST(Errors, ACounterThatPinsWhileWatchedHoldsTheVerdictUntilItIsCleared) {
  WatchedLab lab;
  lab.sweep();
  lab.port("leaf1/1").counters.set(symbol_errors, {65535, true});
  lab.sweep();
  lab.sweep(48h);
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded errors");
  lab.port("leaf1/1").counters.set(symbol_errors, {0});
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
}

TEST(Errors, CongestionAndEchoesOfAnEarlierHopAreNotes) {
  WatchedLab lab;
  lab.sweep();
  lab.count("leaf1/1", xmit_wait, 900'000'000);
  lab.count("leaf1/2", xmit_discards, 5000);
  lab.count("leaf1/3", rcv_remote_errors, 5000);
  lab.sweep();
  EXPECT_TRUE(lab.all_healthy());
  EXPECT_EQ(lab.notes("leaf1/1"), Strings{"congested"});
  EXPECT_EQ(lab.notes("leaf1/2"), Strings{"congested"});
  EXPECT_EQ(lab.notes("leaf1/3").size(), 1U);
}

TEST(Errors, UnreadCountersAreANoteAndTheRiseIsFoundAfterwards) {
  WatchedLab lab;
  lab.count("leaf1/1", symbol_errors, 2);
  lab.sweep();
  const Counters counters = std::exchange(lab.port("leaf1/1").counters, {});
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
  EXPECT_EQ(lab.notes("leaf1/1"), Strings{"counters_unread"});
  lab.port("leaf1/1").counters = counters;
  lab.count("leaf1/1", symbol_errors, 50);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded errors");
}

TEST(Errors, TwoSourcesThatReadOneCounterCountItOnce) {
  WatchedLab lab;
  for (const std::uint64_t amount : {0, 2}) {
    lab.count("leaf1/1", symbol_errors, amount);
    for (const char* source : {"one", "two"}) {
      lab.header.source = source;
      lab.sweep();
    }
  }
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
}

TEST(PinnedCounter, IsFreedByAClearThatCameWithAMisreading) {
  WatchedLab lab;
  lab.sweep();
  for (const Count count : {Count{65535, true}, Count{UINT64_MAX}, Count{0}}) {
    lab.port("leaf1/1").counters.set(Counter::symbol_errors, count);
    lab.sweep();
  }
  lab.wait(3h);
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
}

TEST(MildErrors, AreNotOverWhileTheirCounterIsUnread) {
  WatchedLab lab;
  lab.sweep();
  lab.count("leaf1/1", Counter::symbol_errors, 40'000);
  lab.wait(15min);
  EXPECT_TRUE(lab.link("leaf1/1").is_fit_for_jobs());
  lab.port("leaf1/1").counters = {};
  lab.sweep();
  EXPECT_FALSE(lab.link("leaf1/1").is_fit_for_jobs());
}

}  // namespace
}  // namespace fabscope::test
