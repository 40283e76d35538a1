#include <gtest/gtest.h>

#include "support/lab.h"

namespace fabscope::test {
namespace {

void sampled_flap(WatchedLab& lab, const std::string& port) {
  lab.set_state(port, PortState::down);
  lab.bounce(port);
  lab.sweep();
  lab.set_state(port, PortState::up);
  lab.sweep();
}

// Field cases 2 and 3.
TEST(Downs, APortThatWasNeverUpIsUnused) {
  WatchedLab lab;
  lab.port("gpu1a/2").state = PortState::disabled;
  lab.port("leaf1/50").state = PortState::down;
  lab.wait(2min);
  EXPECT_EQ(lab.engine.view().links.size(), 12U);
  EXPECT_TRUE(lab.all_healthy());
  EXPECT_EQ(lab.event_kinds(), Strings{"source"});
}

// Field case 7.
TEST(Downs, APulledCableFailsAndItsIncidentLingersAfterTheRepair) {
  WatchedLab lab;
  lab.sweep();
  const std::string id = lab.link("leaf1/101").id;
  lab.set_state("leaf1/101", PortState::down);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/101"), "failed down");
  EXPECT_EQ(lab.link("leaf1/101").since, lab.now);
  EXPECT_EQ(lab.link("leaf1/101").rate.gbps(), std::nullopt);
  EXPECT_EQ(lab.incidents(), Strings{"open link"});

  lab.set_state("leaf1/101", PortState::up);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/101"), "healthy");
  EXPECT_EQ(lab.link("leaf1/101").id, id);
  lab.wait(9min);
  EXPECT_EQ(lab.incidents(), Strings{"recovering link"});
  lab.wait(1min);
  EXPECT_EQ(lab.incidents(), Strings{});
}

TEST(Downs, OneOfAHostsCablesIsALinkIncident) {
  WatchedLab lab;
  lab.sweep();
  lab.set_state("leaf1/1", PortState::down);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "failed down");
  EXPECT_EQ(lab.incidents(), Strings{"open link"});
}

TEST(Downs, ADisabledPortIsNoIncidentAndNoFlap) {
  WatchedLab lab;
  lab.sweep();
  for (int i = 0; i < 3; ++i) {
    lab.set_state("leaf1/101", PortState::down);
    lab.port("leaf1/101").state = PortState::disabled;
    lab.bounce("leaf1/101");
    lab.sweep();
    EXPECT_EQ(lab.verdict("leaf1/101"), "disabled disabled");
    lab.set_state("leaf1/101", PortState::up);
    lab.sweep();
  }
  EXPECT_TRUE(lab.all_healthy());
  EXPECT_EQ(lab.incidents(), Strings{});
}

TEST(Downs, AreCountedOnceThoughBothEndsAndTheSweepSeeThem) {
  WatchedLab lab;
  lab.sweep();
  sampled_flap(lab, "leaf1/101");
  lab.bounce("leaf1/101");
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/101"), "healthy");
  sampled_flap(lab, "leaf1/101");
  EXPECT_EQ(lab.verdict("leaf1/101"), "flapping flaps");
}

TEST(Downs, ThreeSpreadOverMoreThanAnHourAreNoFlap) {
  WatchedLab lab;
  lab.sweep();
  for (int i = 0; i < 5; ++i) {
    lab.bounce("leaf1/101");
    lab.sweep();
    EXPECT_EQ(lab.verdict("leaf1/101"), "healthy");
    lab.wait(31min);
  }
}

// Field case 6.
TEST(Downs, FlappingEndsAnHourAfterTheLastDownAndNotBefore) {
  WatchedLab lab;
  lab.sweep();
  lab.bounce("leaf1/101", 3);
  lab.sweep();
  for (int i = 0; i < 3; ++i) {
    lab.wait(50min);
    lab.bounce("leaf1/101");
    lab.sweep();
  }
  lab.wait(59min);
  EXPECT_EQ(lab.verdict("leaf1/101"), "flapping flaps");
  lab.wait(1min);
  EXPECT_EQ(lab.verdict("leaf1/101"), "healthy");
}

TEST(Downs, AFlappingLinkThatStaysDownHasFailed) {
  WatchedLab lab;
  lab.sweep();
  lab.bounce("leaf1/101", 3);
  lab.sweep();
  lab.set_state("leaf1/101", PortState::down);
  lab.sweep();
  lab.wait(5min);
  EXPECT_EQ(lab.verdict("leaf1/101"), "flapping flaps");
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/101"), "failed down");
}

TEST(Downs, ALinkAbsentFromAWholeDumpIsMissingButNotFromAnIncompleteOne) {
  for (const auto& [complete, verdict] :
       {std::pair(true, "failed missing"), std::pair(false, "unknown unseen")}) {
    WatchedLab lab;
    lab.header.lists_down_ports = false;
    lab.sweep();
    lab.set_state("leaf1/101", PortState::down);
    lab.header.complete = complete;
    lab.sweep();
    EXPECT_EQ(lab.verdict("leaf1/101"), verdict);
  }
}

TEST(Downs, AnExpectedPortFailsAtFirstSight) {
  WatchedLab lab;
  lab.apply(
      {.source = "plan",
       .time = kStart,
       .devices = {{.id = "ib:x", .ports = {{.port = "1", .state = PortState::down, .expected = true}}}}});
  EXPECT_EQ(lab.verdict("x/1"), "failed down");
}

TEST(Downs, InitForAMinuteBlamesTheSubnetManagerOnce) {
  WatchedLab lab;
  lab.set_state("leaf1/1", PortState::init);
  lab.set_state("leaf1/2", PortState::init);
  lab.sweep();
  lab.sweep(59s);
  EXPECT_EQ(lab.verdict("leaf1/1"), "unknown initializing");
  EXPECT_EQ(lab.incidents(), Strings{});
  lab.sweep(1s);
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded inactive");
  EXPECT_EQ(lab.incidents(), Strings{"open subnet_manager lab"});
}

TEST(Downs, TheDriversOwnVerdictCounts) {
  WatchedLab lab;
  lab.port("leaf1/1").driver_status = DriverStatus::flapping;
  lab.port("leaf1/2").driver_status = DriverStatus::failed;
  lab.port("leaf1/3").driver_status = DriverStatus::degraded;
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "flapping flaps");
  EXPECT_EQ(lab.verdict("leaf1/2"), "failed driver");
  EXPECT_EQ(lab.verdict("leaf1/3"), "degraded driver");
}

}  // namespace
}  // namespace fabscope::test
