#include <fmt/core.h>
#include <gmock/gmock.h>
#include <infiniband/mad.h>

#include "graph/builder.h"
#include "probes/infiniband/nodes.h"
#include "probes/infiniband/probe.h"
#include "probes/modules/ethtool.h"
#include "support/scripted_fabric.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using modules::Eeprom;
using Node = ScriptedFabric::Node;
using Levels = std::vector<double>;

void put(Eeprom& eeprom, int page, int offset, const std::string& bytes) {
  std::copy(bytes.begin(), bytes.end(), eeprom[page].begin() + offset);
}
void put(Eeprom& eeprom, int page, int offset, const std::vector<int>& words) {
  for (const int word : words)
    put(eeprom, page, std::exchange(offset, offset + 2),
        std::string{static_cast<char>(word >> 8), static_cast<char>(word)});
}

// `technology` is byte 147, and `connector` byte 130.
Eeprom qsfp(char technology, char connector) {
  Eeprom eeprom;
  put(eeprom, 0, 0, "\x11");
  put(eeprom, 0, 22, std::vector{0x2d80});
  put(eeprom, 0, 34, std::vector{10000, 5012, 1000, 0});
  put(eeprom, 0, 50, std::vector{12589, 10000, 10000, 10000});
  put(eeprom, 0, 128, std::string{'\x11', 0, connector});
  put(eeprom, 0, 146, std::string{30, technology} + "Acme Optics     ");
  put(eeprom, 0, 168, "AOC-200G-30M    ");
  put(eeprom, 0, 196, "SN0042          ");
  put(eeprom, 0, 220, "\x0c");
  return eeprom;
}

Eeprom osfp() {
  Eeprom eeprom;
  put(eeprom, 0, 0, "\x19");
  put(eeprom, 0, 14, std::vector{0x4840});
  put(eeprom, 0, 128, "\x19" + std::string("Acme Optics     "));
  put(eeprom, 0, 148, "TWIN-800G       A1SN0800          ");
  put(eeprom, 0, 202, "\x54\x23");  // 20 m, with no connector
  put(eeprom, 1, 160, "\x07");
  put(eeprom, 0x11, 154, std::vector{1, 1, 1, 1, 10000, 10000, 10000, 19953});
  put(eeprom, 0x11, 186, std::vector{1, 1, 1, 1, 10000, 1000, 100, 10});
  return eeprom;
}

// By the real ethtool, from the same bytes.
Module by_ethtool(Eeprom eeprom) {
  const Shell shell;
  std::string image(eeprom[0].begin(), eeprom[0].end());
  shell.write("eeprom", image.append(eeprom[1].begin() + 128, eeprom[1].end()));
  return modules::parse_ethtool(
             shell.out(
                 "FAKE_EEPROM=eeprom LD_PRELOAD=$BUILD/tests/libmodule_eeprom.so /usr/sbin/ethtool -m lo"))
      .value();
}

TEST(Modules, OfSff8636ReadAsEthtoolReadsThem) {
  const Module cable = modules::decode_eeprom(qsfp(0, 0x23), {0, 1, 2, 3});
  EXPECT_EQ(cable, (Module{Medium::active_optical,
                           "Acme Optics",
                           "AOC-200G-30M",
                           "SN0042",
                           30,
                           45.5,
                           {0, -3, -10, -40},
                           {1, 0, 0, 0}}));
  for (const Eeprom& eeprom : {qsfp(0, 0x23), qsfp(0x40, 0x0c), qsfp('\xa0', 0x23)})
    EXPECT_EQ(by_ethtool(eeprom), modules::decode_eeprom(eeprom, {0, 1, 2, 3}));
  EXPECT_EQ(by_ethtool(qsfp(0x40, 0x0c)).medium, Medium::transceiver);
  EXPECT_TRUE(by_ethtool(qsfp('\xa0', 0x23)).rx_dbm.empty());
}

TEST(Modules, OfCmisReadAsEthtoolReadsThem) {
  Module cable = modules::decode_eeprom(osfp(), {4, 5, 6, 7});
  EXPECT_EQ(cable, (Module{Medium::active_optical,
                           "Acme Optics",
                           "TWIN-800G",
                           "SN0800",
                           20,
                           72.25,
                           {0, -10, -20, -30},
                           {0, 0, 0, 3}}));
  cable.rx_dbm = cable.tx_dbm = {};  // the ioctl has no page of lanes
  EXPECT_EQ(by_ethtool(osfp()), cable);
  EXPECT_EQ(modules::parse_ethtool("netlink error: Operation not supported"), std::nullopt);
}

