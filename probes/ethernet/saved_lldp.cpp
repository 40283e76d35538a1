#include "probes/ethernet/saved_lldp.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/ranges.h"
#include "graph/port_names.h"
#include "probes/ethernet/far_ends.h"
#include "probes/host/host.h"

namespace fabscope::ethernet {
namespace {

// Two of the host's own interfaces that hear each other, as a virtual function and its representor do.
bool is_inner_loop(const std::map<std::string, Neighbour>& heard, const std::string& interface) {
  const Neighbour* one = value_at(heard, interface);
  const Neighbour* other = one ? value_at(heard, far_port(*one)) : nullptr;
  return other && other != one && far_port(*other) == interface && other->chassis_id == one->chassis_id;
}

// A bond, a VLAN or a virtual function hears what the interface under it does, over the same cable.
void drop_echoes(std::vector<Neighbour>& neighbours) {
  sort_by(neighbours, [](const Neighbour& one) {
    return std::tuple(is_stacked(one.interface), one.interface.size(), std::string_view(one.interface));
  });
  std::map<std::tuple<std::string, std::string, std::string>, std::string> lowest;  // by far port
  std::set<std::string> echoes;
  for (const Neighbour& one : neighbours) {
    if (one.chassis_id.empty() || one.port_id.empty()) continue;
    const std::string& first =
        lowest.try_emplace({one.chassis_id, one.port_id, one.port_description}, one.interface).first->second;
    if (first != one.interface && (!one.is_station || is_stacked(one.interface)))
      echoes.insert(one.interface);
  }
  std::erase_if(neighbours, [&](const Neighbour& one) { return echoes.contains(one.interface); });
}

}  // namespace

bool is_lldp_output(std::string_view text) { return find_lldp_json(text) != std::string_view::npos; }

Reading read_lldp_output(std::string_view text, const std::string& host) {
  std::vector<Neighbour> neighbours = parse_lldp(text);
  drop_echoes(neighbours);
  const std::map<std::string, Neighbour> heard = nearest(neighbours);
  Reading reading{.snapshot = {.source = "lldp"}};
  std::set<std::string> listed;
  for (const Neighbour& neighbour : neighbours) {
    const std::string& name = neighbour.interface;
    if (!listed.insert(name).second || is_inner_loop(heard, name)) continue;
    // lldpd forgets a neighbour when the carrier goes.
    Port port{.fabric = Fabric::ethernet, .port = name, .state = PortState::up};
    if (const Neighbour* far = value_at(heard, name))
      reading.snapshot.devices.push_back(connect(port, *far, HostKey::name));
    Device& adapter = reading.snapshot.devices.emplace_back(host_device(host, Kind::adapter, name));
    adapter.ports.push_back(std::move(port));
  }
  return reading;
}

}  // namespace fabscope::ethernet
