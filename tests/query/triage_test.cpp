#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/desk.h"
#include "support/refusal.h"

namespace fabscope::test {
namespace {

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

// gpu1 to gpu4 are on both leaf1 and leaf2; far1 and far2 on leaf3; other1 on leaf4.
class Cluster : public testing::Test {
 protected:
  Cluster() {
    lab.add_leaf("leaf3", "far", 2);
    lab.add_leaf("leaf4", "other", 1);
    lab.header.interval = 1min;
    lab.sweep();
    start = format_time(lab.now);
  }

  Json triage(const std::string& hosts) const {
    return lab.ask("triage", {{"hosts", hosts}, {"since", start}});
  }
  Strings suspects(const std::string& hosts) const { return ports_of(triage(hosts).at("suspects")); }
  Json path(const std::string& a, const std::string& b) const {
    return lab.ask("path", {{"a", a}, {"b", b}});
  }
  Json impact(const std::string& thing) const { return lab.ask("impact", {{"thing", thing}}); }

  Strings not_covered(const std::string& hosts) const {
    const Json answer = triage(hosts);
    Strings codes;
    for (const Json& item : answer.at("coverage").at("not_covered")) codes.push_back(item.at("code"));
    return codes;
  }

  void cable(Fabric fabric, const std::string& a, const std::string& b, Rate rate) {
    lab.cable(a, b);
    for (Port* port : {&lab.port(a), &lab.port(b)}) {
      port->fabric = fabric;
      port->rate = port->enabled = rate;
    }
  }

  // A GPU, and a PCIe switch between it and the host's adapter.
  void add_gpu(const std::string& host, const std::string& gpu, const std::string& adapter) {
    lab.add(gpu, Kind::gpu, host);
    lab.add(gpu + "pci", Kind::bridge, host);
    cable(Fabric::pcie, gpu + "/up", gpu + "pci/g", {16, 32});
    cable(Fabric::pcie, adapter + "/up", gpu + "pci/a", {16, 32});
  }

