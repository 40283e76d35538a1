#include <gmock/gmock.h>

#include "support/switch_lab.h"

namespace fabscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class Switches : public testing::Test, public SwitchLab {
 protected:
  void agents(bool hear = true) {
    for (const char* host : {"gpu1", "gpu2", "gpu3"}) report(host, hear);
  }
  void round() {
    poll();
    agents();
  }
  std::size_t links() const { return engine.view().links.size(); }
};

TEST_F(Switches, BothEndsAreOneLinkWhicheverIsReadFirstAndWhateverTheyAnnounce) {
  for (int variant = 0; variant < 8; ++variant) {
    SwitchLab lab;
    const bool hears = (variant & 1) != 0;
    if ((variant & 2) != 0) {
      lab.at("leaf1/swp1").announced = "513";
      lab.at("gpu1/eth1").announced = "to the leaf";
    }
    if ((variant & 4) != 0) lab.report("gpu1", hears);
    for (int i = 0; i < 3; ++i) {
      lab.poll();
      lab.report("gpu1", hears);
    }
    EXPECT_EQ(lab.engine.view().links.size(), 10U) << variant;
    EXPECT_EQ(lab.ends("leaf1/swp1"), "leaf1/swp1 - gpu1 eth1/eth1") << variant;
    EXPECT_EQ(lab.link("leaf1/swp1").sources.size(), 2U) << variant;
    EXPECT_EQ(lab.verdict("leaf1/swp1"), "healthy") << variant;
    EXPECT_THAT(lab.news(), IsEmpty()) << variant;
  }
}

TEST_F(Switches, AHostThatIsAnnouncedUnderAnUnknownAddressDoesNotTakeTurnsWithItsAgent) {
  for (int i = 0; i < 3; ++i) {
    Snapshot own = report_of("gpu1");
    for (Device& device : own.devices) device.aliases.clear();
    now += 1s;
    apply(own);
    poll();
  }
  EXPECT_EQ(link("leaf1/swp1").wire.b->device, "pci:gpu1/0000:01:00.0");
  EXPECT_EQ(links(), 10U);
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Switches, ASilentSwitchKeepsItsPortsNamesAndItsCablesAreJudgedFromTheirOtherEnds) {
  at("leaf1/swp1").announced = "513";
  at("leaf1/swp51").announced = "563";
  round();
  nodes.at("leaf1").answers = false;
  round();
  round();
  EXPECT_EQ(ends("leaf1/swp51"), "leaf1/swp51 - spine1/swp1");
  EXPECT_EQ(verdict("leaf1/swp51"), "healthy");
  EXPECT_TRUE(link("leaf1/swp51").has_note(Reason::far_end_unread));
  EXPECT_EQ(verdict("leaf1/swp1"), "healthy");
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Switches, WithNoAgentASilentSwitchsHostsAreUnknownAndNotDown) {
  poll();
  nodes.at("leaf1").answers = false;
  poll();
  EXPECT_EQ(verdict("leaf1/swp1"), "unknown unseen");
  EXPECT_THAT(incidents(), ElementsAre("unseen"));
}

TEST_F(Switches, AFailedLinkRemembersItsFarEnd) {
  poll();
  pull("leaf1/swp51");
  at("leaf1/swp51").status = 6;  // its module is out
  poll();
  EXPECT_EQ(verdict("leaf1/swp51"), "failed down");
  EXPECT_EQ(ends("leaf1/swp51"), "leaf1/swp51 - spine1/swp1");
  EXPECT_THAT(incidents(), ElementsAre("link"));
}

