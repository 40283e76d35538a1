#include <gmock/gmock.h>

#include <regex>

#include "support/desk.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;
using enum Counter;

class CounterChanges : public testing::Test, public Desk {
 protected:
  void read_as(Counter counter, std::uint64_t value) { port("leaf1/1").counters.set(counter, {value}); }
  std::string verdict() const { return verdict_of(link_at(writer.context(now).view, "leaf1/1")); }
  Json sent() const {
    const Json answer =
        ask("links leaf1/1 history", {{"counter", "tx_bytes"}, {"since", format_time(kStart)}});
    for (const Json& item : answer.at("items")) {
      if (item["end"]["name"] == "leaf1") return item["total"];
    }
    return {};
  }
};

TEST_F(CounterChanges, OneReadingOfZeroIsNoRiseInVerdictsTrafficOrJobs) {
  constexpr std::uint64_t kBytes = 200'000'000'000'000;
  post("jobs", {{"id", "j"}, {"hosts", "gpu1"}});
  for (const std::uint64_t part : {1, 1, 0, 1, 1}) {
    read_as(link_downs, 40 * part);
    read_as(tx_bytes, kBytes * part);
    far("leaf1/1").counters.set(rx_bytes, {kBytes * part});
    sweep();
    EXPECT_EQ(verdict(), "healthy");
  }
  EXPECT_EQ(sent(), 0);
  EXPECT_EQ(ask("jobs j")["rx_bytes"], 0);
  EXPECT_EQ(ask("incidents")["items"].size(), 0U);
}

TEST_F(CounterChanges, AReadingOfAllOnesCountsNothingAndHidesNothing) {
  for (const std::uint64_t downs : {2UL, UINT64_MAX, 2UL}) {
    read_as(link_downs, downs);
    sweep();
    EXPECT_EQ(verdict(), "healthy") << downs;
  }
  read_as(link_downs, 5);
  sweep();
  EXPECT_EQ(verdict(), "flapping flaps");
}

TEST_F(CounterChanges, NarrowCountersThatAllReadAllOnesAreNotPinned) {
  read_as(link_downs, 40);
  sweep();
  const Counters sound = port("leaf1/1").counters;
  sound.for_each([&](Counter counter, Count) {
    if (is_error(counter)) port("leaf1/1").counters.set(counter, {255, true});
  });
  sweep();
  EXPECT_EQ(verdict(), "healthy");
  port("leaf1/1").counters = sound;
  sweep();
  EXPECT_EQ(verdict(), "healthy");
}

TEST_F(CounterChanges, WhatWasMadeOfAMisreadingIsTakenBack) {
  for (const std::uint64_t downs : {40, 20, 40, 255, 40}) {
    read_as(link_downs, downs);
    sweep();
  }
  EXPECT_EQ(verdict(), "healthy");
  EXPECT_THAT(ask("links leaf1/1 history").dump(), testing::Not(HasSubstr("link_downs")));
}

TEST_F(CounterChanges, ASmallFallOfTrafficIsNoRebootAndExcusesNothing) {
  read_as(tx_bytes, 5'000'000'000'000);
  sweep();
  read_as(tx_bytes, 5'000'000'000'000 - 512);
  bounce("leaf1/1", 3);
  count("leaf1/1", symbol_errors, 900);
  sweep();
  EXPECT_THAT(verdict(), HasSubstr("flapping flaps"));
  EXPECT_EQ(ask("events", {{"kind", "reboot"}})["items"].size(), 0U);
}

TEST_F(CounterChanges, AWholeFabricThatBouncesIsAnIncident) {
  sweep();
  for (const std::string leaf : {"leaf1/", "leaf2/"}) {
    for (const char* number : {"1", "2", "3", "4", "101", "102"}) bounce(leaf + number, 3);
  }
  sweep();
  EXPECT_EQ(ask("summary")["flapping"], 12);
  EXPECT_GT(ask("summary")["open_incidents"], 0);
}

TEST_F(CounterChanges, TheNumbersOfABitErrorRatesSentenceYieldThatRate) {
  wait(7min);
  count("leaf1/1", symbol_errors, 9000);
  sweep();
  const std::string text = link_at(writer.context(now).view, "leaf1/1").reasons.items().at(0).text;
  std::smatch found;
  ASSERT_TRUE(std::regex_search(text, found,
                                std::regex(R"(by (\d+) in the (\d+) (min|s) .*rate of (\S+) at (\d+) Gb/s)")))
      << text;
  const double bits = std::stod(found[5]) * 1e9 * std::stod(found[2]) * (found[3] == "min" ? 60 : 1);
  EXPECT_NEAR(std::stod(found[1]) / bits / std::stod(found[4]), 1, 0.05) << text;
}

}  // namespace
}  // namespace fabscope::test
