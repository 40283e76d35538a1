#include <gtest/gtest.h>

#include "support/lab.h"

namespace fabscope::test {
namespace {

// As in a dump, which has no capabilities.
void set_bare_rate(Lab& lab, const std::string& port, Rate rate) {
  lab.set_rate(port, rate);
  lab.port(port).enabled = lab.far(port).enabled = {};
}

TEST(Rates, BelowWhatBothEndsHaveEnabledIsDegraded) {
  WatchedLab lab;
  lab.set_rate("leaf1/1", {1, 50});
  lab.set_rate("leaf1/2", kEdr);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded width");
  EXPECT_EQ(lab.link("leaf1/1").reasons.items().at(0).text, "runs 1x; both ends have 4x enabled");
  EXPECT_EQ(lab.link("leaf1/1").expected_gbps, 200);
  EXPECT_EQ(lab.verdict("leaf1/2"), "degraded speed");
  EXPECT_EQ(lab.links_with(Status::degraded), 2U);
}

TEST(Rates, HalfRateCardsAreKnownByTheirPeersAndAFallIsNot) {
  for (const Rate& half : {Rate{2, 50}, kEdr}) {
    WatchedLab lab;
    for (const char* port : {"gpu1b/1", "gpu2b/1", "gpu3b/1", "gpu4b/1", "gpu1a/1"}) lab.set_rate(port, half);
    lab.sweep();
    EXPECT_EQ(lab.links_with(Status::degraded), 1U);
    EXPECT_NE(lab.verdict("gpu1a/1"), "healthy");
    EXPECT_EQ(lab.link("gpu1b/1").expected_gbps, 100);

    for (const char* port : {"gpu2a/1", "gpu3a/1", "gpu4a/1"}) lab.set_rate(port, half);
    lab.set_rate("gpu1b/1", {1, 50});
    lab.sweep();
    for (const char* port : {"gpu2a/1", "gpu3a/1", "gpu4a/1", "gpu1b/1"})
      EXPECT_NE(lab.verdict(port), "healthy") << port;
    EXPECT_EQ(lab.verdict("gpu2b/1"), "healthy");
  }
}

TEST(Rates, ALoneHalfRateCardIsKnownByWhatTheSiteStates) {
  Thresholds thresholds;
  thresholds.host_classes = {{.name = "storage", .hosts = {"gpu1"}, .infiniband = {.gbps = 100}}};
  WatchedLab lab(4, thresholds);
  for (const char* port : {"gpu1a/1", "gpu2a/1"}) lab.set_rate(port, {2, 50});
  lab.sweep();
  EXPECT_EQ(lab.verdict("gpu1a/1"), "healthy");
  EXPECT_EQ(lab.verdict("gpu2a/1"), "degraded width");
}

TEST(Rates, APlaneIsNotHeldToTheFourLanesThatItsHostShows) {
  WatchedLab lab(0);
  lab.add("card", Kind::adapter, "gpu1");
  for (const std::string plane : {"1", "2", "3", "4"}) {
    lab.add("chip" + plane, Kind::network_switch);
    lab.device("chip" + plane).name = "MF0;leaf:Q3400_RA/U" + plane;
    lab.cable("card/" + plane, "chip" + plane + "/7");
    set_bare_rate(lab, "card/" + plane, {1, 200});
  }
  for (int round = 0; round < 2; ++round) {
    Snapshot own = lab.report_of("gpu1");
    own.devices.at(0).ports.resize(1);
    own.devices[0].ports[0].rate = {4, 200};
    lab.apply(own);
    lab.sweep();
    EXPECT_EQ(lab.verdict("card/1"), "healthy");
    EXPECT_EQ(lab.link("card/1").expected_gbps, 200);
  }
}

TEST(Rates, TheBestThatOneEndSupportsIsNoFault) {
  WatchedLab lab(40);
  for (const auto& [port, rate] : {std::pair("gpu1a/1", kEdr), std::pair("gpu2a/1", Rate{2, 50})}) {
    lab.set_rate(port, rate);
    lab.port(port).enabled = rate;
  }
  lab.sweep();
  EXPECT_TRUE(lab.all_healthy());
}

TEST(Rates, AFallBelowTheLinksOwnPastHoldsUntilItIsAccepted) {
  WatchedLab lab;
  lab.sweep();
  set_bare_rate(lab, "leaf1/1", kEdr);
  lab.sweep(std::chrono::days{30});
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded speed");
  EXPECT_EQ(lab.link("leaf1/1").reasons.items().at(0).text, "runs EDR; it ran HDR before");

  lab.engine.accept(lab.link("leaf1/1").id);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
  set_bare_rate(lab, "leaf1/1", {1, 25});
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "degraded width");
}

TEST(Rates, OneSlowLinkAmongTwentyAlikeIsBelowItsPeers) {
  for (const auto& [hosts, verdict] : {std::pair(10, "degraded below_peers"), std::pair(9, "healthy")}) {
    WatchedLab lab(hosts);
    set_bare_rate(lab, "leaf1/1", kEdr);
    lab.sweep();
    EXPECT_EQ(lab.verdict("leaf1/1"), verdict);
  }
}

TEST(Rates, APortThatEnablesLessThanItSupportsIsBelowItsPeersAndIsPointedAt) {
  WatchedLab lab(20);
  lab.set_rate("leaf1/1", {1, 50});
  lab.port("leaf1/1").enabled = {1, 50};
  lab.port("leaf1/1").supported = kHdr;
  lab.sweep();
  const Link& link = lab.link("leaf1/1");
  ASSERT_EQ(verdict_of(link), "degraded below_peers");
  EXPECT_EQ(*link.end(link.reasons.items().at(0).end.value()), port_ref("leaf1/1"));
}

TEST(Rates, AWholeClassOfSlowerHostsIsNoFault) {
  WatchedLab lab(60);
  for (const std::string number : {"1", "2"}) {
    lab.add("oss" + number, Kind::adapter, "oss" + number);
    lab.cable("oss" + number + "/1", "leaf1/9" + number);
    set_bare_rate(lab, "leaf1/9" + number, kEdr);
  }
  lab.sweep();
  EXPECT_TRUE(lab.all_healthy());
}

TEST(Rates, SlowerThanAParallelLinkIsBelowPeers) {
  WatchedLab lab;
  lab.cable("leaf1/103", "spine1/3");
  set_bare_rate(lab, "leaf1/103", kEdr);
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/103"), "degraded below_peers");
  EXPECT_EQ(lab.verdict("leaf1/101"), "healthy");
}

TEST(Rates, AnUnknownSpeedIsKeptAndIsNoFault) {
  WatchedLab lab(20);
  lab.sweep();
  lab.set_rate("leaf1/1", {4, std::nullopt});
  lab.port("leaf1/1").speed = "GDR";
  lab.sweep();
  EXPECT_EQ(lab.verdict("leaf1/1"), "healthy");
  EXPECT_EQ(lab.link("leaf1/1").speed, "GDR");
  EXPECT_EQ(lab.link("leaf1/1").rate.gbps(), std::nullopt);
}

TEST(Rates, AnIdleGpusPcieSpeedIsNoFaultButLostWidthIs) {
  WatchedLab lab;
  lab.add("gpu", Kind::gpu, "gpu1");
  lab.add("bridge", Kind::bridge, "gpu1");
  lab.cable("gpu/1", "bridge/1");
  lab.port("gpu/1").fabric = lab.far("gpu/1").fabric = Fabric::pcie;
  lab.set_rate("gpu/1", {4, 2});
  lab.sweep();
  EXPECT_EQ(lab.verdict("gpu/1"), "healthy");
  lab.port("gpu/1").idle = false;
  lab.sweep();
  EXPECT_EQ(lab.verdict("gpu/1"), "degraded speed");
  lab.port("gpu/1").idle = true;
  lab.set_rate("gpu/1", {2, 2});
  lab.sweep();
  EXPECT_EQ(lab.verdict("gpu/1"), "degraded width");
}

TEST(MovedCable, IsHeldToItsRateBetweenTheSameTwoDevices) {
  WatchedLab lab;
  const auto sweep_without_capabilities = [&] {
    lab.now += 30s;
    Snapshot dump = lab.snapshot();
    for (Device& device : dump.devices) {
      for (Port& port : device.ports) port.enabled = port.supported = {};
    }
    lab.apply(dump);
  };
  sweep_without_capabilities();
  lab.set_state("leaf1/101", PortState::down);
  lab.cable("leaf1/101", "spine1/9");
  lab.set_rate("leaf1/101", kEdr);
  sweep_without_capabilities();
  EXPECT_EQ(lab.verdict("leaf1/101"), "degraded speed");
}

}  // namespace
}  // namespace fabscope::test
