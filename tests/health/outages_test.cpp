#include <fmt/core.h>
#include <gmock/gmock.h>

#include "health/staleness.h"
#include "support/lab.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;

class Outages : public testing::Test {
 protected:
  void SetUp() override { lab.sweep(); }

  void power_hosts(int first, int last, bool on) {
    for (int i = first; i <= last; ++i) lab.power(fmt::format("gpu{}", i), on);
  }

  // One host on each of two more leaves keeps the spines in sight.
  void add_pod() {
    for (const int leaf : {3, 4}) {
      lab.add(fmt::format("leaf{}", leaf), Kind::network_switch);
      for (const int spine : {1, 2})
        lab.cable(fmt::format("leaf{}/10{}", leaf, spine), fmt::format("spine{}/{}", spine, leaf));
      lab.add(fmt::format("cpu{}a", leaf), Kind::adapter, fmt::format("cpu{}", leaf));
      lab.cable(fmt::format("cpu{}a/1", leaf), fmt::format("leaf{}/1", leaf));
    }
    lab.sweep();
  }

  Incident only(const View& view) const {
    std::vector<Incident> all;
    view.incidents.for_each([&](const Incident& incident) { all.push_back(incident); });
    EXPECT_EQ(all.size(), 1U) << testing::PrintToString(lab.incidents());
    return all.empty() ? Incident{} : all.front();
  }
  Incident only() const { return only(lab.engine.view()); }

  void swap_cables(const std::string& a, const std::string& b) {
    const auto far_of = [&](const std::string& port) {
      const PortRef far = *lab.port(port).remote;
      return fmt::format("{}/{}", far.device.str().substr(3), far.port);
    };
    const std::string first = far_of(a);
    lab.cable(a, far_of(b));
    lab.cable(b, first);
  }

  WatchedLab lab{12};
};

TEST_F(Outages, TenHostsAreOneIncidentThatFollowsTheirReturn) {
  power_hosts(1, 10, false);
  lab.sweep();
  const Incident first = only();
  EXPECT_EQ(first.kind, IncidentKind::outage);
  EXPECT_THAT(first.summary, HasSubstr("10 hosts (gpu1, gpu2, gpu3,"));
  power_hosts(1, 9, true);
  lab.wait(30min);
  EXPECT_EQ(only().summary, "9 of 10 that went down together are back; not yet: 1 host (gpu10)");
  power_hosts(10, 10, true);
  lab.sweep();
  EXPECT_EQ(only().id, first.id);
  EXPECT_EQ(only().state, IncidentState::recovering);
}

TEST_F(Outages, HostsWithOneCableEachAreOneToo) {
  for (int i = 1; i <= 5; ++i) {
    lab.add(fmt::format("cpu{}a", i), Kind::adapter, fmt::format("cpu{}", i));
    lab.cable(fmt::format("cpu{}a/1", i), fmt::format("leaf{}/{}", i % 2 + 1, 20 + i));
  }
  lab.sweep();
  for (int i = 1; i <= 5; ++i) lab.power(fmt::format("cpu{}", i), false);
  lab.wait(20min);
  EXPECT_THAT(only().summary, HasSubstr("5 hosts (cpu1, cpu2, cpu3, cpu4, cpu5) went down together"));
}

TEST_F(Outages, LeavesThatReturnBeforeTheirHostsAreStillOne) {
  add_pod();
  power_hosts(1, 12, false);
  for (const char* leaf : {"leaf1", "leaf2"}) lab.power(leaf, false);
  lab.wait(10min);
  const Incident first = only();
  EXPECT_THAT(first.summary, HasSubstr("2 switches (leaf1, leaf2) went down together"));
  for (const char* leaf : {"leaf1", "leaf2"}) lab.power(leaf, true);
  lab.wait(40min);
  EXPECT_THAT(only().summary, HasSubstr("2 of 14 that went down together are back; not yet: 12 hosts"));
  power_hosts(1, 12, true);
  lab.sweep();
  EXPECT_EQ(only().id, first.id);
  EXPECT_EQ(only().state, IncidentState::recovering);
}

TEST_F(Outages, UnrelatedFaultsStayApart) {
  power_hosts(1, 5, false);
  lab.set_state("leaf1/101", PortState::down);
  lab.wait(10min);
  power_hosts(12, 12, false);
  lab.sweep();
  EXPECT_EQ(lab.incidents(), (Strings{"open host_down gpu12", "open link", "open outage gpu1"}));
}

TEST_F(Outages, ACableThatDoesNotComeBackIsAFaultOfItsOwn) {
  power_hosts(1, 5, false);
  lab.wait(10min);
  power_hosts(1, 5, true);
  lab.set_state("leaf1/3", PortState::down);
  lab.wait(8min);
  EXPECT_EQ(lab.incidents(), (Strings{"open link", "recovering outage gpu1"}));
}

TEST_F(Outages, ASecondDeadSwitchIsNamed) {
  add_pod();
  lab.power("leaf1", false);
  lab.sweep();
  const std::string id = only().id;
  lab.power("spine1", false);
  lab.sweep();
  EXPECT_EQ(only().id, id);
  EXPECT_THAT(only().summary, HasSubstr("2 switches (leaf1, spine1) went down together"));
}

