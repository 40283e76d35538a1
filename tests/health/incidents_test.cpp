#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/lab.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

class Incidents : public testing::Test {
 protected:
  void SetUp() override { lab.wait(2min); }

  Incident only() const {
    std::vector<Incident> all;
    lab.engine.view().incidents.for_each([&](const Incident& incident) { all.push_back(incident); });
    EXPECT_EQ(all.size(), 1) << testing::PrintToString(lab.incidents());
    return all.at(0);
  }

  WatchedLab lab{20};
};

TEST_F(Incidents, ADeadLeafNamesTheHostsTouchedAndThoseCutOff) {
  lab.set_state("leaf2/7", PortState::disabled);
  lab.wait(5min);
  lab.power("leaf1", false);
  lab.sweep();
  const Incident dead = only();
  EXPECT_EQ(dead.kind, IncidentKind::switch_down);
  EXPECT_EQ(dead.links.size(), 22);
  EXPECT_EQ(dead.hosts.size(), 20);
  EXPECT_EQ(dead.cut_off, Strings{"gpu7"});
  EXPECT_EQ(dead.remedy, Remedy::check_power);
}

TEST_F(Incidents, LinksThatGoBadTogetherOnASwitchAreOneFromTheFourth) {
  for (const int port : {2, 9, 15}) lab.set_rate(fmt::format("leaf1/{}", port), {1, 50});
  lab.sweep();
  EXPECT_EQ(lab.incidents().size(), 3);
  lab.set_rate("leaf1/19", {1, 50});
  lab.sweep();
  const Incident shared = only();
  EXPECT_EQ(shared.subject, "ib:leaf1");
  EXPECT_EQ(shared.links.size(), 4);
  EXPECT_EQ(shared.merged.size(), 2);
  EXPECT_EQ(shared.remedy, Remedy::check_switch);
}

TEST_F(Incidents, FaultsHoursApartOnOneSwitchStayApart) {
  for (const int port : {2, 9, 15, 19}) {
    lab.set_rate(fmt::format("leaf1/{}", port), {1, 50});
    lab.wait(1h);
  }
  EXPECT_EQ(lab.incidents(), Strings(4, "open link"));
}

TEST_F(Incidents, LosingTheSubnetManagerIsOneAndBlamesNoCable) {
  for (const char* name : {"leaf1", "leaf2"}) {
    for (const Port& port : lab.device(name).ports)
      lab.set_state(fmt::format("{}/{}", name, port.port), PortState::init);
  }
  lab.wait(3min);
  const Incident lost = only();
  EXPECT_EQ(lost.kind, IncidentKind::subnet_manager);
  EXPECT_EQ(lost.links.size(), 44);
  EXPECT_EQ(lost.cut_off.size(), 20);
  EXPECT_EQ(lost.remedy, Remedy::check_subnet_manager);
}

TEST_F(Incidents, ReopenUnderTheirIdWhileTheyAreRecovering) {
  lab.set_rate("leaf1/101", {1, 50});
  lab.sweep();
  const std::string id = only().id;
  lab.set_rate("leaf1/101", kHdr);
  lab.wait(9min);
  EXPECT_EQ(only().state, IncidentState::recovering);
  lab.set_rate("leaf1/101", {1, 50});
  lab.sweep();
  EXPECT_EQ(only().id, id);
  EXPECT_EQ(only().reopened, 1);
  EXPECT_EQ(only().timeline.size(), 3);
  lab.set_rate("leaf1/101", kHdr);
  lab.wait(12min);
  EXPECT_EQ(lab.incidents(), Strings{});
}

TEST_F(Incidents, AdviseCleaningAndThenReplacing) {
  lab.count("leaf1/3", Counter::symbol_errors, 500);
  lab.sweep();
  EXPECT_EQ(only().remedy, Remedy::clean);
  lab.set_state("leaf1/3", PortState::down);
  lab.wait(2min);
  lab.set_state("leaf1/3", PortState::up);
  lab.wait(10min);
  EXPECT_EQ(only().remedy, Remedy::watch);
  lab.count("leaf1/3", Counter::symbol_errors, 500);
  lab.sweep();
  EXPECT_EQ(only().remedy, Remedy::replace);
}

// A short run of the benchmark, which fails for a missed fault or a false alarm.
TEST(SeededFaults, AreAllFoundWithNoFalseAlarm) {
  const Ran ran = Shell().run("$BUILD/tests/fault_benchmark 120 7 --verbose");
  EXPECT_EQ(ran.status, 0) << ran.out;
  EXPECT_NE(ran.out.find("recall: 100.00% (120 of 120)\nfalse alarms: 0\n"), std::string::npos) << ran.out;
}

}  // namespace
}  // namespace fabscope::test
