#include <fmt/core.h>
#include <gmock/gmock.h>

#include <list>

#include "base/hash.h"
#include "probes/host/interfaces.h"
#include "support/desk.h"
#include "support/refusal.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Ethernet cables as the switches report them, and as the hosts' agents do if there are any. A port is named
// as "leaf1/swp1" or "gpu1/eth0", and what is not a leaf, a spine or a "mgmt" switch is a host.
class EthernetSite : public testing::TestWithParam<bool> {
 protected:
  struct Cable {
    std::array<std::string, 2> ends;
    double gbps = 400;
    bool is_up = true;
    bool is_announced = true;                  // by the first end
    std::array<std::uint64_t, 2> pauses_sent;  // in a second
    std::array<std::uint64_t, 2> pauses{};
  };

  // gpu1 to gpu4 have eth0 on leaf1 and eth1 on leaf2, and gpu5 to gpu8 on leaf3 and leaf4.
  void add_rails() {
    for (int leaf = 1; leaf <= 4; ++leaf) {
      for (int n = 1; n <= 4; ++n)
        add(fmt::format("gpu{}/eth{}", (leaf - 1) / 2 * 4 + n, (leaf - 1) % 2),
            fmt::format("leaf{}/swp{}", leaf, n));
      for (const int spine : {1, 2})
        add(fmt::format("leaf{}/swp3{}", leaf, spine), fmt::format("spine{}/Ethernet{}/1", spine, leaf));
    }
  }
  void add_management(int hosts, double gbps = 25) {
    for (int n = 1; n <= hosts; ++n) add(fmt::format("gpu{}/eno1", n), fmt::format("mgmt1/swp{}", n), gbps);
  }
  Cable& add(const std::string& a, const std::string& b, double gbps = 400) {
    return cables.emplace_back(Cable{.ends = {a, b}, .gbps = gbps, .pauses_sent = {}});
  }
  Cable& cable(const std::string& port) {
    return *std::ranges::find_if(
        cables, [&](const Cable& one) { return one.ends[0] == port || one.ends[1] == port; });
  }
  void send_pauses(const std::string& port, std::uint64_t a_second) {
    cable(port).pauses_sent.at(cable(port).ends[0] == port ? 0 : 1) = a_second;
  }

  void poll() {
    desk.now += 30s;
    Devices polled;
    std::map<std::string, Devices> reported;
    for (Cable& one : cables) {
      for (const End end : kEnds) one.pauses.at(end) += 30 * one.pauses_sent.at(end);
      for (const End end : kEnds) {
        const std::string name = owner(one.ends.at(end));
        if (is_switch(name) ? !silent.contains(name) : GetParam() && one.is_announced)
          read(one, end, is_switch(name) ? polled : reported[name]);
      }
    }
    if (!polled.empty()) apply("snmp", polled);
    for (const auto& [host, devices] : reported) apply("ethernet@" + host, devices);
  }

  Json path(const std::string& a, const std::string& b) const {
    return desk.ask("path", {{"a", a}, {"b", b}});
  }
  Json impact(const std::string& thing) const { return desk.ask("impact", {{"thing", thing}}); }
  std::string tree(const Desk::Parameters& asked = {}) const {
    return desk.text("export slurm", asked, "tree");
  }
  // The hosts of each leaf switch of Slurm's.
  Strings groups(const Desk::Parameters& asked = {}) const {
    const Json answer = desk.ask("export slurm", asked);
    Strings nodes;
    for (const Json& line : answer.at("switches")) {
      if (line.contains("nodes") && line["nodes"].is_string()) nodes.push_back(line["nodes"]);
    }
    return nodes;
  }

  Desk desk;  // its InfiniBand, of gpu1 to gpu4, is known only once it is swept
  std::list<Cable> cables;
  std::set<std::string> silent;
  std::set<std::string> without_pause_counters;
  std::map<std::string, std::string> firmware;

 private:
  using Devices = std::map<std::string, Device>;

  static std::string owner(const std::string& port) { return port.substr(0, port.find('/')); }
  static std::string own_name(const std::string& port) { return port.substr(port.find('/') + 1); }
  static bool is_switch(const std::string& name) {
    return name.starts_with("leaf") || name.starts_with("spine") || name.starts_with("mgmt");
  }
  static Device& device_of(const std::string& port, Devices& devices) {
    const std::string name = owner(port);
    const Device device =
        is_switch(name) ? Device{"lldp:02:00:00:00:" + name, Kind::network_switch, name + ".example.org"}
                        : Device{fmt::format("mac:{:012x}", Hash().add(port).value() >> 16), Kind::adapter,
                                 name + " " + own_name(port), name};
    return devices.try_emplace(device.id, device).first->second;
  }

