#include "probes/snmp/interfaces.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <set>

#include "base/ranges.h"
#include "base/text.h"
#include "graph/port_names.h"
#include "probes/ethernet/lldp.h"
#include "probes/host/interfaces.h"

namespace fabscope::snmp {
namespace {

using enum Column;

// Linux gives its bonds and bridges this type too.
bool may_have_a_cable(const Walk& walk, const Oid& index, const Interface& interface) {
  constexpr auto kEthernetTypes = std::to_array<std::uint64_t>({6, 7, 62, 69, 117});
  const auto type = walk.number(ifType, index);
  return (type ? contains(kEthernetTypes, *type) : !interface.name.starts_with('#')) &&
         !ethernet::is_stacked(interface.name);
}

// A name must be one port's alone. Some switches give every port the same ifName, and Linux the same ifDescr.
void name_interfaces(const Walk& walk, Interfaces& interfaces) {
  std::map<std::string, int> given;
  std::map<std::string, int> descriptions;
  for (auto& [index, interface] : interfaces) {
    ++given[interface.name = ethernet::one_line(walk.bytes(ifName, index))];
    ++descriptions[interface.description = ethernet::one_line(walk.bytes(ifDescr, index))];
  }
  std::set<std::string> taken;
  for (auto& [index, interface] : interfaces) {
    const std::string& other = interface.description;
    if ((interface.name.empty() || given.at(interface.name) > 1) && !other.empty() &&
        descriptions.at(other) == 1 && !given.contains(other))
      interface.name = other;
    if (interface.name.empty() || !taken.insert(interface.name).second)
      interface.name += fmt::format("#{}", std::uint32_t{index.front()});
    // SONiC's ifName may be an alias, and plans then go by the other name.
    if (const ethernet::PortName second(other); second.is_of_ethernet_switch() &&
                                                ethernet::is_switch_port_name(other) &&
                                                descriptions.at(other) == 1 && !given.contains(other) &&
                                                !second.means(ethernet::PortName(interface.name)))
      interface.label = other;
  }
}

bool is_numbered(const std::string& name, std::string_view stem) {
  return name.starts_with(stem) && parse_number(name.substr(stem.size()));
}

// Beside "swp1" or "et-0/0/1", the names of a computer's interfaces are those of the switch's own computer.
void find_management(Interfaces& interfaces) {
  const auto is_of_computer = [](const std::string& name) {
    return is_numbered(name, "eth") || is_numbered(name, "em");
  };
  bool has_one = false;
  bool has_front_panel = false;
  for (auto& [index, interface] : interfaces) {
    if (interface.role != Interface::Role::port) continue;
    if (ethernet::is_management_name(interface.name) || ethernet::is_management_name(interface.description)) {
      interface.role = Interface::Role::management;
      has_one = true;
    } else {
      has_front_panel |= ethernet::is_switch_port_name(interface.name) && !is_of_computer(interface.name);
    }
  }
  for (auto& [index, interface] : interfaces) {
    if (interface.role == Interface::Role::port && is_of_computer(interface.name) &&
        (has_front_panel || (!has_one && interface.name == "eth0")))
      interface.role = Interface::Role::management;
  }
}

// Cumulus calls a bond whatever its operator did, such as "uplink1", and Junos has inner ones such as "cbp0".
void drop_unusual_names(Interfaces& interfaces) {
  const auto has_a_slot = [](const std::string& name) { return name.find('/') != std::string::npos; };
  std::size_t ports = 0;
  std::size_t of_a_family = 0;
  for (const auto& [index, interface] : interfaces) {
    if (interface.role != Interface::Role::port) continue;
    ++ports;
    of_a_family += interface.name.starts_with("swp") || has_a_slot(interface.name) ? 1 : 0;
  }
  for (auto& [index, interface] : interfaces) {
    const std::string& name = interface.name;
    if (interface.role == Interface::Role::port && 3 * of_a_family > ports && !has_a_slot(name) &&
        !ethernet::is_switch_port_name(name))
      interface.role = Interface::Role::other;
  }
}

constexpr std::uint64_t kUp = 1;
constexpr std::uint64_t kDown = 2;
constexpr std::uint64_t kNotPresent = 6;
constexpr std::uint64_t kLowerLayerDown = 7;

PortState state_of(const Walk& walk, const Oid& index) {
  const std::uint64_t status = walk.number(ifOperStatus, index).value_or(0);
  if (status == kUp) return PortState::up;
  if (walk.number(ifAdminStatus, index) == kDown) return PortState::disabled;
  return status == kDown || status == kNotPresent || status == kLowerLayerDown ? PortState::down
                                                                               : PortState::unknown;
}

std::optional<Duration> ticks_in(const Walk& walk, Column column, const Oid& index) {
  const auto ticks = walk.number(column, index);
  return ticks && *ticks <= UINT32_MAX ? std::optional(Duration{*ticks * 10}) : std::nullopt;
}

std::optional<double> gbps_of(const Walk& walk, const Oid& index) {
  constexpr std::uint64_t kMostMbps = 100'000'000;  // some agents give bits a second, or all ones
  if (const auto mbps = walk.number(ifHighSpeed, index); mbps > 0U && mbps < kMostMbps)
    return static_cast<double>(*mbps) / 1e3;
  // Faster ports pin or overflow this one.
  const auto bits = walk.number(ifSpeed, index);
  const auto fits = {10'000'000U, 100'000'000U, 1'000'000'000U, 2'500'000'000U};
  return bits && contains(fits, *bits) ? std::optional(static_cast<double>(*bits) / 1e9) : std::nullopt;
}

// The sum of two counters of 32 bits wraps as one does only if it is cut to as many.
std::optional<std::uint64_t> pauses_of(const Walk& walk, const Oid& index, Column whole_link, Column ieee,
                                       Column cisco) {
  const auto global = walk.number(whole_link, index);
  const auto by_priority = walk.number(walk.rows(ieee).empty() ? cisco : ieee, index);
  if (!global && !by_priority) return std::nullopt;
  return (global.value_or(0) + by_priority.value_or(0)) & UINT32_MAX;
}

// Octets of 32 bits are left out: at 100 Gb/s they wrap three times a second.
void read_counters(const Walk& walk, const Oid& index, std::optional<Column> errors, Port& port) {
  const auto set = [&](Counter counter, std::optional<std::uint64_t> value) {
    if (value && *value != UINT64_MAX) port.counters.set(counter, {*value});
  };
  if (errors) set(Counter::rcv_errors, walk.number(*errors, index));
  set(Counter::symbol_errors, walk.number(dot3StatsSymbolErrors, index));
  set(Counter::rx_discards, walk.number(ifInDiscards, index));
  set(Counter::xmit_discards, walk.number(ifOutDiscards, index));
  set(Counter::rx_bytes, walk.number(ifHCInOctets, index));
  set(Counter::tx_bytes, walk.number(ifHCOutOctets, index));
  set(Counter::rx_pauses,
      pauses_of(walk, index, dot3InPauseFrames, ieee8021PfcIndications, cpfcIfIndications));
  set(Counter::tx_pauses, pauses_of(walk, index, dot3OutPauseFrames, ieee8021PfcRequests, cpfcIfRequests));
  port.counters_unread = !port.counters.get(Counter::rcv_errors);
}

}  // namespace

std::string mac_address(std::string_view bytes) {
  constexpr std::size_t kOctets = 6;
  std::vector<std::uint64_t> octets;
  if (bytes.size() == kOctets) {
    for (const char byte : bytes) octets.push_back(static_cast<unsigned char>(byte));
  } else {
    std::vector<std::string> groups;
    boost::split(groups, trim(bytes), boost::is_any_of(":-. "));
    for (const std::string& group : groups) {
      if (groups.size() != kOctets && group.size() % 2 != 0) return "";
      for (std::size_t at = 0; at < group.size(); at += 2)
        octets.push_back(parse_hex(group.substr(at, 2)).value_or(UINT64_MAX));
    }
  }
  const bool is_one = octets.size() == kOctets && !contains(octets, UINT64_MAX);
  return is_one ? fmt::format("{:02x}", fmt::join(octets, ":")) : "";
}

Interfaces read_interfaces(const Walk& walk) {
  Interfaces interfaces;
  for (const Column column : {ifDescr, ifName, ifOperStatus}) {
    for (const auto& row : walk.rows(column)) {
      if (row.first.size() == 1) interfaces[row.first];
    }
  }
  name_interfaces(walk, interfaces);
  for (auto& [index, interface] : interfaces) {
    interface.address = mac_address(walk.bytes(ifPhysAddress, index));
    if (interface.address == "00:00:00:00:00:00") interface.address.clear();
    if (may_have_a_cable(walk, index, interface)) interface.role = Interface::Role::port;
  }
  find_management(interfaces);
  drop_unusual_names(interfaces);
  return interfaces;
}

void take_as_announced(const Walk& walk, const Oid& index, Interface& interface) {
  if (interface.role == Interface::Role::other && may_have_a_cable(walk, index, interface))
    interface.role = Interface::Role::port;
}

bool is_empty_cage(const Walk& walk, const Oid& index) {
  return walk.number(ifOperStatus, index) == kNotPresent;
}

std::optional<Duration> lately_down_for(const Walk& walk, const Oid& index) {
  constexpr Duration kBooting = std::chrono::minutes{10};
  const auto now = uptime_of(walk);
  const auto changed = ticks_in(walk, ifLastChange, index);
  if (state_of(walk, index) != PortState::down || is_empty_cage(walk, index) ||
      walk.number(ifHCInOctets, index).value_or(0) == 0 || !now || !changed || *changed < kBooting ||
      *changed > *now || *now - *changed > std::chrono::days{1})
    return std::nullopt;
  return *now - *changed;
}

std::optional<Duration> uptime_of(const Walk& walk) { return ticks_in(walk, sysUpTime, kScalar); }

// ifInErrors also counts frames that are too long. It is no stand-in for a table or a row that failed this
// once, as the way there and back would look like errors.
std::optional<Column> errors_column(const Walk& walk, const Interfaces& interfaces) {
  if (walk.spoilt().contains(Table::frame_errors)) return std::nullopt;
  const auto counts_damage = [&](const auto& entry) {
    return entry.second.role == Interface::Role::port && walk.number(dot3StatsFCSErrors, entry.first);
  };
  return std::ranges::any_of(interfaces, counts_damage) ? dot3StatsFCSErrors : ifInErrors;
}

Port read_port(const Walk& walk, const Oid& index, const Interface& interface, std::optional<Column> errors) {
  Port port{.fabric = Fabric::ethernet, .port = interface.name, .state = state_of(walk, index)};
  port.label = interface.label;
  if (is_empty_cage(walk, index)) port.module = {{.medium = Medium::none}};
  if (port.state != PortState::up) return port;
  if (const auto gbps = gbps_of(walk, index)) set_ethernet_rate(port, *gbps);
  read_counters(walk, index, errors, port);
  if (const auto uptime = uptime_of(walk)) {
    port.clock_us = std::chrono::microseconds(*uptime).count();
    // It is 0 for a change before the agent started, and always on community SONiC.
    if (const auto changed = ticks_in(walk, ifLastChange, index))
      port.gauges.push_back({kLastChangeGauge, seconds(*changed)});
  }
  return port;
}

}  // namespace fabscope::snmp
