#include "probes/snmp/neighbours.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/ranges.h"
#include "base/text.h"
#include "graph/port_names.h"
#include "probes/ethernet/far_ends.h"

namespace fabscope::snmp {
namespace {

using enum Column;
using ethernet::Neighbour;
using ethernet::one_line;

// `family` is IANA's number. Empty for an address of another kind.
std::string ip_address(std::uint32_t family, std::string_view bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if ((family == 1 && bytes.size() == 4) || (family == 2 && bytes.size() == 16))
    inet_ntop(family == 1 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
  return text.data();
}

struct Id {
  std::string text;
  bool is_mac = false;
};

// Chassis and ports number their subtypes differently, but in both a network address follows a MAC address.
Id id_of(const Walk& walk, Column subtype_column, Column column, const Oid& index,
         std::uint64_t mac_subtype) {
  const std::string_view bytes = walk.bytes(column, index);
  const auto subtype = walk.number(subtype_column, index);
  const bool is_text = is_plain(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
  if (subtype ? subtype == mac_subtype : !is_text || bytes.find(':') == 2) {
    if (std::string mac = mac_address(bytes); !mac.empty()) return {std::move(mac), true};
  }
  if (subtype == mac_subtype + 1 && !bytes.empty()) {
    if (std::string address = ip_address(bytes.front(), bytes.substr(1)); !address.empty()) return {address};
  }
  if (is_text) return {one_line(bytes)};
  const auto octets = mapped(bytes, [](char byte) -> unsigned { return static_cast<unsigned char>(byte); });
  return {fmt::format("{:02x}", fmt::join(octets, " "))};
}

constexpr std::uint64_t kChassisMac = 4;
constexpr std::uint64_t kPortMac = 3;

ethernet::Capabilities capabilities_of(std::string_view bits) {
  // Recordings that were made from snmpwalk's text have the first octet spelt out.
  const auto spelt = bits.size() > 2 && bits[2] == ' ' ? parse_hex(bits.substr(0, 2)) : std::nullopt;
  const std::uint64_t first = spelt.value_or(bits.empty() ? 0 : static_cast<unsigned char>(bits.front()));
  constexpr std::uint64_t kBridge = 0x20;
  constexpr std::uint64_t kRouter = 0x08;
  constexpr std::uint64_t kStation = 0x01;
  return {.forwards = (first & (kBridge | kRouter)) != 0, .station = (first & kStation) != 0};
}

// LLDP has numbers of its own for the ports, which need not be their ifIndex.
class LocalPorts {
 public:
  LocalPorts(const Walk& walk, const Interfaces& interfaces) : walk_(walk), interfaces_(interfaces) {
    for (const auto& [index, interface] : interfaces) {
      enter(by_name_, interface.name, index);
      enter(by_description_, interface.description, index);
      if (interface.role != Interface::Role::other) enter(by_address_, interface.address, index);
    }
  }

  // What the port with this number tells its neighbours.
  Neighbour announcement(const Oid& number) const {
    const Id id = id_of(walk_, lldpLocPortIdSubtype, lldpLocPortId, number, kPortMac);
    return {.port_id = id.text,
            .port_id_is_mac = id.is_mac,
            .port_description = one_line(walk_.bytes(lldpLocPortDesc, number))};
  }

  // Its ifIndex, or empty.
  Oid find(const Oid& number) const {
    const Neighbour own = announcement(number);
    const auto as_index = [](std::optional<std::uint64_t> index) {
      return index && *index <= UINT32_MAX ? Oid(1, static_cast<char32_t>(*index)) : Oid();
    };
    for (const Oid& index : {look_up(by_name_, own.port_id), look_up(by_description_, own.port_id),
                             look_up(by_address_, own.port_id), look_up(by_name_, own.port_description),
                             look_up(by_description_, own.port_description)}) {
      if (!index.empty()) return under(index);
    }
    for (const Oid& index : {as_index(walk_.number(dot1dBasePortIfIndex, number)), number,
                             as_index(parse_number(own.port_id))}) {
      const Interface* interface = value_at(interfaces_, under(index));
      if (interface && interface->role != Interface::Role::other) return under(index);
    }
    return {};
  }

 private:
  using Index = std::map<std::string, Oid>;

  // What two of them have names neither.
  static void enter(Index& names, const std::string& name, const Oid& index) {
    if (name.empty()) return;
    if (const auto [found, is_new] = names.emplace(lower(name), index); !is_new) found->second.clear();
  }

  static Oid look_up(const Index& names, const std::string& name) {
    const Oid* index = value_at(names, lower(name));
    return index ? *index : Oid();
  }

  // Junos may speak LLDP on a port's unit, "xe-0/0/1.0".
  Oid under(const Oid& index) const {
    const Interface* interface = value_at(interfaces_, index);
    const Oid port =
        interface ? look_up(by_name_, interface->name.substr(0, interface->name.find('.'))) : Oid();
    return port.empty() ? index : port;
  }

  const Walk& walk_;
  const Interfaces& interfaces_;
  Index by_name_;
  Index by_description_;
  Index by_address_;
};

// An address is part of the index: port, serial, family, length and octets. Some leave out the length.
std::vector<std::string> management_addresses(const Walk& walk, const Oid& neighbour) {
  std::vector<std::string> addresses;
  const Rows& rows = walk.rows(lldpRemManAddrIfSubtype);
  for (auto row = rows.upper_bound(neighbour); row != rows.end() && row->first.starts_with(neighbour);
       ++row) {
    const Oid rest = row->first.substr(neighbour.size());
    const std::size_t length = rest.front() == 1 ? 4 : 16;
    if (rest.size() <= length || rest.size() > length + 2) continue;
    std::string octets;
    for (const char32_t octet : rest.substr(rest.size() - length)) octets.push_back(static_cast<char>(octet));
    if (std::string text = ip_address(rest.front(), octets); !text.empty())
      addresses.push_back(std::move(text));
  }
  return addresses;
}

// Empty for one of zeros, which many devices would share.
std::string chassis_id_of(const Walk& walk, Column subtype_column, Column column, const Oid& index) {
  const std::string id = id_of(walk, subtype_column, column, index, kChassisMac).text;
  return id.find_first_not_of("0:") == std::string::npos ? "" : id;
}

Neighbour neighbour_at(const Walk& walk, const Oid& index) {
  const Id port = id_of(walk, lldpRemPortIdSubtype, lldpRemPortId, index, kPortMac);
  Neighbour neighbour{.protocol = "LLDP",
                      .chassis_id = chassis_id_of(walk, lldpRemChassisIdSubtype, lldpRemChassisId, index),
                      .name = one_line(walk.bytes(lldpRemSysName, index)),
                      .description = one_line(walk.bytes(lldpRemSysDesc, index)),
                      .port_id = port.text,
                      .port_id_is_mac = port.is_mac,
                      .port_description = one_line(walk.bytes(lldpRemPortDesc, index)),
                      .addresses = management_addresses(walk, index)};
  if (neighbour.chassis_id.empty()) neighbour.chassis_id = neighbour.name;
  neighbour.is_station = ethernet::is_station(
      neighbour, capabilities_of(walk.bytes(lldpRemSysCapEnabled, index)), /*is_heard_by_switch=*/true);
  return neighbour;
}

}  // namespace

std::string own_chassis_id(const Walk& walk) {
  return chassis_id_of(walk, lldpLocChassisIdSubtype, lldpLocChassisId, kScalar);
}

Neighbourhood read_neighbourhood(const Walk& walk, const Interfaces& interfaces) {
  const LocalPorts ports(walk, interfaces);
  Neighbourhood found;
  for (const auto& row : walk.rows(lldpLocPortId)) {
    const Oid index = ports.find(row.first);
    if (index.empty()) continue;
    const Neighbour own = ports.announcement(row.first);
    std::vector<std::string>& names = found.announced[index];
    append(names, std::array{own.port_id, ethernet::far_port(own)});
    std::erase_if(names,
                  [&](const std::string& name) { return name.empty() || name == interfaces.at(index).name; });
    sort_unique(names);
  }
  std::set<Oid> rows;
  for (const Column column : {lldpRemChassisId, lldpRemPortId}) {
    for (const auto& row : walk.rows(column)) rows.insert(row.first);
  }
  for (const Oid& row : rows) {
    Neighbour neighbour = neighbour_at(walk, row);
    if (row.empty() || neighbour.chassis_id.empty() || neighbour.port_id.empty()) {
      ++found.incomplete;
      continue;
    }
    const Oid index = ports.find(row.substr(0, 1));
    neighbour.interface =
        index.empty() ? std::to_string(std::uint32_t{row.front()}) : interfaces.at(index).name;
    if (index.empty()) {
      // Some switches leave their management port out of IF-MIB.
      if (!ethernet::is_management_name(ports.announcement(row.substr(0, 1)).port_id))
        found.on_unknown_interfaces.push_back(std::move(neighbour));
    } else {
      found.heard.emplace(index, std::move(neighbour));
    }
  }
  return found;
}

}  // namespace fabscope::snmp
