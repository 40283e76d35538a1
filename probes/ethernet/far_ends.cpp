#include "probes/ethernet/far_ends.h"

#include <set>
#include <tuple>

#include "graph/port_aliases.h"
#include "graph/port_names.h"

namespace fabscope::ethernet {
namespace {

// Two ports of one chassis must not get one name: they go by whichever of id and description differs.
void tell_apart(std::map<std::string, Neighbour>& heard) {
  std::map<std::pair<std::string, std::string>, std::vector<Neighbour*>> namesakes;
  for (auto& entry : heard)
    namesakes[{entry.second.chassis_id, far_port(entry.second)}].push_back(&entry.second);
  for (const auto& entry : namesakes) {
    std::set<std::string> ids;
    std::set<std::string> descriptions;
    for (const Neighbour* one : entry.second) {
      ids.insert(one->port_id);
      descriptions.insert(one->port_description);
    }
    for (Neighbour* one : entry.second) {
      if (ids.size() > 1) {
        one->port_description.clear();
      } else if (descriptions.size() > 1 && one->port_id_is_mac && !one->port_description.empty()) {
        one->port_id = one->port_description;
      }
    }
  }
}

// Some switches list what they hear by CDP among LLDP's neighbours: with no name, and "NAME(SERIAL)" for an
// id.
bool repeats(const Neighbour& one, const Neighbour& other) {
  return one.interface == other.interface && one.name.empty() && !other.name.empty() &&
         one.chassis_id.substr(0, one.chassis_id.find('(')) == other.name;
}

}  // namespace

std::map<std::string, Neighbour> nearest(const std::vector<Neighbour>& neighbours) {
  const auto rank = [](const Neighbour& one) {
    return std::tuple(!one.is_station, one.protocol == "LLDP", one.is_station && !one.name.empty());
  };
  std::map<std::string, Neighbour> best;
  std::set<std::string> tied;
  for (const Neighbour& one : neighbours) {
    if (one.chassis_id.empty() || one.port_id.empty()) continue;
    Neighbour& leader = best.try_emplace(one.interface, one).first->second;
    if (repeats(one, leader)) continue;
    if (repeats(leader, one)) {
      leader = one;
    } else if (rank(one) > rank(leader)) {
      leader = one;
      tied.erase(one.interface);
    } else if (rank(one) == rank(leader) &&
               !(one.is_station && one.port_id_is_mac && one.port_id == leader.port_id) &&
               std::tie(one.chassis_id, one.port_id) != std::tie(leader.chassis_id, leader.port_id)) {
      tied.insert(one.interface);
    }
  }
  for (const std::string& interface : tied) best.erase(interface);
  tell_apart(best);
  return best;
}

std::string announced_host(const Neighbour& station) {
  const std::string host = station.name.substr(0, station.name.find('.'));
  return host == "localhost" ? "" : host;
}

std::string chassis_id(const std::string& announced) { return "lldp:" + announced; }
std::string mac_id(const std::string& address) { return std::string(kByAddress) + address; }
std::string interface_id(const std::string& host, const std::string& interface) {
  return host + "/" + interface;
}

// lldpd gives a MAC address as the id, and the interface's name as the description.
std::string far_port(const Neighbour& neighbour) {
  const std::string& text = neighbour.port_description;
  const bool is_name = neighbour.is_station ? !text.empty() : is_switch_port_name(text);
  return neighbour.port_id_is_mac && is_name ? text : neighbour.port_id;
}

Device connect(Port& port, const Neighbour& neighbour, HostKey key) {
  Device device{.id = chassis_id(neighbour.chassis_id), .kind = Kind::network_switch, .name = neighbour.name};
  if (neighbour.is_station) {
    // A host is no one device: each of its adapters is.
    const std::string host = announced_host(neighbour);
    const bool has_name = !host.empty();
    device.kind = Kind::adapter;
    device.id = neighbour.port_id_is_mac && (key == HostKey::mac || !has_name)
                    ? mac_id(neighbour.port_id)
                    : interface_id(has_name ? host : device.id.str(), far_port(neighbour));
  } else if (!neighbour.description.empty()) {
    device.details.push_back({"description", neighbour.description});
  }
  port.remote = {device.id, far_port(neighbour)};
  return device;
}

}  // namespace fabscope::ethernet