  void read(const Cable& one, End end, Devices& devices) {
    const std::string& own = one.ends.at(end);
    const std::string& far = one.ends.at(1 - end);
    Port port{.fabric = Fabric::ethernet,
              .port = own_name(own),
              .state = one.is_up ? PortState::up : PortState::down};
    if (one.is_up) {
      set_ethernet_rate(port, one.gbps);
      if (one.is_announced) port.remote = PortRef{device_of(far, devices).id, own_name(far)};
      port.counters.set(Counter::rcv_errors, {0});
      for (const Counter counter : {Counter::rx_bytes, Counter::tx_bytes})
        port.counters.set(counter, {static_cast<std::uint64_t>((desk.now - kStart).count()) * 1000});
      if (!without_pause_counters.contains(owner(own))) {
        port.counters.set(Counter::tx_pauses, {one.pauses.at(end)});
        port.counters.set(Counter::rx_pauses, {one.pauses.at(1 - end)});
      }
    }
    Device& device = device_of(own, devices);
    device.ports.push_back(std::move(port));
    if (!firmware.contains(owner(own))) return;
    device.model = "a switch";
    device.details = {{"firmware", firmware[owner(own)]}};
  }

  void apply(const std::string& source, const Devices& devices) {
    Snapshot snapshot{.source = source, .time = desk.now, .interval = 1min};
    for (const std::string& name : source == "snmp" ? silent : std::set<std::string>()) {
      snapshot.complete = false;
      snapshot.failures.push_back({"switch_unread", name + " did not answer"});
    }
    for (const auto& entry : devices) snapshot.devices.push_back(entry.second);
    desk.writer.apply({{source, std::move(snapshot)}});
  }
};

INSTANTIATE_TEST_SUITE_P(Hosts, EthernetSite, testing::Bool(),
                         [](const auto& info) { return info.param ? "WithAgents" : "WithoutAgents"; });

TEST_P(EthernetSite, APortIsFoundByItsNameAndASwitchWithoutItsDomain) {
  add_rails();
  add("leaf9/Ethernet0", "spine1/Ethernet8/1");
  poll();
  const Json uplink = impact("leaf2/swp31")["link"]["id"];
  for (const char* name :
       {"spine1/Ethernet2/1", "SPINE1.example.org/ethernet2/1", "spine1/Et2/1", "02:00:00:00:leaf2/swp31"})
    EXPECT_EQ(impact(name)["link"]["id"], uplink) << name;
  EXPECT_EQ(impact("gpu3/eth1")["link"]["id"], impact("leaf2/swp3")["link"]["id"]);
  EXPECT_EQ(desk.ask("show", {{"thing", "spine1/Ethernet2/1"}})["id"], uplink);
  EXPECT_THAT(refusal([&] { impact("spine1/Ethernet9/1"); }), HasSubstr("such as spine1/Ethernet"));
  EXPECT_THAT(refusal([&] { impact("leaf9/eth0"); }), HasSubstr("no link"));
  EXPECT_THAT(refusal([&] { impact("leaf2.other.org"); }), HasSubstr("nothing is called"));
}

TEST_P(EthernetSite, APathIsAnyOfTheEqualOnesAndNeverOverTheManagementNetwork) {
  add_rails();
  add_management(8);
  add("mgmt1/swp31", "spine1/Ethernet9/1", 100);
  poll();
  Json answer = path("gpu1", "gpu5");
  EXPECT_EQ(answer["hops"].size(), 4U);
  EXPECT_EQ(answer["equal_paths"], 8);
  EXPECT_THAT(answer["basis"].get<std::string>(), HasSubstr("equal-cost"));

  cable("gpu1/eth0").is_up = cable("gpu1/eth1").is_up = false;
  poll();
  EXPECT_EQ(path("gpu1", "gpu5")["connected"], false);
}

TEST_P(EthernetSite, TriageNamesAFailedUplinkOnlyBetweenHostsThatCrossIt) {
  add_rails();
  poll();
  const std::string since = format_time(desk.now);
  cable("leaf3/swp31").is_up = false;
  poll();
  const Json across = desk.ask("triage", {{"hosts", "gpu[1,5]"}, {"since", since}});
  ASSERT_EQ(across["suspects"].size(), 1U);
  EXPECT_EQ(across["suspects"][0]["id"], impact("leaf3/swp31")["link"]["id"]);
  EXPECT_THAT(across["basis"].get<std::string>(), HasSubstr("equal-cost"));
  EXPECT_TRUE(desk.ask("triage", {{"hosts", "gpu[5-8]"}, {"since", since}})["suspects"].empty());
  EXPECT_THAT(desk.text("bottlenecks", {{"hosts", "gpu[1,5]"}}), HasSubstr("has 1 of 2 uplinks"));
}

