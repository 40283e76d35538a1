#include "graph/builder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "graph/identity.h"
#include "support/lab.h"

namespace fabscope::test {
namespace {

Device with_port(const std::string& own, PortState state, const std::string& far = "") {
  const PortRef ref = port_ref(own);
  Port port{.port = ref.port, .state = state};
  if (!far.empty()) port.remote = port_ref(far);
  return {.id = ref.device, .kind = Kind::network_switch, .ports = {port}};
}

std::vector<Wire> wires_of(std::vector<Device> devices) {
  Snapshot snapshot{.devices = std::move(devices)};
  normalize(snapshot);
  return join_ports(snapshot);
}

TEST(Builder, ALinkHasOneIdWhicheverEndWasSeen) {
  const auto from_a = wires_of({with_port("a/1", PortState::up, "b/2")});
  const auto from_b = wires_of({with_port("b/2", PortState::up, "a/1")});
  ASSERT_EQ(from_a.size(), 1U);
  EXPECT_EQ(from_a, from_b);
  EXPECT_EQ(link_id(from_a[0]), link_id({Fabric::infiniband, port_ref("b/2"), port_ref("a/1")}));
}

// Ids are stored in databases and pasted into tickets.
TEST(Builder, LinkIdsNeverChange) {
  EXPECT_EQ(link_id({Fabric::infiniband, port_ref("a/1"), port_ref("b/2")}), "l8353e914eb8852");
}

TEST(Builder, AnUnusedPortMakesNoLinkAndAnAnonymousEndMakesOne) {
  const auto wires = wires_of({with_port("a/1", PortState::down), with_port("a/2", PortState::up)});
  EXPECT_EQ(wires, (std::vector<Wire>{{Fabric::infiniband, port_ref("a/2"), std::nullopt}}));
}

TEST(Builder, PortsThatNameEachOtherWinOverAThird) {
  const auto wires = wires_of({with_port("a/1", PortState::up, "c/1"), with_port("b/1", PortState::up, "c/1"),
                               with_port("c/1", PortState::up, "b/1")});
  EXPECT_EQ(wires, (std::vector<Wire>{{Fabric::infiniband, port_ref("b/1"), port_ref("c/1")},
                                      {Fabric::infiniband, port_ref("a/1"), std::nullopt}}));
}

// Few names, so that claims conflict and records repeat.
std::vector<Device> random_records(std::mt19937& random) {
  const auto any_port = [&] {
    return std::string(1, "abcde"[random() % 5]) + "/" + std::to_string(random() % 4 * 4);
  };
  std::vector<Device> records;
  for (auto left = random() % 30; left > 0; --left) {
    const std::string own = any_port();
    const auto state = static_cast<PortState>(random() % 5);
    records.push_back(with_port(own, state, random() % 4 == 0 ? "" : any_port()));
    records.back().name = std::string(random() % 3, 'n');
  }
  return records;
}

TEST(Builder, TheOrderOfRecordsAndPortsLeavesNoTrace) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    Snapshot first{.devices = random_records(random)};
    Snapshot second = first;
    std::shuffle(second.devices.begin(), second.devices.end(), random);
    normalize(first);
    normalize(second);
    ASSERT_EQ(first, second) << "seed " << seed;
    for (Device& device : second.devices) std::shuffle(device.ports.begin(), device.ports.end(), random);
    normalize(second);
    ASSERT_EQ(join_ports(first), join_ports(second)) << "seed " << seed;
    ASSERT_EQ(digest(first), digest(second)) << "seed " << seed;
  }
}

TEST(Builder, EveryPortWithSignalIsInExactlyOneWire) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    Snapshot snapshot{.devices = random_records(random)};
    normalize(snapshot);
    std::set<PortRef> ends;
    for (const Wire& wire : join_ports(snapshot)) {
      ASSERT_TRUE(ends.insert(wire.a).second && (!wire.b || ends.insert(*wire.b).second)) << "seed " << seed;
    }
    for (const Device& device : snapshot.devices) {
      for (const Port& port : device.ports) {
        ASSERT_TRUE(!has_signal(port.state) || ends.contains({device.id, port.port})) << "seed " << seed;
      }
    }
  }
}

TEST(Identities, ADeviceGoesUnderItsGuidWhicheverSourceComesFirst) {
  for (const bool fabric_first : {true, false}) {
    Identities identities;
    if (fabric_first) identities.learn("ib:0x10", {"ib:0x11"});
    identities.learn("pci:gpu1/0000:1a:00.0", {"ib:0x11"});
    if (!fabric_first) identities.learn("ib:0x10", {"ib:0x11"});
    EXPECT_EQ(identities.resolve("pci:gpu1/0000:1a:00.0"), "ib:0x10");
    EXPECT_EQ(identities.resolve("ib:0x11"), "ib:0x10");
  }
}

TEST(Identities, ANewCardInTheSameSlotIsAnotherDevice) {
  Identities identities;
  identities.learn("ib:0x10", {"pci:gpu1/0000:1a:00.0"});
  identities.learn("ib:0x20", {"pci:gpu1/0000:1a:00.0"});
  EXPECT_EQ(identities.resolve("ib:0x10"), "ib:0x10");
  EXPECT_EQ(identities.resolve("pci:gpu1/0000:1a:00.0"), "ib:0x20");
}

}  // namespace
}  // namespace fabscope::test