  Desk lab;
  std::string start;
};

using Triage = Cluster;
using Path = Cluster;
using Impact = Cluster;
using Bottlenecks = Cluster;

// Field case 34.
TEST_F(Triage, NamesOwnAndPathLinksButNoOtherHostsCable) {
  add_gpu("gpu1", "g1", "gpu1a");
  add_gpu("gpu2", "g2", "gpu2a");
  lab.sweep();
  lab.set_rate("g1/up", {8, 32});
  lab.set_rate("g2/up", {8, 32});
  lab.bounce("far1x/1");
  lab.bounce("far2x/1");
  lab.set_state("leaf3/101", PortState::down);
  lab.set_state("leaf4/101", PortState::down);
  lab.count("leaf1/1", Counter::symbol_errors, 1);
  lab.sweep();
  const Json answer = triage("gpu1,far1");
  EXPECT_EQ(ports_of(answer["suspects"]), (Strings{"far1x/1", "leaf3/101", "g1/up"}));
  EXPECT_EQ(answer["suspects"][0]["downs"], 1);
  EXPECT_TRUE(contains(answer["suspects"][0]["evidence"][0]["text"], "link_downs at"));
  EXPECT_EQ(answer["suspects"][1]["where"], "path");
  EXPECT_EQ(answer["suspects"][1]["share"], 0.5);
  EXPECT_EQ(answer["suspects"][2]["where"], "inside_host");
  EXPECT_EQ(suspects("far[1-2]").size(), 2U) << "hosts of one leaf use no uplink";
}

TEST_F(Triage, KeepsToItsWindowAndShowsALinkAsItWasThen) {
  lab.wait(5min);
  const Time before = lab.now;
  lab.set_state("gpu1a/1", PortState::down);
  lab.sweep();
  lab.set_state("gpu1a/1", PortState::up);
  lab.sweep();
  const Time after = lab.now;
  lab.wait(20min);
  const auto between = [&](Time since, Time until) {
    return lab.ask(
        "triage",
        {{"hosts", "GPU1.example.org"}, {"since", format_time(since)}, {"until", format_time(until)}});
  };
  const Json during = between(before, after)["suspects"];
  ASSERT_EQ(during.size(), 1U);
  EXPECT_EQ(during[0]["status"], "failed");
  EXPECT_EQ(during[0]["status_now"], "healthy");
  EXPECT_TRUE(between(after + 1s, lab.now)["suspects"].empty());
  EXPECT_TRUE(between(before - 2min, before - 1min)["just_after"].empty());
  const Json early = between(before - 1min, before + 10s);
  EXPECT_TRUE(early["suspects"].empty());
  EXPECT_EQ(ports_of(early["just_after"]), Strings{"gpu1a/1"});
}

TEST_F(Triage, RanksWhatChangedAboveWhatWasBadAllAlong) {
  lab.set_state("gpu1b/1", PortState::down);
  lab.wait(10min);
  start = format_time(lab.now);
  lab.count("leaf3/102", Counter::symbol_errors, 900);
  lab.sweep();
  EXPECT_EQ(suspects("gpu1,far1"), (Strings{"leaf3/102", "gpu1b/1"}));
}

TEST_F(Triage, FindsADeadLeafOfWhichBothEndsVanished) {
  lab.power("leaf3", false);
  lab.sweep();
  EXPECT_EQ(suspects("far1"), Strings{"far1x/1"});
  const std::string text = lab.text("triage", {{"hosts", "far[1-2],gpu1"}, {"since", start}});
  EXPECT_TRUE(contains(text, "with 4 suspects: switch leaf3")) << text;
  EXPECT_LE(std::count(text.begin(), text.end(), '\n'), 12) << text;
}

TEST_F(Triage, SetsApartUplinksThatOnlyTrafficBetweenRailsTakes) {
  lab.set_state("leaf1/101", PortState::down);
  lab.sweep();
  EXPECT_EQ(suspects("gpu[1-2]"), Strings{});
  EXPECT_EQ(ports_of(triage("gpu[1-2]")["between_rails"]), Strings{"leaf1/101"});
  EXPECT_TRUE(triage("gpu1")["between_rails"].empty());
}

// Field case 30.
TEST_F(Triage, IsNotMisledByAStorageSwitchThatAllShare) {
  lab.add("store", Kind::network_switch);
  for (const std::string host : {"gpu1", "far1"}) {
    lab.add(host + "s", Kind::adapter, host);
    cable(Fabric::infiniband, host + "s/1", host == "gpu1" ? "store/1" : "store/2", kEdr);
  }
  lab.sweep();
  lab.bounce("leaf3/101");
  lab.sweep();
  EXPECT_EQ(suspects("gpu1,far1"), Strings{"leaf3/101"});
  EXPECT_EQ(path("gpu1", "far1")["hops"].size(), 4U);
}

TEST_F(Triage, FollowsTheWayAroundABrokenLinkAndACableThatWasMoved) {
  lab.cable("leaf3/50", "leaf4/50");
  lab.sweep();
  lab.set_state("leaf3/50", PortState::down);
  lab.sweep();
  lab.bounce("leaf4/102");
  lab.cable("far1x/1", "leaf3/9");
  lab.sweep();
  EXPECT_EQ(suspects("far1,other1"), (Strings{"far1x/1", "leaf3/50", "leaf4/102"}));
}

TEST_F(Triage, SaysWhatItDidNotSee) {
  lab.wait(5min);
  EXPECT_EQ(not_covered("gpu1"), Strings{"inside"});
  lab.port("leaf1/1").counters.set(Counter::symbol_errors, {65535, true});
  lab.port("leaf2/2").counters = {};
  lab.sweep(20min);
  EXPECT_EQ(not_covered("gpu2"), (Strings{"gap", "counters", "inside"}));
  EXPECT_EQ(triage("gpu2")["coverage"]["gaps"][0]["seconds"], 1200);
  lab.now += 1min;
  lab.writer.apply(
      {{"", {.source = "lab", .time = lab.now, .complete = false, .failures = {{"timeout", "no answer"}}}}});
  lab.sweep();
  const std::string text = lab.text("triage", {{"hosts", "gpu3"}, {"since", start}});
  EXPECT_TRUE(text.starts_with("None seen")) << text;
  EXPECT_TRUE(contains(text, "lab could not see its fabric for 30 s")) << text;
}

TEST_F(Triage, RefusesUnknownHostsAndBadTimes) {
  EXPECT_EQ(refusal([&] { triage("gpu1,fra1"); }), "no host is called 'fra1'; nearest: far1");
  EXPECT_TRUE(contains(refusal([&] { triage(""); }), "hosts is needed"));
  EXPECT_TRUE(contains(refusal([&] { triage(","); }), "names no host"));
  for (const auto& [since, until] :
       {std::pair("1h", "2h"), std::pair("2031-01-01T00:00:00Z", ""), std::pair("lately", "")}) {
    const Desk::Parameters asked{{"hosts", "gpu1"}, {"since", since}, {"until", until}};
    EXPECT_TRUE(refusal([&] { lab.ask("triage", asked); }).starts_with("since: ")) << since;
  }
}

TEST_F(Path, CountsEqualPathsAndShowsTheOneWithTheWeakestHop) {
  lab.set_rate("leaf2/102", {1, 50});
  lab.sweep();
  EXPECT_EQ(path("gpu1", "gpu2")["equal_paths"], 2);
  const Json across = path("gpu1", "far1");
  EXPECT_EQ(across["equal_paths"], 4);
  EXPECT_EQ(ports_of(across["hops"]), (Strings{"gpu1b/1", "leaf2/102", "leaf3/102", "far1x/1"}));
  EXPECT_EQ(across["weakest"]["gbps"], 50);
  EXPECT_EQ(across["weakest"]["from"]["name"], "leaf2");
  EXPECT_EQ(path("gpu1a", "gpu2b")["hops"].size(), 4U) << "no host forwards";
}

TEST_F(Path, LeadsFromGpuToGpuOverTheirOwnLinksWhereTheyHaveSome) {
  add_gpu("gpu1", "g1", "gpu1a");
  add_gpu("gpu1", "h1", "gpu1b");
  add_gpu("far1", "g2", "far1x");
  for (const char* port : {"g1/0", "g1/1", "h1/0"})
    lab.port(port) = {.fabric = Fabric::nvlink, .port = port + 3, .state = PortState::up, .rate = {1, 200}};
  lab.sweep();
  EXPECT_EQ(path("g1", "g2")["hops"].size(), 8U);
  const Json inside = path("g1", "h1");
  EXPECT_EQ(inside["hops"][0]["fabric"], "nvlink");
  EXPECT_EQ(inside["equal_paths"], 2);
}

TEST_F(Path, TellsABrokenPathFromOneThatCannotBeRead) {
  lab.set_state("far1x/1", PortState::down);
  lab.sweep();
  const Json broken = path("gpu1", "far1");
  EXPECT_EQ(broken["connected"], false);
  EXPECT_EQ(broken["equal_paths"], 0);
  EXPECT_EQ(broken["weakest"]["status"], "failed");
  lab.now += 1h;
  EXPECT_TRUE(path("gpu1", "gpu2")["connected"].is_null());
  EXPECT_TRUE(contains(refusal([&] { path("gpu1", "gpu1a"); }), "one is in the other"));
  EXPECT_TRUE(contains(refusal([&] { path("gpu1", "otter1"); }), "nearest: other1"));
}

TEST_F(Impact, OfAnUplinkIsNoneUntilItIsTheLast) {
  const Json first = impact("leaf3/101");
  EXPECT_EQ(first["safe"], true);
  ASSERT_EQ(first["uplinks"].size(), 1U);
  EXPECT_EQ(first["uplinks"][0]["name"], "leaf3");
  EXPECT_EQ(first["uplinks"][0]["left"], Json({{"links", 1}, {"gbps", 200}}));
  lab.set_state("leaf3/102", PortState::down);
  lab.sweep();
  EXPECT_EQ(impact("leaf3/101")["cut_off"], Json({"far1", "far2"}));
  EXPECT_EQ(impact("spine1")["cut_off"], Json({"far1", "far2"}));
  EXPECT_EQ(impact("leaf3/102")["safe"], true) << "it is down already";
}

TEST_F(Impact, TellsLosingACableFromLosingTheLastOne) {
  lab.add("mgmt", Kind::network_switch);
  lab.add("far1e", Kind::adapter, "far1");
  cable(Fabric::ethernet, "far1e/eth0", "mgmt/1", {1, 1});
  lab.header.seen_from = {port_ref("far1x/1")};
  lab.sweep();
  EXPECT_EQ(impact("gpu1a/1")["risk"], "reduced");
  EXPECT_EQ(impact("leaf1")["reduced"].size(), 4U);
  const Json last = impact("far1x/1");
  EXPECT_EQ(last["cut_off"], Json({"far1"})) << "a management port is no path for its jobs";
  EXPECT_EQ(last["blinds_monitor"], true);
}

TEST_F(Impact, IsNotCalledSafeOnStaleReadings) {
  lab.now += 1h;
  EXPECT_EQ(impact("leaf3/101")["risk"], "unknown");
  EXPECT_EQ(impact("leaf3/101")["safe"], false);
  EXPECT_EQ(impact("far1x/1")["risk"], "cut_off");
}

TEST_F(Impact, IsNotCalledSafeNorZeroWhileTheMonitorIsBlind) {
  lab.set_state("leaf3/102", PortState::down);
  lab.sweep();
  lab.writer.apply({{"blind", {.source = "lab", .time = lab.now += 30s, .complete = false}}});
  for (const char* thing : {"leaf3/101", "spine1", "far1x/1"})
    EXPECT_EQ(impact(thing)["safe"], false) << thing;
  const Json uplinks = impact("leaf3/101")["uplinks"][0];
  EXPECT_EQ(Json({uplinks["unread"], uplinks["left"]["gbps"]}), Json({2, nullptr}));
  const Json slow = lab.ask("bottlenecks", {{"hosts", "far1,other1"}});
  EXPECT_EQ(Json({slow["reduced_uplinks"].size(), slow["unread_uplinks"]}), Json({0, 4}));
}

TEST_F(Impact, ReliesOnNoUplinkThatFlapsOrIsNotActivated) {
  lab.set_state("leaf3/102", PortState::init);
  lab.bounce("leaf4/102", 3);
  lab.wait(3min);
  EXPECT_EQ(impact("leaf3/101")["cut_off"], Json({"far1", "far2"}));
  EXPECT_EQ(impact("leaf4/101")["cut_off"], Json({"other1"}));
  EXPECT_EQ(impact("leaf4/101")["certain"], false);
  EXPECT_EQ(impact("leaf1/101")["safe"], true);
}

class Jobs : public Cluster {
 protected:
  std::size_t drained() const { return lab.ask("export drain").at("hosts").size(); }
};

TEST_F(Jobs, DroppedPacketsOnTheHostsOwnPortsAreEvidence) {
  lab.count("gpu1a/1", Counter::buffer_overruns, 0);
  lab.count("gpu2b/1", Counter::rcv_constraint_errors, 0);
  lab.sweep();
  lab.count("gpu1a/1", Counter::buffer_overruns, 7);
  lab.count("leaf1/2", Counter::xmit_discards, 900);
  lab.count("gpu2b/1", Counter::rcv_constraint_errors, 4);
  lab.count("leaf1/101", Counter::xmit_discards, 900);
  lab.sweep();
  const Json answer = triage("gpu[1-2],far1");
  EXPECT_EQ(answer.at("suspect_count"), 3);
  for (const char* counter : {"buffer_overruns", "xmit_discards", "rcv_constraint_errors"})
    EXPECT_TRUE(contains(answer.at("suspects").dump(), counter)) << counter;
}

TEST_F(Jobs, OneSmallBurstDrainsNoHostAndARepairedOneIsSoonBack) {
  lab.count("leaf1/1", Counter::symbol_errors, 20);
  lab.sweep();
  EXPECT_EQ(lab.ask("summary").at("degraded"), 1);
  EXPECT_EQ(drained(), 0U);
  lab.count("leaf1/1", Counter::symbol_errors, 20);
  lab.sweep();
  EXPECT_EQ(drained(), 1U);
  lab.wait(11min);
  EXPECT_EQ(drained(), 1U);
  lab.wait(2min);
  EXPECT_EQ(lab.ask("summary").at("degraded"), 1);
  EXPECT_EQ(drained(), 0U);
}

TEST_F(Jobs, ARebootIsNoRepair) {
  lab.power("gpu1", false);
  lab.wait(4min);
  lab.power("gpu1", true);
  lab.wait(20min);
  EXPECT_FALSE(contains(lab.text("report", {{"since", start}}), "a median of"));
}

TEST_F(Impact, OfACableBehindADeadSwitchIsNotKnown) {
  lab.power("leaf3", false);
  lab.sweep();
  EXPECT_EQ(impact("far1x/1")["risk"], "unknown");
  EXPECT_EQ(impact("leaf1/101")["safe"], true);
}

TEST_F(Cluster, ALeafThatLosesItsLastUplinkCutsOffItsHosts) {
  const auto fit = [&](const char* host) {
    return lab.ask("fit", {{"host", host}, {"fabric", "infiniband"}})["fit"];
  };
  lab.set_state("leaf3/101", PortState::down);
  lab.wait(30min);
  EXPECT_EQ(fit("far1"), "yes");
  lab.set_state("leaf3/102", PortState::down);
  lab.sweep();
  EXPECT_EQ(lab.ask("incidents")["items"][0]["cut_off"], Json({"far1", "far2"}));
  EXPECT_EQ(Json({fit("far1"), fit("gpu1")}), Json({"no", "yes"}));
  EXPECT_EQ(lab.writer.context(lab.now).view.incidents.size(), 2U);
  EXPECT_EQ(lab.ask("export drain")["hosts"].size(), 2U);
}

TEST_F(Bottlenecks, AreFaultsFirstAndNeverTheManagementPortOrAnIdleGpu) {
  lab.add("mgmt", Kind::network_switch);
  lab.add("gpu1e", Kind::adapter, "gpu1");
  cable(Fabric::ethernet, "gpu1e/eth0", "mgmt/1", {1, 1});
  add_gpu("gpu1", "g1", "gpu1a");
  add_gpu("gpu2", "g2", "gpu2a");
  lab.set_rate("g1/up", {16, 2});
  lab.set_rate("g2/up", {4, 32});
  lab.set_rate("leaf3/101", {2, 50});
  lab.count("leaf1/102", Counter::xmit_wait, 1'000'000'000);
  lab.sweep();
  const Json answer = lab.ask("bottlenecks", {{"hosts", "gpu[1-2],far1"}});
  Strings hosts;
  for (const Json& host : answer["hosts"])
    hosts.push_back(fmt::format("{} {}", host["host"].get<std::string>(), host["gbps"].get<int>()));
  EXPECT_EQ(hosts, (Strings{"gpu2 128", "far1 200", "gpu1 200"}));
  ASSERT_EQ(answer["reduced_uplinks"].size(), 1U);
  EXPECT_EQ(answer["reduced_uplinks"][0]["working"]["gbps"], 300);
  EXPECT_EQ(ports_of(answer["congested"]), Strings{"leaf1/102"});
}

}  // namespace
}  // namespace fabscope::test