TEST(Modules, OfAHostAreReadByTheRealEthtoolWhenAskedFor) {
  const Shell shell;
  const Eeprom eeprom = qsfp(0, 0x23);
  shell.write("eeprom", {eeprom.at(0).begin(), eeprom.at(0).end()});
  const std::string scan =
      "PATH=$PATH:/usr/sbin FAKE_EEPROM=eeprom LD_PRELOAD=$BUILD/tests/libmodule_eeprom.so fabscope scan "
      "--probe ethernet "
      "--interface lo --format snapshot {} | jq -r '.devices[0].ports[0].module.serial'";
  EXPECT_EQ(shell.out(fmt::format(fmt::runtime(scan), "--cables")), "SN0042");
  EXPECT_EQ(shell.out(fmt::format(fmt::runtime(scan), "")), "null");
}

// We are on port 1 of a leaf, with other hosts on the rest.
class ScriptedCables : public testing::Test {
 protected:
  ScriptedCables() {
    for (int number = 1; number <= 39; ++number) {
      hosts.push_back(&fabric->add(fmt::format("gpu{} mlx5_0", number)));
      fabric->cable(*hosts.back(), 1, leaf, number);
      hosts.back()->cages[0] = qsfp(0, 0x23);
      leaf.cages[(number - 1) / 2] = osfp();
    }
    fabric->attach(*hosts[0]);
  }

  static PortRef ref(const Node& node, int number) {
    return {infiniband::guid_id(node.guid), std::to_string(number)};
  }
  // Returns how many modules it read.
  int sweep(const SweepControl& control = {}) {
    fabric->seen = {};
    snapshot = probe.collect(control);
    normalize(snapshot);
    int read = 0;
    for (const Device& device : snapshot.devices) {
      for (const Port& one : device.ports) read += one.module.empty() ? 0 : 1;
    }
    return read;
  }
  const Port& port(const Node& node, int number) const {
    return *find_port(snapshot, Fabric::infiniband, ref(node, number));
  }

  std::shared_ptr<ScriptedFabric> fabric = std::make_shared<ScriptedFabric>();
  Node& leaf = fabric->add("leaf", 42);
  std::vector<Node*> hosts;
  Probe probe = infiniband::make_probe(fabric, {});
  Snapshot snapshot;
};

TEST_F(ScriptedCables, OnlyANarrowLinksAreReadEachByItsOwnCageAndLanes) {
  EXPECT_EQ(sweep(), 0);
  leaf.ports[6].info = hosts[5]->ports[1].info = {{IB_PORT_LINK_WIDTH_ACTIVE_F, 16}};
  put(leaf.cages[2], 0, 166, "THIRD   ");
  EXPECT_EQ(sweep(), 2);
  EXPECT_EQ(port(leaf, 6).module.at(0).serial, "THIRD");
  EXPECT_EQ(port(leaf, 6).module.at(0).rx_dbm, (Levels{0, -10, -20, -30}));
  EXPECT_EQ(port(*hosts[5], 1).module.at(0).serial, "SN0042");
  EXPECT_EQ(fabric->seen.not_gets, 0);
  EXPECT_EQ(sweep({.all_modules = true}), 78);
  EXPECT_LE(fabric->seen.most_smps, 16);
}

TEST_F(ScriptedCables, RegistersAreReadByTheVendorsClassWithItsKeyOrElseBySmps) {
  leaf.has_vendor_class = hosts[5]->has_vendor_class = hosts[5]->vendor_class_silent = true;
  put(leaf.cages[2], 0, 166, "THIRD   ");
  leaf.vs_key = 0x77;
  const SweepControl control{.suspects = {ref(leaf, 6), ref(*hosts[5], 1)}};
  EXPECT_EQ(sweep(control), 1);
  probe = infiniband::make_probe(fabric, {.keys = {.vs_key = 0x77}});
  EXPECT_EQ(sweep(control), 2);
  EXPECT_EQ(port(leaf, 6).module.at(0).serial, "THIRD");
  EXPECT_EQ(fabric->seen.not_gets, 0);
}