TEST_F(Switches, EachOfTwoPortsThatHearOneFarPortFailsByItself) {
  plug("leaf1/swp7", "gpu9/bond0");
  plug("leaf1/swp8", "gpu9/bond0");
  poll();
  pull("leaf1/swp7");
  for (int round = 0; round < 2; ++round) {
    poll();
    EXPECT_EQ(verdict("leaf1/swp7"), "failed down");
    EXPECT_EQ(verdict("leaf1/swp8"), "healthy");
  }
  pull("leaf1/swp8");
  poll();
  plug("leaf1/swp8", "gpu9/bond0");
  poll();
  poll();
  EXPECT_EQ(verdict("leaf1/swp7"), "failed down");
  plug("leaf1/swp7", "gpu9/bond0");
  poll();
  EXPECT_EQ(verdict("leaf1/swp7"), "healthy");
  EXPECT_THAT(news(), Not(Contains(StartsWith("moved"))));
}

TEST_F(Switches, ACableMayMoveWithinAPollToAPortThatWasUpAndHeardNothing) {
  at("leaf1/swp8");
  poll();
  pull("leaf1/swp1");
  plug("leaf1/swp8", "gpu1/eth1");
  poll();
  EXPECT_EQ(ends("leaf1/swp8"), "leaf1/swp8 - gpu1 eth1/eth1");
}

TEST_F(Switches, ACableThatIsAnnouncedOnlyAPollAfterItsMoveHasStillMoved) {
  poll();
  pull("leaf1/swp1");
  at("leaf1/swp8");
  poll();
  plug("leaf1/swp8", "gpu1/eth1");
  poll();
  EXPECT_EQ(ends("leaf1/swp8"), "leaf1/swp8 - gpu1 eth1/eth1");
}

TEST_F(Switches, ErrorsAtOneEndDegradeTheLinkAlsoAcrossAWrap) {
  at("spine1/swp1").errors = UINT32_MAX - 100;
  poll();
  poll();
  EXPECT_EQ(verdict("leaf1/swp51"), "healthy");
  at("spine1/swp1").errors = 400;
  poll();
  EXPECT_EQ(verdict("leaf1/swp51"), "degraded errors");
  EXPECT_THAT(link("leaf1/swp51").reasons.front().text, testing::HasSubstr("501"));
}

TEST_F(Switches, ABurstIsCountedAcrossAWrapButAClearIsNone) {
  at("spine1/swp1").errors = at("spine1/swp2").errors = UINT32_MAX - 999'999;
  poll();
  at("spine1/swp1").errors = at("spine1/swp2").errors = at("spine1/swp2").bytes = 0;
  poll();
  EXPECT_EQ(verdict("leaf2/swp51"), "healthy");
  ASSERT_EQ(verdict("leaf1/swp51"), "degraded errors");
  EXPECT_THAT(link("leaf1/swp51").reasons.front().text, testing::HasSubstr("1000000"));
}

TEST_F(Switches, AHostIsNotDownForOneCableWhileItsOtherIsOnlyUnread) {
  poll();
  nodes.at("leaf1").answers = false;
  for (int times = 0; times < 10; ++times) poll();
  ASSERT_EQ(incidents(), Strings{"unseen"});
  engine.view().incidents.for_each(
      [](const Incident& incident) { EXPECT_EQ(incident.summary, "3 links at leaf1 could not be read"); });
  pull("leaf2/swp3");
  poll();
  poll();
  EXPECT_THAT(incidents(), testing::UnorderedElementsAre("unseen", "link"));
}

TEST_F(Switches, ALinkThatWasLostBeforeTheFirstPollIsNamedForADay) {
  const auto named = [&] {
    return mapped(engine.view().sources.find("snmp")->coverage.failures, &Failure::port);
  };
  pull("leaf1/swp1");
  poll();
  EXPECT_EQ(named(), Strings{"swp1"});
  pull("leaf1/swp2");
  poll();
  EXPECT_EQ(named(), Strings{"swp1"}) << "the other has a verdict";
  nodes.at("leaf1").ticks += 24 * 3600 * 100;
  poll();
  EXPECT_EQ(named(), Strings{});
}