TEST_P(EthernetSite, AManagementCableDoesNotSaveAHostThatLosesItsLastFastOne) {
  add_rails();
  add_management(8);
  poll();
  EXPECT_EQ(impact("leaf1/swp31")["risk"], "none");
  EXPECT_TRUE(impact("leaf1/swp31")["commands"].is_null());
  EXPECT_EQ(impact("leaf1")["risk"], "reduced");
  EXPECT_EQ(impact("mgmt1")["risk"], "reduced");
  cable("gpu1/eth1").is_up = false;
  poll();
  EXPECT_EQ(impact("leaf1")["cut_off"], Json({"gpu1"}));
}

TEST_P(EthernetSite, OneFasterCableToStorageDoesNotDisplaceTheRails) {
  add_rails();
  add_management(8, 600);
  add("mgmt1/swp31", "spine1/Ethernet9/1");
  poll();
  EXPECT_EQ(path("gpu1", "gpu5")["hops"].size(), 4U);
  EXPECT_EQ(impact("mgmt1")["risk"], "reduced");
  EXPECT_EQ(groups(), (Strings{"gpu[1-4]", "gpu[5-8]"}));
}

TEST_P(EthernetSite, DrainingTheKnownHostsIsNotEnoughWhereOthersAreCutOff) {
  add_rails();
  add("dark/eth0", "leaf1/swp9").is_announced = false;
  poll();
  EXPECT_EQ(impact("leaf1")["risk"], "unknown");
  EXPECT_EQ(impact("leaf1")["reduced"].size(), 4U);
}

TEST_P(EthernetSite, CuttingOffWhatIsNotKnownIsNeverSafe) {
  add_rails();
  add("dark/eth0", "leaf5/swp1").is_announced = false;
  add("leaf5/swp31", "spine1/Ethernet5/1");
  add("leaf6/swp31", "spine1/Ethernet6/1");
  add("leaf6/swp32", "spine2/Ethernet6/1");
  silent = {"leaf6"};
  poll();
  for (const char* thing : {"leaf5/swp1", "leaf5/swp31", "leaf5", "leaf6"})
    EXPECT_EQ(impact(thing)["risk"], "unknown") << thing;
  EXPECT_THAT(impact("leaf5")["basis"].get<std::string>(), HasSubstr("1 far end that did not announce"));
  EXPECT_THAT(impact("leaf6")["basis"].get<std::string>(), HasSubstr("whose ports are not read"));
  EXPECT_EQ(impact("leaf6/swp31")["risk"], "none");
}

TEST_P(EthernetSite, HostsBehindALeafWithNoUplinkAreUnfitAndDrained) {
  add_rails();
  poll();
  EXPECT_EQ(desk.ask("fit", {{"host", "gpu5"}, {"fabric", "ethernet"}})["fit"], "yes");
  cable("leaf3/swp31").is_up = cable("leaf3/swp32").is_up = false;
  poll();
  EXPECT_EQ(desk.ask("fit", {{"host", "gpu5"}, {"fabric", "ethernet"}})["fit"], "no");
  EXPECT_EQ(desk.text("export drain", {}, "hosts"), "gpu[5-8]\n");
}

TEST_P(EthernetSite, OfTwoLeavesWithAsManyHostsTheOneThatKeepsTheSpinesIsTheFabric) {
  for (const int leaf : {1, 2}) {
    add(fmt::format("gpu{}/eth0", leaf), fmt::format("leaf{}/swp1", leaf));
    add(fmt::format("leaf{}/swp31", leaf), fmt::format("spine1/Ethernet{}/1", leaf));
  }
  poll();
  EXPECT_EQ(impact("leaf1/swp31")["cut_off"], Json({"gpu1"}));
  EXPECT_EQ(impact("leaf2/swp31")["cut_off"], Json({"gpu2"}));
  silent = {"leaf1"};
  for (int times = 0; times < 2; ++times) poll();
  EXPECT_THAT(impact("leaf2")["basis"].get<std::string>(), Not(HasSubstr("whatever is on leaf1")));
}

