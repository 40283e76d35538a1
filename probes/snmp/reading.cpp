#include "probes/snmp/reading.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"
#include "graph/port_aliases.h"
#include "probes/ethernet/far_ends.h"
#include "probes/host/host.h"
#include "probes/snmp/entities.h"
#include "probes/snmp/neighbours.h"

namespace fabscope::snmp {
namespace {

constexpr std::size_t kMostPorts = 4096;  // as in any snapshot

constexpr std::string_view contents_of(Table table) {
  switch (table) {
    case Table::system: return "its name";
    case Table::interfaces: return "its interfaces";
    case Table::counters: return "its counters";
    case Table::frame_errors: return "its frame errors";
    case Table::pauses: return "its pause frames";
    case Table::local_ports: return "its LLDP ports";
    case Table::neighbours: return "its LLDP neighbours";
    case Table::addresses: return "its neighbours' addresses";
    case Table::entities: return "its modules";
    case Table::sensors: return "its light levels";
  }
  return "";
}

class Reader {
 public:
  Reader(const Walk& walk, const std::string& label)
      : walk_(walk), label_(label), interfaces_(read_interfaces(walk)), device_(reading_.device) {
    device_.name = ethernet::one_line(walk.bytes(Column::sysName, kScalar));
    if (device_.name.empty()) device_.name = label;
  }

  ethernet::SwitchReading read() {
    if (const std::string why = why_unread(); !why.empty())
      return {.failures = {{kSwitchUnread, fmt::format("switch {} {}", label_, why)}}};
    // Without the numbers of LLDP's ports, a neighbour could be put on the wrong one.
    const Neighbourhood lldp = walk_.spoilt().contains(Table::local_ports)
                                   ? Neighbourhood{}
                                   : read_neighbourhood(walk_, interfaces_);
    for (const auto& entry : lldp.announced)
      take_as_announced(walk_, entry.first, interfaces_.at(entry.first));
    for (const auto& entry : lldp.heard) take_as_announced(walk_, entry.first, interfaces_.at(entry.first));
    identify();
    reading_.uptime = uptime_of(walk_);
    describe_chassis(walk_, device_);
    add_detail(device_, "description", ethernet::one_line(walk_.bytes(Column::sysDescr, kScalar)));
    add_ports(lldp);
    if (device_.ports.size() > kMostPorts) {
      return {.failures = {{kSwitchUnread, fmt::format("switch {} has more than the limit of {} ports",
                                                       label_, kMostPorts)}}};
    }
    add_neighbours(lldp);
    name_what_is_missing();
    return std::move(reading_);
  }

 private:
  std::string why_unread() const {
    if (const std::string* why = value_at(walk_.spoilt(), Table::system)) return *why;
    if (const std::string* why = value_at(walk_.spoilt(), Table::interfaces))
      return fmt::format("{}, so its ports are not read", *why);
    return interfaces_.empty() ? "gives no interface table (IF-MIB, 1.3.6.1.2.1.2)" : "";
  }

  // Its neighbours know it by its chassis id. The other id holds while its LLDP is down, or where it has
  // none.
  void identify() {
    std::pair<Interface::Role, std::string> chosen;
    for (const auto& [index, interface] : interfaces_) {
      if (interface.role == Interface::Role::other || interface.address.empty()) continue;
      reading_.addresses.insert(interface.address);
      if (chosen.second.empty() || std::pair(interface.role, interface.address) < chosen)
        chosen = {interface.role, interface.address};
    }
    const std::string own =
        fmt::format("switch:{}{}{}", device_.name, chosen.second.empty() ? "" : "/", chosen.second);
    const std::string chassis = own_chassis_id(walk_);
    const std::string bridge = mac_address(walk_.bytes(Column::dot1dBaseBridgeAddress, kScalar));
    reading_.has_chassis_id = !chassis.empty();
    device_.kind = Kind::network_switch;
    device_.id = chassis.empty() ? own : ethernet::chassis_id(chassis);
    if (!chassis.empty() && !chosen.second.empty()) device_.aliases.emplace_back(own);
    if (chassis.empty() && !bridge.empty()) reading_.addresses.insert(bridge);
  }

