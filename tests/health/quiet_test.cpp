#include <gtest/gtest.h>

#include "support/lab.h"

// What must reach the rules although a host's own reports say nothing new.

namespace fabscope::test {
namespace {

class QuietHost : public testing::Test {
 protected:
  void report(int times = 1) {
    while (times-- > 0) {
      lab.now += 10s;
      lab.apply(lab.report_of("gpu1"));
    }
  }
  Snapshot other(Port port) {
    return {.source = "vendor",
            .time = lab.now += 1s,
            .interval = 1h,
            .devices = {{.id = "ib:gpu1a", .kind = Kind::adapter, .ports = {std::move(port)}}}};
  }

  WatchedLab lab{1};
};

TEST_F(QuietHost, TakesInWhatASourceSaysOfAPortWhoseStateItDoesNotKnow) {
  lab.apply(other({.port = "1", .gauges = {{"effective_ber", 0}}}));
  report(4);
  ASSERT_EQ(lab.verdict("gpu1a/1"), "healthy");
  lab.apply(other({.port = "1", .gauges = {{"effective_ber", 1e-3}}}));
  report();
  EXPECT_EQ(lab.verdict("gpu1a/1"), "degraded errors");
}

TEST_F(QuietHost, NoLongerGoesByASourceThatHasFallenSilent) {
  Snapshot vendor = other({.port = "1"});
  vendor.devices[0].ports[0].counters.set(Counter::replays, {255, true});
  vendor.interval = 1min;
  lab.apply(vendor);
  report(4);
  ASSERT_EQ(lab.notes("gpu1a/1"), (Strings{"saturated", "far_end_unread"}));
  report(20);
  EXPECT_EQ(lab.notes("gpu1a/1"), Strings{"far_end_unread"});
}

TEST_F(QuietHost, IsHeardOnceItNoLongerTiesWithASweep) {
  lab.header.interval = 1h;
  const auto down = [&] {
    Snapshot own = lab.report_of("gpu1");
    own.devices[0].ports[0].state = PortState::down;
    return own;
  };
  for (int round = 0; round < 4; ++round) {
    lab.sweep(10s);
    lab.apply(down());
  }
  ASSERT_EQ(lab.verdict("gpu1a/1"), "healthy");
  lab.now += 10s;
  lab.apply(down());
  EXPECT_EQ(lab.verdict("gpu1a/1"), "failed down");
}

TEST_F(QuietHost, NamesItsAdapterAgainOnceASweepNoLongerDoes) {
  Snapshot named = other({.port = "9"});
  named.source = "a";
  named.devices[0].name = "HCA-1";
  lab.apply(named);
  report(4);
  ASSERT_EQ(lab.engine.view().devices.find("ib:gpu1a")->name, "HCA-1");
  named.time = lab.now += 1s;
  named.devices[0].id = "ib:elsewhere";
  lab.apply(named);
  report();
  EXPECT_EQ(lab.engine.view().devices.find("ib:gpu1a")->name, lab.device("gpu1a").name);
}

}  // namespace
}  // namespace fabscope::test