TEST(SilentAgents, AreOneOutage) {
  WatchedLab lab(10);
  for (int i = 1; i <= 10; ++i) {
    Snapshot report = lab.report_of(fmt::format("gpu{}", i));
    report.interval = 30s;
    lab.apply(std::move(report));
  }
  const View view = aged(lab.engine.view(), lab.now + 5min);
  ASSERT_EQ(view.incidents.size(), 1U);
  view.incidents.for_each([](const Incident& incident) { EXPECT_EQ(incident.members.size(), 10U); });
}

TEST_F(Outages, CablesSwappedOnARunningHostAreOneIncidentUntilTheyAreBack) {
  swap_cables("gpu1a/1", "gpu1b/1");
  lab.wait(3h);
  EXPECT_EQ(only().kind, IncidentKind::moved);
  EXPECT_THAT(only().summary, HasSubstr("gpu1a/1 was moved from leaf1/1 to leaf2/1"));
  swap_cables("gpu1a/1", "gpu1b/1");
  lab.sweep();
  EXPECT_EQ(only().state, IncidentState::recovering);
}

TEST_F(Outages, AMoveCanBeAccepted) {
  swap_cables("gpu1a/1", "gpu1b/1");
  lab.sweep();
  for (const char* port : {"gpu1a/1", "gpu1b/1"}) lab.engine.accept(std::string(lab.link(port).id));
  EXPECT_EQ(only().state, IncidentState::recovering);
  EXPECT_EQ(lab.notes("gpu1a/1"), Strings{});
}

TEST_F(Outages, AHostThatIsRecabledWhileItIsDownHasNotMoved) {
  power_hosts(1, 1, false);
  lab.wait(20min);
  power_hosts(1, 1, true);
  swap_cables("gpu1a/1", "gpu1b/1");
  lab.sweep();
  EXPECT_THAT(lab.incidents(), testing::Each(testing::Not(HasSubstr("moved"))));
}

TEST_F(Outages, AFlappingHostCableSaysToDrainTheHost) {
  lab.bounce("leaf1/1", 3);
  lab.sweep();
  EXPECT_EQ(only().action, "Drain gpu1, then reseat the cable at both ends.");
}

TEST_F(Outages, ASwitchThatFailsOverAMinuteIsOneIncidentFromTheStart) {
  lab.header.interval = 30s;
  lab.sweep();
  for (int port = 1; port <= 4; ++port) {
    lab.set_rate(fmt::format("leaf1/{}", port), {1, 50});
    if (port % 2 == 0) lab.sweep();
  }
  EXPECT_EQ(only().kind, IncidentKind::switch_);
  EXPECT_EQ(only().merged, Strings{});
}

TEST_F(Outages, TooFewForThatAreApartTwoSamplesLater) {
  lab.header.interval = 30s;
  lab.sweep();
  for (const char* port : {"leaf1/1", "leaf1/2"}) lab.set_rate(port, {1, 50});
  for (int i = 0; i < 3; ++i) lab.sweep();
  EXPECT_EQ(lab.incidents(), Strings(2, "open link"));
}

TEST_F(Outages, AHostThatLosesItsLastCableIsTakenForDown) {
  lab.set_state("leaf1/3", PortState::down);
  lab.wait(20min);
  lab.set_state("leaf2/3", PortState::down);
  lab.sweep();
  EXPECT_EQ(lab.incidents(), (Strings{"open host_down gpu3", "open link"}));
}

TEST_F(Outages, HostsThatReportTheirOwnDeadCablesAwaitTheSweep) {
  add_pod();
  lab.header.interval = 30s;
  lab.sweep();
  lab.power("leaf1", false);
  lab.power("leaf2", false);
  for (const std::string host : {"gpu1", "gpu2", "gpu3", "gpu4"}) {
    lab.now += 1s;
    for (const char* port : {"a/1", "b/1"}) lab.set_state(host + port, PortState::down);
    lab.apply(lab.report_of(host));
  }
  EXPECT_EQ(lab.incidents(), Strings{"open host gpu1"});
  lab.sweep(20s);
  EXPECT_EQ(only().kind, IncidentKind::outage);
}

TEST_F(Outages, ASwitchThatDiesLaterIsAnIncidentOfItsOwn) {
  power_hosts(1, 3, false);
  lab.wait(30min);
  lab.power("leaf1", false);
  lab.wait(2min);
  EXPECT_EQ(lab.incidents(), (Strings{"open outage gpu1", "open switch_down ib:leaf1"}));
}

TEST_F(Outages, AnOldPartOfADumpDoesNotKeepADeadSwitchInSight) {
  Snapshot part = lab.snapshot();
  part.source = "lab-partial";
  part.complete = false;
  std::erase_if(part.devices, [](const Device& device) { return device.name != "leaf1"; });
  lab.apply(part);
  lab.sweep();
  lab.power("leaf1", false);
  lab.sweep();
  EXPECT_EQ(lab.incidents(), Strings{"open switch_down ib:leaf1"});
}

TEST_F(Outages, AMoveCanBeAcceptedWhileItsSourceIsSilent) {
  lab.header.interval = 30s;
  lab.cable("gpu1a/1", "leaf2/50");
  lab.sweep();
  const std::string id = lab.link("gpu1a/1").id;
  lab.now += 10min;
  lab.apply(lab.report_of("gpu2"));
  lab.engine.accept(id);
  EXPECT_THAT(lab.incidents(), testing::Not(testing::Contains(testing::StartsWith("open moved"))));
  EXPECT_FALSE(lab.link("gpu1a/1").has_note(Reason::moved));
}

}  // namespace
}  // namespace fabscope::test
