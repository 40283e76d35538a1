#include "probes/ethernet/saved_lldp.h"

#include <fmt/core.h>

#include <set>

#include "probes/ethernet/far_ends.h"

namespace fabscope::ethernet {
namespace {

// Two of the host's own interfaces that hear each other, as a virtual function and its representor do.
bool is_inner_loop(const std::map<std::string, Neighbour>& heard, const std::string& interface) {
  const auto one = heard.find(interface);
  const auto other = one == heard.end() ? one : heard.find(far_port(one->second));
  return other != heard.end() && other != one && far_port(other->second) == interface &&
         other->second.chassis_id == one->second.chassis_id;
}

}  // namespace

bool is_lldp_output(std::string_view text) { return find_lldp_json(text) != std::string_view::npos; }

Reading read_lldp_output(std::string_view text, const std::string& host) {
  const std::vector<Neighbour> neighbours = parse_lldp(text);
  const std::map<std::string, Neighbour> heard = nearest(neighbours);
  Reading reading{.snapshot = {.source = "lldp"}};
  std::set<std::string> listed;
  for (const Neighbour& neighbour : neighbours) {
    const std::string& name = neighbour.interface;
    if (!listed.insert(name).second || is_inner_loop(heard, name)) continue;
    // lldpd forgets a neighbour when the carrier goes.
    Port port{.fabric = Fabric::ethernet, .port = name, .state = PortState::up};
    if (const auto far = heard.find(name); far != heard.end())
      reading.snapshot.devices.push_back(connect(port, far->second, HostKey::name));
    reading.snapshot.devices.push_back({.id = interface_id(host, name),
                                        .kind = Kind::adapter,
                                        .name = fmt::format("{} {}", host, name),
                                        .host = host,
                                        .ports = {std::move(port)}});
  }
  return reading;
}

}  // namespace fabscope::ethernet