TEST_F(Switches, ThreeBouncesBetweenPollsAreFlappingAndEachCountsOnce) {
  poll();
  for (const char* wanted : {"healthy", "healthy", "flapping flaps"}) {
    bounce("leaf1/swp51");
    poll();
    EXPECT_EQ(verdict("leaf1/swp51"), wanted);
  }
  EXPECT_THAT(incidents(), ElementsAre("link"));
}

TEST_F(Switches, ADownThatAPollSawIsNotCountedAgain) {
  poll();
  for (int i = 0; i < 2; ++i) {
    pull("leaf1/swp51");
    poll();
    plug("leaf1/swp51", "spine1/swp1");
    poll();
    poll();
  }
  EXPECT_EQ(verdict("leaf1/swp51"), "healthy");
}

TEST_F(Switches, ARestartOfTheSnmpAgentAndATimeThatJittersAreNoFlaps) {
  poll();
  for (std::uint64_t i = 0; i < 8; ++i) {
    if (i % 2 == 0) nodes.at("leaf1").ticks = 0;
    for (auto& entry : nodes.at("leaf1").interfaces) entry.second.changed = 100 + i;
    at("leaf2/swp51").changed = 5000 + 300 * i;
    poll();
    poll();
  }
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Switches, ARebootThatRenumbersTheInterfacesLeavesTheSameLinks) {
  round();
  const std::string id = link("leaf1/swp51").id;
  const Node before = nodes.at("leaf1");
  power_off("leaf1");
  round();
  nodes.at("leaf1").answers = true;
  nodes.at("leaf1").ticks = 0;
  for (const auto& [name, old] : before.interfaces) {
    at("leaf1/" + name) = {.index = 50 - old.index, .bytes = 0};
    plug("leaf1/" + name, old.far);
  }
  round();
  round();
  EXPECT_EQ(link("leaf1/swp51").id, id);
  EXPECT_EQ(verdict("leaf1/swp51"), "healthy");
  EXPECT_EQ(links(), 10U);
  EXPECT_THAT(incidents(), ElementsAre("switch_down"));
}

TEST_F(Switches, ADeadSwitchIsOneIncidentWithOrWithoutAgentsAndWhoeverTellsFirst) {
  for (const std::string dead : {"leaf1", "spine2"}) {
    for (const std::string order : {"ppp", "pa|pa|pa", "pa|ap|ap", "pa|pppppp"}) {
      SwitchLab lab;
      if (order == "ppp") lab.poll();
      for (std::size_t i = 0; i < order.size(); ++i) {
        if (i == (order == "ppp" ? 0 : 2)) lab.power_off(dead);
        if (order[i] == 'p') lab.poll();
        for (const char* host : {"gpu1", "gpu2", "gpu3"}) {
          if (order[i] == 'a') lab.report(host);
        }
      }
      EXPECT_THAT(lab.incidents(), ElementsAre("switch_down")) << dead << " " << order;
    }
  }
}

TEST_F(Switches, ADeadSwitchIsNotBackBecauseItsNeighboursAreNoLongerRead) {
  poll();
  power_off("spine2");
  power_off("leaf1");
  poll();
  nodes.at("leaf2").answers = false;
  poll();
  nodes.at("spine1").answers = false;
  poll();
  std::size_t members = 0;
  engine.view().incidents.for_each([&](const Incident& incident) {
    members += incident.members.size();
    for (const Member& member : incident.members) EXPECT_FALSE(member.back) << member.name;
  });
  EXPECT_GE(members, 2U);
}

TEST_F(Switches, SwappedCablesOfTwoHostsAreOneIncident) {
  round();
  plug("leaf1/swp1", "gpu2/eth1");
  plug("leaf1/swp2", "gpu1/eth1");
  round();
  round();
  EXPECT_EQ(ends("leaf1/swp1"), "leaf1/swp1 - gpu2 eth1/eth1");
  EXPECT_EQ(links(), 10U);
  EXPECT_THAT(incidents(), ElementsAre("moved"));
}

