#include "probes/host/unnumbered.h"

#include <fmt/core.h>

namespace fabscope {

std::string port_towards(const std::string& address, int index) {
  return index == 0 ? "to-" + address : fmt::format("to-{}-{}", address, index + 1);
}

void join_unnumbered(Fabric fabric, Device& a, const std::string& a_address, Device& b,
                     const std::string& b_address, int count) {
  for (int i = 0; i < count; ++i) {
    const PortRef at_a{a.id, port_towards(b_address, i)};
    const PortRef at_b{b.id, port_towards(a_address, i)};
    a.ports.push_back({.fabric = fabric, .port = at_a.port, .remote = at_b});
    b.ports.push_back({.fabric = fabric, .port = at_b.port, .remote = at_a});
  }
}

}  // namespace fabscope
