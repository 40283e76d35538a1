#include "base/interned.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

namespace fabscope::test {
namespace {

TEST(Interned, IsInMemoryOnceAndComparesLikeItsText) {
  const Interned one = std::string("leaf") + "10";
  EXPECT_EQ(&one.str(), &Interned("leaf10").str());
  EXPECT_TRUE(one == "leaf10" && one < Interned("leaf2") && Interned() < one && Interned("") == Interned());
  EXPECT_TRUE(one.is_tidy());
  EXPECT_FALSE(Interned("leaf\x1b").is_tidy() || Interned("leaf ").is_tidy());
}

TEST(Interned, OutlivesThreadsThatMakeAndDropTheSameText) {
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 20000; ++i) {
          const std::string text = "a name that is too long to be inline " + std::to_string(i % 3);
          const Interned kept = text;
          wrong += kept == Interned(text) && kept.str() == text ? 0 : 1;
        }
      });
    }
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace fabscope::test