TEST_F(Switches, ASwapThatTheAgentsReportFirstNamesBothCablesAndFailsNeither) {
  round();
  pull("leaf1/swp1");
  pull("leaf1/swp2");
  round();
  events.clear();
  plug("leaf1/swp1", "gpu2/eth1");
  plug("leaf1/swp2", "gpu1/eth1");
  agents();
  round();
  EXPECT_THAT(news(), Not(Contains(StartsWith("status: "))));
  EXPECT_TRUE(link("leaf1/swp1").has_note(Reason::moved));
  EXPECT_TRUE(link("leaf1/swp2").has_note(Reason::moved));
  EXPECT_THAT(incidents(), Contains("moved").Times(1));
}

TEST_F(Switches, ACableThatIsPluggedInDuringASweepHasNotFailedUnlessOneEndStaysDown) {
  at("leaf1/swp53").status = at("spine1/swp3").status = 2;
  poll();
  plug("leaf1/swp53", "spine1/swp3");
  at("spine1/swp3").status = 2;
  at("spine1/swp3").far.clear();
  poll();
  EXPECT_THAT(incidents(), IsEmpty());
  poll();
  EXPECT_EQ(verdict("leaf1/swp53"), "failed down");
}

TEST_F(Switches, ALinkKeepsItsIdWhenItsHostsAgentStarts) {
  at("gpu1/eth1").announced = "to the leaf";
  poll();
  const std::string id = link("leaf1/swp1").id;
  round();
  round();
  EXPECT_EQ(link("leaf1/swp1").id, id);
}

TEST_F(Switches, AHostsCardThatIsAnnouncedUnderAnotherNameGoesOnFlapping) {
  poll();
  for (const char* name : {"", "", "", "00:53:00:00:02:31", "ens1", ""}) {
    at("gpu1/eth1").announced = name;
    bounce("leaf1/swp1");
    poll();
  }
  EXPECT_EQ(verdict("leaf1/swp1"), "flapping flaps");
  EXPECT_EQ(ends("leaf1/swp1"), "leaf1/swp1 - gpu1 eth1/eth1");
}

TEST_F(Switches, ASwitchIsNotDeadBecauseItFallsSilentAfterLosingOneCable) {
  poll();
  pull("leaf1/swp51");
  poll();
  nodes.at("leaf1").answers = nodes.at("spine2").answers = false;
  poll();
  EXPECT_THAT(incidents(), Not(Contains("switch_down")));
  EXPECT_THAT(incidents(), Contains("unseen"));
}

TEST_F(Switches, AHostIsNotDownBecauseOneCableIsAndItsOtherSwitchIsSilent) {
  poll();
  nodes.at("leaf2").answers = false;
  pull("leaf1/swp3");
  poll();
  EXPECT_THAT(incidents(), testing::UnorderedElementsAre("link", "unseen"));
}

TEST_F(Switches, ASlowHostIsBelowItsNamesakesAndALoneControllerIsNot) {
  for (int n = 4; n < 44; ++n) plug("leaf1/swp1" + std::to_string(n), "gpu" + std::to_string(n) + "/eth1");
  plug("leaf1/swp60", "gpu-bmc/eth0");
  at("leaf1/swp1").mbps = 25'000;
  at("leaf1/swp60").mbps = 1000;
  poll();
  EXPECT_EQ(verdict("leaf1/swp1"), "degraded below_peers");
  EXPECT_EQ(verdict("leaf1/swp60"), "healthy");
}

TEST_F(Switches, ASlowUplinkIsBelowItsPeersAndAKeepAliveIsNot) {
  plug("leaf1/swp53", "spine1/swp3");
  plug("leaf1/swp54", "spine1/swp4");
  at("leaf1/swp53").mbps = 200'000;
  at("leaf1/swp54").mbps = 10'000;
  poll();
  EXPECT_EQ(verdict("leaf1/swp53"), "degraded below_peers");
  EXPECT_EQ(verdict("leaf1/swp54"), "healthy");
}

}  // namespace
}  // namespace fabscope::test
