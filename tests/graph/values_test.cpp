#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "base/shared_map.h"
#include "base/text.h"
#include "base/time.h"
#include "graph/counter_change.h"
#include "graph/counters.h"
#include "support/lab.h"
#include "support/refusal.h"

namespace fabscope::test {
namespace {

std::uint64_t rise(Count before, Count after) {
  return classify(Counter::xmit_discards, before, after, {.elapsed = 30s}).amount.value_or(Count{}).value;
}

// A model port counts up, pins at its ceiling, and is cleared now and then. A small fall passes for a
// misreading.
TEST(Counters, RisesNeverExceedWhatHappenedAndAreExactUntilAClearOrThePin) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937_64 random(seed);
    const std::uint64_t ceiling = ~std::uint64_t{0} >> std::array{60, 56, 48, 40}[random() % 4];
    Count before{random() % ceiling};
    for (int step = 0; step < 50; ++step) {
      const bool cleared = random() % 8 == 0;
      const std::uint64_t start = cleared ? 0 : before.value;
      const std::uint64_t happened = random() % (ceiling / 4);
      const std::uint64_t value = start + std::min(happened, ceiling - start);
      const Count after{value, value == ceiling};
      ASSERT_LE(rise(before, after), happened) << "seed " << seed;
      if (!after.saturated && (!cleared || value < before.value - before.value / 10)) {
        ASSERT_EQ(rise(before, after), happened) << "seed " << seed;
      }
      before = after;
    }
  }
}

TEST(Counters, SwitchingBetweenAPinnedCounterAndAWideOneIsNoRise) {
  EXPECT_EQ(rise({65535, true}, {900000}), 0U);
  EXPECT_EQ(rise({900000}, {65535, true}), 0U);
}

TEST(Counters, HoldWhatAMapWouldAndNothingForWhatWasNotRead) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    Counters counters;
    std::map<Counter, Count> model;
    for (int step = 0; step < 20; ++step) {
      const auto counter = static_cast<Counter>(random() % names(Counter{}).size());
      counters.set(counter, model[counter] = {random(), random() % 2 == 0});
    }
    for (std::size_t i = 0; i < names(Counter{}).size(); ++i) {
      const auto counter = static_cast<Counter>(i);
      ASSERT_EQ(counters.get(counter),
                model.contains(counter) ? std::optional(model[counter]) : std::nullopt);
    }
  }
}

TEST(SharedMap, BehavesAsAMapAndLeavesItsCopiesAlone) {
  struct Item {
    std::string id;
    int value;
  };
  using Model = std::map<std::string, int>;
  std::mt19937 random(1);
  std::vector<std::pair<SharedMap<Item>, Model>> versions(1);
  for (int step = 0; step < 1000; ++step) {
    auto [map, model] = versions.back();
    const std::string id = std::to_string(random() % 100);
    if (random() % 3 == 0) {
      map.erase(id);
      model.erase(id);
    } else if (random() % 5 == 0) {
      std::vector<std::shared_ptr<const Item>> batch;
      for (auto i = random() % 50; i < 100; i += random() % 20 + 1) {
        batch.push_back(std::make_shared<Item>(Item{std::to_string(i), model[std::to_string(i)] = step}));
      }
      map.put_all(batch);
    } else {
      map.put({id, model[id] = step});
    }
    versions.emplace_back(map, model);
  }
  for (const auto& [map, model] : versions) {
    std::vector<Model::value_type> listed;
    map.for_each([&](const Item& item) { listed.emplace_back(item.id, item.value); });
    ASSERT_TRUE(std::equal(listed.begin(), listed.end(), model.begin(), model.end()));
    ASSERT_EQ(map.size(), model.size());
    ASSERT_EQ(map.find("7") != nullptr, model.contains("7"));
  }
}

TEST(Times, AreReadAsPeopleTypeThem) {
  for (const char* text :
       {"2025-03-01T08:00:00Z", "2025-03-01t08:00:00z", "2025-03-01 09:00+01:00", "2h", "2h ago", "1h60m",
        " 120 min ", "2 hours ago", "2025-03-01 08:00:00 UTC", "08:00 UTC", "today 09:00 +0100"}) {
    EXPECT_EQ(parse_when(text, kStart).time, kStart - 2h) << text;
  }
  EXPECT_EQ(format_time(parse_when("2025-03-01T08:00:00.250Z", kStart).time), "2025-03-01T08:00:00.250Z");
}

TEST(Times, ThatAreAmbiguousOrImpossibleAreRefused) {
  for (const char* text : {"", "2025", "03/01/2025", "2025-02-30", "-2h", "25:00", "2025-03-01 09:00 IST"}) {
    EXPECT_NE(refusal([&] { parse_when(text, kStart); }).find("is not a time"), std::string::npos) << text;
  }
}

TEST(Text, LosesControlCharactersAndBadBytesAndKeepsTheRest) {
  EXPECT_EQ(printable("nœud 1"), "nœud 1");
  EXPECT_EQ(printable("a\x1b[2J\xff\n"), "a\uFFFD[2J\uFFFD\uFFFD");
}

}  // namespace
}  // namespace fabscope::test