TEST_F(ScriptedCables, FecCountersOfPinnedPortsAreSampledInRotation) {
  for (int number = 2; number <= 39; ++number) {
    for (ScriptedFabric::Port* end : {&leaf.ports[number], &hosts[number - 1]->ports[1]}) {
      end->fec_mode = 3;
      end->counters[IB_PC_ERR_SYM_F] = number == 2 ? 100 : 65535;
    }
  }
  std::set<PortRef> sampled;
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(sweep({.routine = true}), 0);
    int count = 0;
    for (const Device& device : snapshot.devices) {
      for (const Port& one : device.ports) {
        if (!one.counters.get(Counter::fec_uncorrected_blocks)) continue;
        ++count;
        sampled.insert({device.id, one.port});
      }
    }
    EXPECT_EQ(count, 64);
  }
  EXPECT_EQ(sampled.size(), 2U * 37);
  EXPECT_FALSE(sampled.contains(ref(leaf, 2)));
}

TEST_F(ScriptedCables, FecCountersAreReadInTheLayoutOfTheirMode) {
  leaf.ports[2].fec_mode = 2;
  leaf.ports[2].fec = {{IB_PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE0_F, 5},
                       {IB_PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE3_F, 900},
                       {IB_PESC_PORT_FEC_CORR_BLOCK_CTR_F, 800},
                       {IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F, 3},
                       {IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F, UINT32_MAX}};
  leaf.ports[3].fec_mode = 1;
  leaf.ports[3].fec = {{IB_PESC_FEC_CORR_BLOCK_CTR_LANE1_F, 40},
                       {IB_PESC_FEC_CORR_BLOCK_CTR_LANE2_F, 2},
                       {IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE3_F, 7}};
  sweep({.inspected = {ref(leaf, 2), ref(leaf, 3), ref(leaf, 4), ref(leaf, 42)}});
  EXPECT_EQ(port(leaf, 2).module.at(0).corrected_symbols, (std::vector<std::uint64_t>{5, 0, 0, 900}));
  EXPECT_EQ(port(leaf, 2).counters.get(Counter::fec_corrected_blocks), Count{800});
  EXPECT_EQ(port(leaf, 2).counters.get(Counter::fec_uncorrected_blocks), Count{3});
  EXPECT_EQ(port(leaf, 2).counters.get(Counter::fec_corrected_symbols), std::nullopt);
  EXPECT_EQ(port(leaf, 3).counters.get(Counter::fec_corrected_blocks), Count{42});
  EXPECT_EQ(port(leaf, 3).counters.get(Counter::fec_uncorrected_blocks), Count{7});
  EXPECT_EQ(port(leaf, 4).counters.get(Counter::fec_corrected_blocks), std::nullopt);
  EXPECT_EQ(port(leaf, 42).module.at(0).medium, Medium::none);
}

TEST_F(ScriptedCables, AServerReadsASuspectOnceAndAgainWhenItHasBeenDown) {
  const SweepControl control{.suspects = {ref(leaf, 9)}, .routine = true};
  EXPECT_EQ(sweep(control), 1);
  EXPECT_EQ(sweep(control), 0);
  leaf.ports[9].counters[IB_PC_LINK_DOWNED_F] = 1;
  EXPECT_EQ(sweep(control), 1);
}

TEST_F(ScriptedCables, HardwareThatOffersNoneNeitherFailsNorStallsASweep) {
  SweepControl control;
  for (Node* host : hosts) {
    host->registers_silent = true;
    control.suspects.insert(ref(*host, 1));
  }
  EXPECT_EQ(sweep(control), 0);
  EXPECT_TRUE(snapshot.complete && snapshot.failures.empty());
  EXPECT_LT(fabric->seen.elapsed, std::chrono::seconds{5});
  leaf.cages.clear();
  sweep({.inspected = {ref(leaf, 2)}});
  EXPECT_THAT(port(leaf, 2).details,
              testing::Contains(Detail{"module", "not read: it does not support the query"}));
}

TEST_F(ScriptedCables, ASampleAsksItsOwnAdaptersAloneAndNeverAnotherInTheirPlace) {
  sweep({.routine = true});
  hosts[3]->ports[1].counters[IB_PC_EXT_XMT_BYTES_F] = 25;
  fabric->cable(*hosts[20], 1, leaf, 5);
  fabric->seen = {};
  snapshot = probe.sample({ref(*hosts[3], 1).device, ref(*hosts[4], 1).device}, {});
  normalize(snapshot);
  EXPECT_EQ(port(*hosts[3], 1).counters.get(Counter::tx_bytes), Count{100});
  EXPECT_TRUE(port(*hosts[4], 1).counters.empty());
  EXPECT_EQ(fabric->seen.requests, 6);
}

}  // namespace
}  // namespace fabscope::test