TEST_P(EthernetSite, TheSourceOfPausesIsWhoeverIsNotPausedItselfHoweverFewItSends) {
  add_rails();
  poll();
  send_pauses("gpu5/eth0", 600);
  send_pauses("leaf3/swp31", 20000);
  send_pauses("spine1/Ethernet1/1", 30000);
  send_pauses("leaf1/swp2", 9000);
  poll();
  const Json answer = desk.ask("congestion");
  ASSERT_EQ(answer["count"], 1);
  const Json& queue = answer["items"][0];
  EXPECT_EQ(queue["cause"], "receiver");
  EXPECT_THAT(queue["text"].get<std::string>(), HasSubstr("The source of the pauses is gpu5 eth0"));
  EXPECT_EQ(queue["hosts"], Json({"gpu2"}));
  EXPECT_THAT(desk.text("congestion"), Not(HasSubstr("forwarding")));
}

TEST_P(EthernetSite, ASwitchIsTheSourceOfPausesOnlyIfAllOfItsPortsAreRead) {
  add_rails();
  add("leaf5/swp31", "spine1/Ethernet5/1");
  add("leaf6/swp31", "spine1/Ethernet6/1");
  add("store1/eth0", "leaf6/swp1").is_announced = false;
  silent = {"leaf5"};
  without_pause_counters = {"leaf6"};
  poll();
  send_pauses("leaf3/swp31", 9000);
  send_pauses("leaf5/swp31", 8000);
  send_pauses("leaf6/swp31", 7000);
  poll();
  const Json queues = desk.ask("congestion")["items"];
  ASSERT_EQ(queues.size(), 3U);
  EXPECT_THAT(queues[0]["text"].get<std::string>(), HasSubstr("The source of the pauses is leaf3"));
  EXPECT_EQ(queues[1]["cause"], "unknown");
  EXPECT_EQ(queues[2]["cause"], "unknown");
  EXPECT_THAT(desk.text("top"), HasSubstr("pause frames were not read on 1 link"));
  EXPECT_THAT(desk.text("top"), Not(HasSubstr("port clear")));
}

TEST_P(EthernetSite, SlurmAndKubernetesGroupHostsByTheirRails) {
  add_rails();
  add_management(12);
  poll();
  EXPECT_EQ(groups(), (Strings{"gpu[1-4]", "gpu[5-8]"}));
  EXPECT_EQ(groups({{"compute", "mgmt1"}}), Strings{"gpu[1-12]"});
  const Json nodes =
      desk.ask("export kubernetes", {{"hosts", "gpu[1,4,5]"}, {"leaf_label", "leaf"}})["nodes"];
  EXPECT_EQ(nodes[0]["labels"]["leaf"], "leaf-02000000leaf1");
  EXPECT_EQ(nodes[1]["labels"]["leaf"], "leaf-02000000leaf1");
  EXPECT_EQ(nodes[2]["labels"]["leaf"], "leaf-02000000leaf3");
}

TEST_P(EthernetSite, AManagementSwitchOnTheSameSpinesPlacesNoHost) {
  for (int n = 1; n <= 4; ++n) add(fmt::format("gpu{}/eth0", n), fmt::format("leaf{}/swp{}", (n + 1) / 2, n));
  add_management(4);
  for (const std::string name : {"leaf1", "leaf2", "mgmt1"}) add(name + "/swp31", "spine1/" + name);
  poll();
  EXPECT_EQ(groups(), (Strings{"gpu[1-2]", "gpu[3-4]"}));
}

TEST_P(EthernetSite, EthernetBesideInfinibandChangesNeitherAPathNorSlurmsTree) {
  desk.sweep();
  // It is faster than the InfiniBand, and has far more hosts.
  add_management(40, 800);
  poll();
  EXPECT_EQ(groups(), Strings{"gpu[1-4]"});
  EXPECT_EQ(path("gpu1", "gpu2")["hops"][0]["fabric"], "infiniband");
  EXPECT_EQ(path("gpu1", "gpu2")["equal_paths"], 2);
  EXPECT_EQ(path("gpu1", "gpu40")["hops"][0]["fabric"], "ethernet");
  desk.set_state("gpu1a/1", PortState::down);
  desk.set_state("gpu1b/1", PortState::down);
  desk.sweep();
  EXPECT_EQ(path("gpu1", "gpu2")["connected"], false);
}

TEST_P(EthernetSite, RailsOfEthernetCarryTheJobsOfHostsWhoseInfinibandIsSlower) {
  desk.sweep();
  for (int n = 0; n < 16; ++n)
    add(fmt::format("gpu{}/eth{}", n / 4 + 1, n % 4), fmt::format("leaf{}/swp{}", 11 + n / 8, n));
  for (const std::string name : {"leaf11", "leaf12"}) add(name + "/swp31", "spine11/" + name);
  poll();
  EXPECT_EQ(groups(), (Strings{"gpu[1-2]", "gpu[3-4]"}));
  EXPECT_EQ(path("gpu1", "gpu3")["hops"][0]["fabric"], "ethernet");
  EXPECT_EQ(impact("leaf11")["cut_off"], Json({"gpu1", "gpu2"}));
}