  void add_ports(const Neighbourhood& lldp) {
    const std::map<Oid, Module> modules = read_modules(walk_, interfaces_);
    const std::optional<Column> errors = errors_column(walk_, interfaces_);
    for (const auto& [index, interface] : interfaces_) {
      if (interface.role != Interface::Role::port) continue;
      Port& port = device_.ports.emplace_back(read_port(walk_, index, interface, errors));
      if (const Module* module = value_at(modules, index)) port.module = {*module};
      // A link that is up has light, so such a sensor does not work.
      for (Module& module : port.module) {
        const auto is_dark = [](double dbm) { return dbm <= kNoLightDbm; };
        if (port.state == PortState::up && std::ranges::all_of(module.rx_dbm, is_dark)) module.rx_dbm.clear();
      }
      if (const auto* names = value_at(lldp.announced, index)) {
        for (const std::string& name : *names) port.details.push_back({kAnnouncedAs, name});
      }
      if (lately_down_for(walk_, index))
        fail(kWentDown,
             fmt::format("lost the link of {} in the last day; it was not read before, and is not judged",
                         port.port),
             port.port);
      if (port.state == PortState::unknown)
        fail("state_unread", fmt::format("says neither that {} is up nor that it is down", port.port),
             port.port);
    }
  }

  void add_neighbours(const Neighbourhood& lldp) {
    const auto title = [](const ethernet::Neighbour& one) {
      return fmt::format("{} {}", one.name.empty() ? one.chassis_id : one.name, ethernet::far_port(one));
    };
    std::vector<std::string> management;
    for (const auto& [index, neighbour] : lldp.heard) {
      const Interface::Role role = interfaces_.at(index).role;
      if (role == Interface::Role::port) reading_.neighbours.push_back(neighbour);
      if (role == Interface::Role::management)
        management.push_back(fmt::format("{} to {}", neighbour.interface, title(neighbour)));
    }
    add_detail(device_, "management", ethernet::one_line(joined(management)));
    if (lldp.incomplete > 0)
      fail("lldp_unread", "gives LLDP rows that do not say who the neighbour is, or at which ports");
    if (const auto& lost = lldp.on_unknown_interfaces; !lost.empty()) {
      fail("lldp_unread", fmt::format("hears {} on ports that match no interface, such as LLDP's port {}",
                                      counted(lost.size(), "neighbour"), lost.front().interface));
    }
  }

  // Pauses, modules and frame errors are optional, so only a failure to read them is named.
  void name_what_is_missing() {
    for (const auto& [table, why] : walk_.spoilt())
      fail("table_unread", fmt::format("{}, so {} are not read", why, contents_of(table)));
    const auto lacks = [&](Table table) {
      return walk_.count(table) == 0 && !walk_.spoilt().contains(table);
    };
    if (lacks(Table::neighbours) && !reading_.has_chassis_id && walk_.rows(Column::lldpLocPortId).empty())
      fail("lldp_unread", "gives no LLDP-MIB (1.0.8802.1.1.2), so it names no neighbour");
    if (lacks(Table::counters)) fail("table_unread", "gives no counters");
  }

  void fail(const char* code, const std::string& what, const std::string& port = "") {
    reading_.failures.push_back({code, fmt::format("switch {} {}", device_.name, what), device_.id, port});
  }

  const Walk& walk_;
  const std::string& label_;
  Interfaces interfaces_;
  ethernet::SwitchReading reading_;
  Device& device_;
};

}  // namespace

ethernet::SwitchReading read_switch(const Walk& walk, const std::string& label) {
  return Reader(walk, label).read();
}

}  // namespace fabscope::snmp
