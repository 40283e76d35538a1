#include <gtest/gtest.h>

#include <utility>

#include "support/lab.h"

namespace fabscope::test {
namespace {

TEST(Reboots, ADeadHostIsOneIncident) {
  WatchedLab lab;
  lab.sweep();
  lab.power("gpu1", false);
  lab.sweep();
  EXPECT_EQ(lab.links_with(Status::failed), 2U);
  EXPECT_EQ(lab.incidents(), Strings{"open host_down gpu1"});
}

TEST(Reboots, AShutdownAcrossTwoSweepsIsStillOneIncident) {
  WatchedLab lab;
  lab.sweep();
  lab.power("gpu1a", false);
  lab.sweep();
  lab.power("gpu1b", false);
  lab.sweep();
  EXPECT_EQ(lab.incidents(), Strings{"open host_down gpu1"});
}

TEST(Reboots, ADeadSwitchFailsTheLinksThatOthersSeeAndLeavesTheRestUnknown) {
  WatchedLab lab;
  lab.sweep();
  lab.power("leaf1", false);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/101"), "failed down");
  EXPECT_EQ(lab.verdict("leaf1/1"), "unknown unseen");
  EXPECT_EQ(lab.incidents(), Strings{"open switch_down ib:leaf1"});
  lab.engine.view().incidents.for_each([](const Incident& incident) {
    EXPECT_EQ(incident.links.size(), 6U);
    EXPECT_EQ(incident.hosts, (Strings{"gpu1", "gpu2", "gpu3", "gpu4"}));
  });
  lab.power("leaf1", true);
  lab.sweep();
  EXPECT_TRUE(lab.all_healthy());
  EXPECT_EQ(lab.incidents(), Strings{"recovering switch_down ib:leaf1"});
}

TEST(Reboots, ExcuseErrorsALowRateAndInitForFiveMinutes) {
  WatchedLab lab;
  lab.sweep();
  lab.power("gpu1", false);
  lab.sweep();
  lab.power("gpu1", true);
  lab.set_rate("leaf1/1", kEdr);
  lab.set_state("leaf2/1", PortState::init);
  lab.count("leaf1/1", Counter::symbol_errors, 900);
  lab.sweep();
  lab.wait(4min);
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
  EXPECT_EQ(lab.verdict("leaf2/1"), "unknown initializing");
  lab.wait(1min);
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded speed");
  EXPECT_EQ(lab.verdict("leaf2/1"), "degraded inactive");
}

TEST(Reboots, ALinkThatDoesNotComeBackBecomesAnIncidentOfItsOwn) {
  WatchedLab lab;
  lab.sweep();
  lab.power("gpu1", false);
  lab.sweep();
  lab.power("gpu1a", true);
  lab.wait(20min);
  EXPECT_EQ(lab.verdict("leaf2/1"), "failed down");
  EXPECT_EQ(lab.incidents(), Strings{"open link"});
}

TEST(Reboots, ThreeInAnHourAreAnIncidentAndNoFlap) {
  for (const bool seen_away : {true, false}) {
    WatchedLab lab;
    lab.sweep();
    for (int i = 0; i < 3; ++i) {
      lab.count("gpu1a/1", Counter::tx_bytes, 5000);
      lab.wait(15min);
      lab.power("gpu1", false);
      if (seen_away) lab.sweep();
      lab.power("gpu1", true);
      lab.sweep();
    }
    EXPECT_TRUE(lab.all_healthy());
    EXPECT_EQ(lab.incidents().at(0), "open rebooting gpu1");
  }
}

TEST(Reboots, AHostWithOneLinkIsKnownByItsDataCountersStartingAgain) {
  WatchedLab lab;
  lab.add("login", Kind::adapter, "login");
  lab.cable("login/1", "leaf1/50");
  lab.sweep();
  lab.power("login", false);
  lab.power("login", true);
  lab.count("leaf1/50", Counter::link_downs, 2);  // firmware, then the driver
  lab.sweep();
  EXPECT_EQ(lab.verdict("login/1"), "healthy");
  EXPECT_EQ(lab.notes("login/1"), Strings{"rebooted"});
}

TEST(Reboots, ANewBootIdExplainsTheDowns) {
  WatchedLab lab(1);
  lab.header.boot_id = "first";
  lab.sweep();
  lab.header.boot_id = "second";
  lab.bounce("leaf1/1", 3);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
}

TEST(Reboots, AreNotInferredFromASwitchsOnlyUplinkFlapping) {
  WatchedLab lab;
  lab.add("edge", Kind::network_switch);
  lab.add("store", Kind::adapter, "store");
  lab.cable("edge/1", "spine1/50");
  lab.cable("edge/2", "store/1");
  lab.sweep();
  for (int i = 0; i < 3; ++i) {
    lab.set_state("edge/1", PortState::down);
    lab.now += 30s;
    Snapshot cut_off = lab.snapshot();
    std::erase_if(cut_off.devices, [](const Device& d) { return d.name == "edge" || d.name == "store"; });
    lab.apply(cut_off);
    lab.set_state("edge/1", PortState::up);
    lab.sweep();
  }
  EXPECT_EQ(lab.verdict("edge/1"), "flapping flaps");
}

TEST(Reboots, DoNotExcuseMoreDownsThanABootMakes) {
  WatchedLab lab;
  lab.sweep();
  lab.bounce("leaf1/1", 50);
  lab.bounce("leaf2/1", 1);
  lab.sweep(50min);
  EXPECT_EQ(lab.verdict("leaf1/1"), "flapping flaps");
}

TEST(Reboots, GiveNoGraceAfterAGapOfDays) {
  WatchedLab lab;
  lab.sweep();
  lab.power("gpu1", false);
  lab.sweep(24h);
  lab.power("gpu1", true);
  lab.set_rate("leaf1/1", {1, 50});
  lab.sweep(72h);
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded width");
}

TEST(Reboots, AreKnownThoughASweepMeetsThePortInInitWithItsCountersUnread) {
  WatchedLab lab;
  lab.add("login", Kind::adapter, "login");
  lab.cable("login/1", "leaf1/50");
  for (int boot = 0; boot < 3; ++boot) {
    lab.count("login/1", Counter::tx_bytes, 5000);
    lab.wait(10min);
    lab.power("login", false);
    lab.sweep();
    lab.power("login", true);
    lab.set_state("login/1", PortState::init);
    const Counters restarted = std::exchange(lab.port("login/1").counters, {});
    lab.count("leaf1/50", Counter::symbol_errors, 200);
    lab.sweep();
    lab.set_state("login/1", PortState::up);
    lab.port("login/1").counters = restarted;
    lab.sweep();
    EXPECT_EQ(lab.verdict("login/1"), "healthy") << boot;
  }
}

TEST(Reboots, LinksThatRetrainDuringOneBootAreOneReboot) {
  WatchedLab lab;
  lab.sweep();
  for (const PortState state :
       {PortState::down, PortState::init, PortState::down, PortState::init, PortState::down, PortState::up}) {
    lab.set_state("leaf1/1", state);
    lab.set_state("leaf2/1", state);
    lab.sweep();
  }
  EXPECT_EQ(lab.incidents(), Strings{"recovering host_down gpu1"});
}

TEST(Reboots, DoNotHideACableThatFlapsLater) {
  WatchedLab lab;
  lab.sweep();
  lab.power("gpu1", false);
  lab.sweep();
  lab.power("gpu1", true);
  lab.wait(6min);
  lab.bounce("leaf1/1", 3);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "flapping flaps");
}

}  // namespace
}  // namespace fabscope::test
