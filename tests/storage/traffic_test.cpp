#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "storage/codec.h"
#include "storage/traffic/block.h"
#include "support/desk.h"

namespace fabscope::test {
namespace {

storage::Block random_block(std::mt19937_64& random) {
  storage::Block block;
  const auto of_any_size = [&] { return random() >> random() % 64; };
  for (std::size_t place = random() % 3; place < 12; place += 1 + random() % 4) {
    Time time = kStart;
    const std::uint64_t mask = random() & kAllCounters;
    const std::uint64_t usual = of_any_size();
    for (std::size_t count = 1 + random() % 40; count > 0; --count) {
      Flow flow{.from = time + Duration(random() % 4 == 0 ? random() % 9000 : 0),
                .skew = Duration(random() % 50) - 25ms,
                .mbps = random() % 9 == 0 ? 0U : 200'000U,
                .bridged = random() % 9 == 0};
      time = flow.to = flow.from + 1s + Duration(random() % 100'000);
      const std::uint64_t lead = usual + random() % (usual / 5 + 1);
      for (const Counter counter : counters_in((random() % 5 == 0 ? random() & kAllCounters : mask) | 1)) {
        const std::uint64_t value = place % 3 == 0   ? of_any_size()
                                    : place % 3 == 1 ? lead / (1 + static_cast<int>(counter) * 100)
                                                     : 4 * (random() % 3);
        flow.amounts.set(counter, {value, random() % 20 == 0});
        if (random() % 4 == 0) flow.peaks.set(counter, {of_any_size() | 1});
      }
      block[place].push_back(std::move(flow));
    }
  }
  return block;
}

TEST(Blocks, GiveBackExactlyWhatWentIn) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 150; ++round) {
    const storage::Block block = random_block(random);
    storage::Block read;
    storage::decode_block(storage::encode_block(block, kStart), kStart, read);
    ASSERT_TRUE(read == block) << round;
  }
}

TEST(Blocks, ThatAreDamagedAreRefusedAndNeverCrash) {
  std::mt19937_64 random(2);
  const std::string whole = storage::unpack(storage::encode_block(random_block(random), kStart));
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string bytes = whole.substr(0, round % 2 == 0 ? whole.size() : random() % whole.size() + 1);
    bytes[random() % std::min<std::size_t>(bytes.size(), 200)] = static_cast<char>(random());
    try {
      storage::Block read;
      storage::decode_block(storage::pack(bytes), kStart, read);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 250);
}

TEST(Flows, SplitAnywhereIntoPartsThatAddUp) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 1000; ++round) {
    Flow flow{kStart, kStart + Duration(1 + random() % 100'000)};
    flow.amounts.set(Counter::tx_bytes, {random()});
    const Time cut = kStart - 1s + Duration(random() % 110'000);
    ASSERT_EQ(flow.part(Counter::tx_bytes, Time{}, cut) + flow.part(Counter::tx_bytes, cut, Time::max()),
              flow.amounts.value_or_zero(Counter::tx_bytes));
  }
}

class Aging : public testing::Test {
 protected:
  // A sample a minute of 6 GB, with one burst of ten times as much. Returns the sum.
  static std::uint64_t play(Desk& desk, int hours) {
    std::mt19937_64 random(4);
    std::uint64_t sum = 0;
    desk.sweep(0s);
    for (int minute = 1; minute <= 60 * hours; ++minute) {
      const std::uint64_t bytes = minute == 73 ? 60'000'000'000 : 6'000'000'000 + random() % 1'000'000;
      desk.count("leaf1/1", Counter::tx_bytes, bytes);
      sum += bytes;
      desk.sweep(1min);
      desk.writer.tidy();
    }
    return sum;
  }

  static std::vector<Flow> flows(const Desk& desk) {
    std::vector<Flow> found;
    storage::for_each_series(desk.writer.store().history(), {{"ib:leaf1"}}, {Time{}, Time::max()},
                             kAllCounters, [&](storage::Series& series) {
                               if (series.port.port == "1") found = series.flows;
                             });
    return found;
  }
};

TEST_F(Aging, RollsSamplesUpAndKeepsTheirSumAndPeak) {
  Desk desk(1, {.traffic = {.every_sample = 2h, .five_minutes = 6h}});
  const std::uint64_t expected = play(desk, 24);
  std::uint64_t sum = 0;
  double peak = 0;
  std::map<Duration, int> lengths;
  Time end = kStart;
  for (const Flow& flow : flows(desk)) {
    EXPECT_EQ(flow.from, std::exchange(end, flow.to));
    sum += flow.amounts.value_or_zero(Counter::tx_bytes);
    peak = std::max(peak, flow.peak(Counter::tx_bytes));
    ++lengths[flow.length()];
  }
  EXPECT_EQ(sum, expected);
  EXPECT_EQ(peak, 1e9);
  EXPECT_GE(lengths[1min], 120);
  EXPECT_GE(lengths[5min], 24);
  EXPECT_GE(lengths[1h], 6);
  EXPECT_LT(flows(desk).size(), 400U);
}

TEST_F(Aging, RemovesWhatIsPastItsKeep) {
  Desk desk(1, {.traffic = {.every_sample = 1h, .five_minutes = 2h, .keep = 3h}});
  play(desk, 12);
  EXPECT_LE(flows(desk).front().from, desk.now - 3h);
  EXPECT_GT(flows(desk).front().from, desk.now - 7h);
}

TEST_F(Aging, StaysUnderTheCapByRollingUpBeforeItRemoves) {
  Desk desk(1, {.traffic = {.max_bytes = 3000}});
  const std::uint64_t expected = play(desk, 24);
  EXPECT_LE(storage::traffic_span(desk.writer.store().history()).bytes, 3000U);
  std::uint64_t sum = 0;
  for (const Flow& flow : flows(desk)) sum += flow.amounts.value_or_zero(Counter::tx_bytes);
  EXPECT_GT(sum, expected / 2);
  EXPECT_EQ(flows(desk).back().length(), 1min);
}

}  // namespace
}  // namespace fabscope::test
