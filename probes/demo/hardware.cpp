#include "probes/demo/hardware.h"

#include <fmt/core.h>

#include <array>

#include "probes/facts.h"
#include "probes/host/interfaces.h"
#include "probes/infiniband/nodes.h"

namespace fabscope {
namespace {

constexpr std::string_view kHeardOnly = "mac:";

// From the range that no maker is given.
std::string simulated_mac(int tier, int number) {
  return fmt::format("02:00:00:{:02x}:{:02x}:{:02x}", tier, number >> 8, number & 0xff);
}

std::vector<Detail> simulated_facts(const char* board, const char* firmware, std::uint64_t guid) {
  return {{facts::kBoard, board},
          {facts::kFirmware, firmware},
          {facts::kSerial, fmt::format("SIM{:09X}", guid & 0xfffffffff)}};
}

}  // namespace

Device DemoHardware::adapter(int number, const std::string& host, int rail, bool has_agent) const {
  if (is_ethernet() && !has_agent) {
    return {std::string(kHeardOnly) + simulated_mac(0, number), Kind::adapter,
            fmt::format("{} eth{}", host, rail), host};
  }
  const std::uint64_t guid = 0x0002c90400000010 + 0x10ULL * number;
  // One was missed by the last upgrade.
  const bool is_behind = number == 5;
  const char* firmware =
      is_ethernet() ? (is_behind ? "28.35.2000" : "28.39.1002") : (is_behind ? "20.35.2000" : "20.39.1002");
  return {.id = infiniband::guid_id(guid),
          .kind = Kind::adapter,
          .name = fmt::format("{} mlx5_{}", host, rail),
          .host = host,
          .model = infiniband::model_name(0x2c9, is_ethernet() ? 0x1021 : 0x101b),
          .details = simulated_facts("SIM_ADAPTER", firmware, guid)};
}

Device DemoHardware::network_switch(int tier, int number) const {
  constexpr std::array kRoles{"leaf", "spine", "core"};
  const std::uint64_t guid = 0x0002c90300000000 + 0x100000ULL * tier + 0x10ULL * number;
  return {.id = is_ethernet() ? "lldp:" + simulated_mac(tier, number) : infiniband::guid_id(guid),
          .kind = Kind::network_switch,
          .name = fmt::format("{}{:04}", kRoles.at(tier - 1), number + 1),
          .model = is_ethernet() ? "Simulated 400G switch" : infiniband::model_name(0x2c9, 0xd2f0),
          .details = simulated_facts("SIM_SWITCH", is_ethernet() ? "5.9.1" : "27.2012.1010", guid)};
}

std::string DemoHardware::port_name(const Device& device, int number) const {
  if (!is_ethernet()) return std::to_string(number + 1);
  // An adapter's name ends in its rail.
  return device.kind == Kind::adapter ? fmt::format("eth{}", device.name.str().back())
                                      : fmt::format("swp{}", number + 1);
}

Port DemoHardware::port(const std::string& name, PortRef remote) const {
  Port port{.fabric = fabric_, .port = name, .state = PortState::up, .remote = std::move(remote)};
  if (is_ethernet()) {
    set_ethernet_rate(port, 400);
  } else {
    port.rate = port.enabled = {4, 50};
  }
  return port;
}

const std::vector<Counter>& DemoHardware::counters() const {
  using enum Counter;
  static const std::vector kOfInfiniband{symbol_errors, link_recoveries, link_downs,
                                         rcv_errors,    xmit_discards,   xmit_wait};
  static const std::vector kOfEthernet{symbol_errors, rcv_errors, rx_discards,
                                       xmit_discards, rx_pauses,  tx_pauses};
  return is_ethernet() ? kOfEthernet : kOfInfiniband;
}

Module DemoHardware::transceiver(const char* serial, double lost_db) const {
  return {.medium = Medium::transceiver,
          .vendor = "Simulated",
          .part = is_ethernet() ? "400G-DR4" : "HDR-SR4",
          .serial = serial,
          .temperature_c = 48 + 2 * lost_db,
          .rx_dbm = {0.4, 0.2, 0.6 - lost_db, 0.3},
          .tx_dbm = {1.2, 1.1, 1.3, 1.2}};
}

bool DemoHardware::is_read(const Device& device) { return !device.id.starts_with(kHeardOnly); }

}  // namespace fabscope
