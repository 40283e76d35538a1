#include <gtest/gtest.h>

#include <algorithm>

#include "health/staleness.h"
#include "support/lab.h"
#include "support/refusal.h"

namespace fabscope::test {
namespace {

bool had_event(const WatchedLab& lab, const std::string& kind) {
  const Strings kinds = lab.event_kinds();
  return std::count(kinds.begin(), kinds.end(), kind) > 0;
}

TEST(Wiring, AMovedCableIsAnEventAndItsOldLinkRetires) {
  WatchedLab lab;
  lab.sweep();
  lab.cable("gpu1a/1", "leaf1/50");
  lab.sweep();
  EXPECT_EQ(lab.engine.view().links.size(), 12U);
  EXPECT_TRUE(lab.all_healthy());
  EXPECT_TRUE(had_event(lab, "moved"));
}

TEST(Wiring, AReplacedAdapterTakesTheFailedLinkAndTheOldDeviceAway) {
  WatchedLab lab;
  lab.sweep();
  lab.power("gpu1a", false);
  lab.sweep();
  lab.add("spare", Kind::adapter, "gpu1");
  lab.cable("spare/1", "leaf1/1");
  lab.sweep();
  EXPECT_TRUE(lab.all_healthy());
  EXPECT_EQ(lab.engine.view().devices.find("ib:gpu1a"), nullptr);
  EXPECT_TRUE(had_event(lab, "replaced"));
}

// Field case 12.
TEST(Wiring, ARenamedDeviceKeepsItsLinkAndItsVerdict) {
  WatchedLab lab;
  lab.sweep();
  lab.bounce("leaf1/1", 3);
  lab.sweep();
  lab.device("gpu1a").name = "node17 mlx5_0";
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "flapping flaps");
  EXPECT_EQ(lab.incidents(), Strings{"open link"});
  EXPECT_TRUE(had_event(lab, "renamed"));
}

TEST(Wiring, AFarEndThatDoesNotAnswerOnceIsNoNewLink) {
  WatchedLab lab;
  lab.sweep();
  lab.now += 30s;
  Snapshot snapshot = lab.snapshot();
  std::erase_if(snapshot.devices, [](const Device& device) { return device.name == "gpu1a"; });
  for (Device& device : snapshot.devices) {
    for (Port& port : device.ports) {
      if (port.remote == port_ref("gpu1a/1")) port.remote.reset();
    }
  }
  lab.apply(snapshot);
  EXPECT_EQ(lab.engine.view().links.size(), 12U);
  EXPECT_EQ(lab.verdict("gpu1a/1"), "healthy");
  EXPECT_EQ(lab.notes("gpu1a/1"), Strings{"far_end_unread"});
}

TEST(Sources, LosingTheWholeSweepOrOurOwnPortIsOneIncidentAndFailsNoLink) {
  const Device own{
      .id = "ib:gpu1a", .kind = Kind::adapter, .ports = {{.port = "1", .state = PortState::down}}};
  for (const auto& devices : {std::vector<Device>{}, std::vector{own}}) {
    WatchedLab lab;
    lab.sweep();
    for (int i = 0; i < 3; ++i) {
      lab.apply({.source = "lab", .time = lab.now += 30s, .devices = devices});
      EXPECT_EQ(lab.links_with(Status::unknown), 12U);
      EXPECT_EQ(lab.incidents(), Strings{"open monitor_blind lab"});
      lab.sweep();
      EXPECT_TRUE(lab.all_healthy());
    }
  }
}

TEST(Sources, OnlyOneThatGivesItsIntervalGoesStaleAfterThreeMissedReports) {
  WatchedLab lab;
  lab.sweep();
  EXPECT_EQ(verdict_of(link_at(aged(lab.engine.view(), lab.now + 1000h), "leaf1/1")), "healthy");
  lab.header.interval = 30s;
  lab.sweep();
  EXPECT_EQ(verdict_of(link_at(aged(lab.engine.view(), lab.now + 89s), "leaf1/1")), "healthy");
  EXPECT_EQ(verdict_of(link_at(aged(lab.engine.view(), lab.now + 91s), "leaf1/1")), "unknown stale");
}

TEST(Sources, OfTwoTheFresherWinsAndTheLinkIsStaleOnlyWhenBothAre) {
  WatchedLab lab;
  lab.header = {.source = "one", .interval = 30s};
  lab.sweep();
  lab.header = {.source = "two", .interval = 300s};
  lab.set_state("leaf1/101", PortState::down);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/101"), "failed down");
  EXPECT_EQ(verdict_of(link_at(aged(lab.engine.view(), lab.now + 5min), "leaf1/1")), "healthy");
  EXPECT_EQ(verdict_of(link_at(aged(lab.engine.view(), lab.now + 16min), "leaf1/1")), "unknown stale");
}

TEST(Sources, WiringWithoutStateIsNotMonitoredAndNoIncident) {
  WatchedLab lab;
  lab.apply({.source = "xml",
             .time = kStart,
             .devices = {{.id = "ib:x", .ports = {{.port = "1", .remote = port_ref("y/1")}}}}});
  EXPECT_EQ(lab.verdict("x/1"), "unknown not_monitored");
  EXPECT_EQ(lab.incidents(), Strings{});
}

TEST(Sources, APortThatTimedOutIsUnseenAndNotJustUnmonitored) {
  WatchedLab lab;
  lab.apply({.source = "lab",
             .time = kStart,
             .failures = {{"timeout", "no answer", "ib:x", "1"}},
             .devices = {{.id = "ib:x", .ports = {{.port = "1", .remote = port_ref("y/1")}}}}});
  EXPECT_EQ(lab.verdict("x/1"), "unknown unseen");
}

TEST(Sources, ARepeatChangesNothingAndAnOlderSnapshotIsRefused) {
  WatchedLab lab;
  lab.sweep();
  EXPECT_FALSE(lab.engine.apply(lab.snapshot()).has_value());
  lab.now -= 1ms;
  EXPECT_NE(refusal([&] { lab.engine.apply(lab.snapshot()); }).find("older than"), std::string::npos);
}

TEST(Sources, AQuietSweepChangesNothingThatIsStored) {
  WatchedLab lab;
  lab.sweep();
  lab.count("leaf1/1", Counter::tx_bytes, 1'000'000'000);
  lab.now += 30s;
  const Changes changes = lab.engine.apply(lab.snapshot()).value();
  EXPECT_EQ(changes.links.size() + changes.devices.size() + changes.link_memory.size() +
                changes.rises.size() + changes.events.size(),
            0U);
}

}  // namespace
}  // namespace fabscope::test
