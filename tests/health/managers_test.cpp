#include <gtest/gtest.h>

#include "support/lab.h"

namespace fabscope::test {
namespace {

class Managers : public testing::Test {
 protected:
  Managers() { manage({{"spine1/0", ManagerState::master}, {"gpu1a/1", ManagerState::standby}}); }

  void manage(const std::vector<std::pair<std::string, ManagerState>>& managers) {
    lab.header.subnets = {{}};
    for (const auto& [port, state] : managers)
      lab.header.subnets[0].managers.push_back({port_ref(port), state, 5, ++activity});
    lab.sweep();
  }
  const Management& known() const { return lab.engine.view().sources.find("lab")->coverage.subnets.at(0); }
  long failovers() const { return std::ranges::count(lab.events, EventKind::failover, &Event::kind); }

  WatchedLab lab;
  std::uint64_t activity = 0;
};

TEST_F(Managers, NoMasterIsAnIncidentAfterAMinuteAndUntilOneIsBack) {
  manage({{"spine1/0", ManagerState::silent}});
  manage({});
  EXPECT_EQ(lab.incidents(), Strings{});
  manage({});
  EXPECT_EQ(lab.incidents(), Strings{"open subnet_manager lab"});
  EXPECT_TRUE(lab.all_healthy());
  manage({{"spine1/0", ManagerState::master}});
  EXPECT_EQ(lab.incidents(), Strings{"recovering subnet_manager lab"});
  EXPECT_EQ(failovers(), 0);
}

TEST_F(Managers, AHandoverWithAGapOrAnOverlapIsOnlyAFailover) {
  manage({{"gpu1a/1", ManagerState::standby}});
  manage({{"gpu1a/1", ManagerState::master}});
  manage({{"gpu1a/1", ManagerState::master}, {"spine1/0", ManagerState::master}});
  manage({{"gpu1a/1", ManagerState::standby}, {"spine1/0", ManagerState::master}});
  EXPECT_EQ(failovers(), 2);
  EXPECT_EQ(lab.incidents(), Strings{});
}

TEST_F(Managers, TwoMastersThatLastAreAnIncident) {
  for (int sweep = 0; sweep < 3; ++sweep)
    manage({{"gpu1a/1", ManagerState::master}, {"spine1/0", ManagerState::master}});
  EXPECT_EQ(lab.incidents(), Strings{"open subnet_manager lab"});
}

TEST_F(Managers, ARailThatIsOutOfSightKeepsItsIncident) {
  const Subnet sound = {port_ref("gpu1a/1"), lab.header.subnets[0].managers};
  lab.header.subnets = {sound, {port_ref("gpu1b/1")}};
  lab.wait(2min);
  lab.header.subnets = {sound};
  lab.header.failures = {{std::string(kOwnPortDown), "down", "ib:gpu1b", "1"}};
  lab.sweep();
  EXPECT_EQ(lab.incidents(), Strings{"open subnet_manager lab"});
}

TEST_F(Managers, ActivityThatStandsStillIsNoIncidentAndActivityThatMovesNoHistory) {
  lab.header.subnets[0].managers[0].activity += 1000;
  lab.now += 30s;
  const Changes changes = *lab.engine.apply(lab.snapshot());
  EXPECT_TRUE(changes.coverage.empty() && changes.outlines.empty());
  lab.sweep();
  EXPECT_FALSE(known().is_stalled);
  lab.sweep();
  EXPECT_TRUE(known().is_stalled);
  EXPECT_EQ(lab.incidents(), Strings{});
}

TEST_F(Managers, ASourceThatDoesNotLookForThemSaysNothingOfThem) {
  lab.header.subnets.clear();
  lab.wait(5min);
  EXPECT_EQ(lab.incidents(), Strings{});
}

}  // namespace
}  // namespace fabscope::test
