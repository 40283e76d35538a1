#include "src/clock.h"

#include <gtest/gtest.h>

#include "support/lab.h"

namespace fabscope::test {
namespace {

TEST(SteadiedClock, TakesNoStepAndClosesOneAtThreeSecondsAMinute) {
  for (const Duration step : {Duration(-1min), Duration(1min)}) {
    SteadiedClock clock(kStart, 5s);
    const auto read = [&](Duration after, Duration error) {
      return clock.read((kStart + after + error).time_since_epoch(), 5s + after) - kStart - after;
    };
    EXPECT_EQ(read(1h, 0s), 0s);
    EXPECT_EQ(read(1h, step), 0s);
    EXPECT_EQ(read(1h + 1min, step), step / 20);
    EXPECT_EQ(read(2h, step), step);
  }
}

}  // namespace
}  // namespace fabscope::test