TEST_P(EthernetSite, ASwitchThatHostsOnlyHearMakesNoTree) {
  add_management(4);
  silent = {"mgmt1"};
  poll();
  EXPECT_THAT(refusal([&] { tree(); }), HasSubstr("Ethernet needs the probe snmp"));
}

TEST_P(EthernetSite, LeavesWhoseHostsRunNoLldpStandBelowTheirSpines) {
  add_rails();
  for (Cable& one : cables) one.is_announced = !one.ends[0].starts_with("gpu");
  poll();
  const Json nodes = desk.ask("map")["nodes"];
  ASSERT_EQ(nodes.size(), 6U);
  for (const Json& node : nodes)
    EXPECT_EQ(node["y"], node["name"].get<std::string>().starts_with("leaf") ? 1 : 2) << node;
}

TEST_P(EthernetSite, VerifyFindsSwappedRailsAndIgnoresTheManagementNetwork) {
  add_rails();
  add_management(8);
  std::swap(cable("leaf1/swp2").ends[0], cable("leaf2/swp2").ends[0]);
  poll();
  const Json answer = desk.ask("verify");
  EXPECT_EQ(answer["pattern"]["hosts_on_rails"], 8);
  EXPECT_EQ(answer["pattern"]["leaves"], 4);
  ASSERT_EQ(answer["findings"].size(), 2U);
  EXPECT_EQ(answer["findings"][0]["kind"], "wrong_rail");
  EXPECT_THAT(answer["findings"][0]["text"].get<std::string>(), HasSubstr("where 3 of 4 hosts have eth1"));
}

TEST_P(EthernetSite, VerifyCountsUplinksEvenWhereHostsRunNoLldp) {
  add_rails();
  for (Cable& one : cables) one.is_announced = !one.ends[0].starts_with("gpu");
  cable("leaf3/swp32").is_up = false;
  cable("leaf4/swp32").is_announced = false;
  add("leaf5/swp31", "spine1/Ethernet5/1");
  silent = {"leaf5"};
  poll();
  const Json answer = desk.ask("verify");
  ASSERT_EQ(answer["findings"].size(), 1U) << answer;
  EXPECT_THAT(answer["findings"][0]["action"].get<std::string>(), HasSubstr("at port swp32 to spine2"));
  EXPECT_THAT(answer["notes"].dump(), HasSubstr("could not all be read: 2")) << "leaf4 and leaf5";
}

TEST_P(EthernetSite, VerifyDoesNotPassOneSwitchForTheFabric) {
  add("gpu1/eth0", "leaf1/swp1");
  add("leaf1/swp31", "spine1/Ethernet1/1");
  silent = {"spine1"};
  poll();
  const Json answer = desk.ask("verify");
  EXPECT_EQ(answer["verdict"], "warning");
  EXPECT_THAT(answer["notes"].dump(), HasSubstr("known only as neighbours, and so not checked: 1"));
}

TEST_P(EthernetSite, NoSubnetManagerIsMissed) {
  add_rails();
  poll();
  poll();
  EXPECT_TRUE(desk.ask("subnets", {{"at", format_time(desk.now - 10s)}})["items"].empty());
  EXPECT_TRUE(desk.ask("subnets")["items"].empty());
  desk.sweep();
  EXPECT_EQ(desk.ask("subnets")["items"].size(), 1U);
}

TEST_P(EthernetSite, ASwitchThatHasNeverAnsweredIsNoCleanBill) {
  add_rails();
  poll();
  EXPECT_EQ(desk.ask("summary")["verdict"], "ok");
  add("leaf5/swp31", "spine1/Ethernet5/1");
  silent = {"leaf5"};
  poll();
  EXPECT_EQ(desk.ask("summary")["verdict"], "warning");
}

TEST_P(EthernetSite, ASwitchsReleasesAreOrderedByTheirNumbers) {
  add_rails();
  for (const auto& [older, newer] : {std::pair("4.28.9M", "4.28.10.1M"), std::pair("9.3(10)", "9.4(1)"),
                                     std::pair("21.2R10", "21.4R3-S5")}) {
    firmware = {{"leaf1", older}, {"leaf2", newer}, {"leaf3", newer}};
    poll();
    const Json behind = desk.ask("inventory", {{"note", "firmware_differs"}})["items"];
    ASSERT_EQ(behind.size(), 1U) << older;
    EXPECT_EQ(behind[0]["firmware"], older);
  }
}

}  // namespace
}  // namespace fabscope::test
