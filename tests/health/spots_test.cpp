#include <gtest/gtest.h>

#include "graph/builder.h"
#include "support/lab.h"
#include "support/refusal.h"

namespace fabscope::test {
namespace {

class Partial : public testing::Test {
 protected:
  Partial() { lab.sweep(); }

  // Of these switches, a second later.
  Snapshot partial(const Strings& switches) {
    lab.now += 1s;
    Snapshot snapshot = lab.snapshot();
    snapshot.partial = true;
    std::erase_if(snapshot.devices,
                  [&](const Device& device) { return std::ranges::count(switches, device.name.str()) == 0; });
    return snapshot;
  }
  void trap(const Strings& switches) { lab.apply(partial(switches)); }

  WatchedLab lab;
};

TEST_F(Partial, ItChangesOnlyItsLinksAndNoSourcesTime) {
  const Time swept = lab.now;
  lab.set_state("leaf1/101", PortState::down);
  lab.set_state("leaf2/102", PortState::down);
  trap({"leaf1"});
  EXPECT_EQ(lab.verdict("leaf1/101"), "failed down");
  EXPECT_EQ(lab.links_with(Status::healthy), lab.engine.view().links.size() - 1);
  EXPECT_EQ(lab.incidents(), Strings{"open link"});
  EXPECT_EQ(lab.engine.view().sources.find("lab")->time, swept);
  EXPECT_FALSE(lab.engine.apply(partial({"leaf1"})));
}

TEST_F(Partial, ASweepThatBeganBeforeItDoesNotTakeItBackAndTheNextOneDoes) {
  lab.now += 30s;
  const Snapshot begun = lab.snapshot();
  lab.set_state("leaf1/101", PortState::down);
  trap({"leaf1"});
  lab.apply(begun);
  EXPECT_EQ(lab.verdict("leaf1/101"), "failed down");
  lab.set_state("leaf1/101", PortState::up);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/101"), "healthy");
}

TEST_F(Partial, ASwitchsSecondCableWaitsForCompanyOnlyIfItWentWithTheFirst) {
  lab.now += 30s;
  Snapshot of_a_series = lab.snapshot();
  of_a_series.interval = 30s;
  lab.apply(of_a_series);
  const auto pull = [&](const char* name, const char* port, Duration after) {
    lab.now += after;
    lab.set_state(std::string(name) + port, PortState::down);
    trap({name});
  };
  pull("leaf1", "/101", 0s);
  pull("leaf1", "/102", 10s);
  EXPECT_EQ(lab.incidents().size(), 2);
  pull("leaf2", "/1", 10s);
  pull("leaf2", "/2", 0s);
  EXPECT_EQ(lab.incidents().size(), 3);
}

TEST_F(Partial, ADownThatATrapAndACounterBothSawCountsOnce) {
  for (int downs = 1; downs <= 3; ++downs) {
    for (const PortState state : {PortState::down, PortState::up}) {
      lab.set_state("leaf1/101", state);
      trap({"leaf1"});
    }
    lab.sweep();
    EXPECT_EQ(lab.verdict("leaf1/101"), downs < 3 ? "healthy" : "flapping flaps");
  }
}

TEST_F(Partial, AHostThatRebootsIsOneIncidentAndNoFlap) {
  for (int boots = 0; boots < 2; ++boots) {
    lab.power("gpu2", false);
    trap({"leaf1"});
    trap({"leaf2"});
    EXPECT_EQ(lab.incidents(), Strings{"open host_down gpu2"});
    lab.sweep();
    lab.power("gpu2", true);
    trap({"leaf1", "leaf2"});
    EXPECT_EQ(lab.incidents(), Strings{"recovering host_down gpu2"});
    lab.wait(6min);
    EXPECT_TRUE(lab.all_healthy());
  }
  EXPECT_EQ(std::ranges::count(lab.events, EventKind::reboot, &Event::kind), 2);
}

TEST_F(Partial, OneThatIsLateOrOfAnUnknownSourceChangesNothing) {
  lab.set_state("leaf1/101", PortState::down);
  Snapshot late = partial({"leaf1"});
  lab.set_state("leaf1/101", PortState::up);
  lab.sweep();
  EXPECT_FALSE(lab.engine.apply(late));
  late.source = "other";
  EXPECT_EQ(refusal([&] { lab.engine.apply(late); }),
            "a partial snapshot needs a whole one before it, and source 'other' has none");
  EXPECT_TRUE(lab.all_healthy());
}

}  // namespace
}  // namespace fabscope::test
