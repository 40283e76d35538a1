#include "probes/ethernet/switches.h"

#include <algorithm>
#include <map>

#include "base/ranges.h"
#include "base/text.h"
#include "graph/port_aliases.h"
#include "graph/port_names.h"
#include "probes/ethernet/far_ends.h"

namespace fabscope::ethernet {
namespace {

// Finds the switch that a neighbour is, among those that were read.
class Directory {
 public:
  explicit Directory(std::vector<SwitchReading>& switches) {
    for (SwitchReading& one : switches) {
      by_id_.emplace(one.device.id, &one);
      for (const std::string& address : one.addresses) enter(by_address_, address, one);
      enter(by_name_, host_key(one.device.name.str()), one);
    }
  }

  // Some switches announce each port's address as their chassis id.
  SwitchReading* find(const Neighbour& neighbour, const SwitchReading& hearer) const {
    if (SwitchReading* const* known = value_at(by_id_, chassis_id(neighbour.chassis_id))) return *known;
    if (SwitchReading* const* known = value_at(by_address_, neighbour.chassis_id)) return *known;
    SwitchReading* const* named = value_at(by_name_, host_key(neighbour.name));
    const bool fits = named && *named && *named != &hearer && !(*named)->has_chassis_id &&
                      !neighbour.name.empty() && port_of(**named, neighbour);
    return fits ? *named : nullptr;
  }

  static const Port* port_of(const SwitchReading& far, const Neighbour& neighbour) {
    const std::vector<Port>& ports = far.device.ports;
    if (const Port* port = port_known_as(ports, far_port(neighbour))) return port;
    if (const Port* port = port_known_as(ports, neighbour.port_id)) return port;
    // Junos gives a bare ifIndex as the id, and a port's name or its first unit's as the description.
    const std::string& text = neighbour.port_description;
    return parse_number(neighbour.port_id) ? first_with(ports, text.substr(0, text.find('.')), &Port::port)
                                           : nullptr;
  }

 private:
  using Index = std::map<std::string, SwitchReading*>;

  // What two of them have names neither.
  static void enter(Index& index, const std::string& key, SwitchReading& one) {
    if (const auto [found, is_new] = index.emplace(key, &one); !is_new) found->second = nullptr;
  }

  Index by_id_;
  Index by_address_;
  Index by_name_;
};

// An alias joins devices for good, so two switches that show the same one both go without.
void drop_shared_aliases(std::vector<SwitchReading>& switches) {
  std::map<Interned, int> uses;
  for (const SwitchReading& one : switches) {
    ++uses[one.device.id];
    for (const Interned& alias : one.device.aliases) ++uses[alias];
  }
  for (SwitchReading& one : switches)
    std::erase_if(one.device.aliases, [&](const Interned& alias) { return uses.at(alias) > 1; });
}

// With no agent there, this is all that is known of the host.
void put_in_its_host(Device& adapter, const Neighbour& neighbour) {
  adapter.host = announced_host(neighbour);
  if (!adapter.host.empty()) {
    adapter.name = adapter.host.str() + " " + far_port(neighbour);
  } else if (neighbour.chassis_id.find(':') == std::string::npos) {
    adapter.name = neighbour.chassis_id;  // Windows gives its name there
  }
}

void connect_ports(SwitchReading& own, const Directory& directory, std::vector<Device>& far_ends) {
  for (Neighbour& neighbour : own.neighbours) neighbour.is_station &= !directory.find(neighbour, own);
  const std::map<std::string, Neighbour> heard = nearest(own.neighbours);
  for (Port& port : own.device.ports) {
    const Neighbour* neighbour = value_at(heard, port.port.str());
    if (!neighbour) continue;
    if (SwitchReading* far = directory.find(*neighbour, own)) {
      far->device.aliases.emplace_back(chassis_id(neighbour->chassis_id));
      // Else it is a management port, or the far end's own record of the cable must join them.
      if (const Port* far_end = Directory::port_of(*far, *neighbour)) {
        port.remote = {far->device.id, far_port(*neighbour)};
        rename_far_port(port, far_end->port);
      }
    } else if (neighbour->is_station || !is_management_name(far_port(*neighbour))) {
      Device device = connect(port, *neighbour, HostKey::mac);
      if (neighbour->is_station) put_in_its_host(device, *neighbour);
      // A switch may keep a neighbour on a dead port until its time to live is over. That is no sign of life.
      if (port.state == PortState::up) far_ends.push_back(std::move(device));
    }
  }
}

}  // namespace

Snapshot join_switches(std::vector<SwitchReading> switches) {
  Snapshot snapshot;
  for (const SwitchReading& one : switches) append(snapshot.failures, one.failures);
  std::stable_partition(snapshot.failures.begin(), snapshot.failures.end(),
                        [](const Failure& one) { return one.code != kWentDown; });
  snapshot.complete = !contains(snapshot.failures, kSwitchUnread, &Failure::code);
  std::erase_if(switches, [](const SwitchReading& one) { return one.device.id.empty(); });
  drop_shared_aliases(switches);
  const Directory directory(switches);
  for (SwitchReading& one : switches) connect_ports(one, directory, snapshot.devices);
  for (SwitchReading& one : switches) snapshot.devices.push_back(std::move(one.device));
  return snapshot;
}

}  // namespace fabscope::ethernet
