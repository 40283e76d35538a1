#include "probes/ethernet/far_ends.h"

#include <set>
#include <tuple>

namespace fabscope::ethernet {

std::map<std::string, Neighbour> nearest(const std::vector<Neighbour>& neighbours) {
  const auto rank = [](const Neighbour& one) { return std::pair(!one.is_station, one.protocol == "LLDP"); };
  std::map<std::string, Neighbour> best;
  std::set<std::string> tied;
  for (const Neighbour& one : neighbours) {
    if (one.chassis_id.empty() || one.port_id.empty()) continue;
    Neighbour& leader = best.try_emplace(one.interface, one).first->second;
    if (rank(one) > rank(leader)) {
      leader = one;
      tied.erase(one.interface);
    } else if (rank(one) == rank(leader) &&
               std::tie(one.chassis_id, one.port_id) != std::tie(leader.chassis_id, leader.port_id)) {
      tied.insert(one.interface);
    }
  }
  for (const std::string& interface : tied) best.erase(interface);
  return best;
}

std::string mac_id(const std::string& address) { return "mac:" + address; }
std::string interface_id(const std::string& host, const std::string& interface) {
  return host + "/" + interface;
}

// lldpd gives a MAC address as the id, and the interface's name as the description. A switch's description
// may be anyone's note, such as "server", but is then hardly one word with a digit.
std::string far_port(const Neighbour& neighbour) {
  const std::string& text = neighbour.port_description;
  const bool is_name = neighbour.is_station ? !text.empty()
                                            : text.find(' ') == std::string::npos &&
                                                  text.find_first_of("0123456789") != std::string::npos;
  return neighbour.port_id_is_mac && is_name ? text : neighbour.port_id;
}

Device connect(Port& port, const Neighbour& neighbour, HostKey key) {
  Device device{.id = "lldp:" + neighbour.chassis_id, .kind = Kind::network_switch, .name = neighbour.name};
  if (neighbour.is_station) {
    // A host is no one device: each of its adapters is.
    const std::string host = neighbour.name.substr(0, neighbour.name.find('.'));
    const bool has_name = !host.empty() && host != "localhost";
    device.kind = Kind::adapter;
    device.id = neighbour.port_id_is_mac && (key == HostKey::mac || !has_name)
                    ? mac_id(neighbour.port_id)
                    : interface_id(has_name ? host : device.id, far_port(neighbour));
  } else if (!neighbour.description.empty()) {
    device.details.push_back({"description", neighbour.description});
  }
  port.remote = {device.id, far_port(neighbour)};
  return device;
}

}  // namespace fabscope::ethernet
