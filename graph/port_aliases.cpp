#include "graph/port_aliases.h"

#include <algorithm>

#include "base/ranges.h"

namespace fabscope {

const Port* port_known_as(std::span<const Port> ports, std::string_view name) {
  const auto is_named = [&](const Port& port) {
    return port.fabric == Fabric::ethernet && port.port.str() == name;
  };
  const auto announces = [&](const Port& port) {
    return std::ranges::any_of(port.details, [&](const Detail& detail) {
      return detail.value.str() == name && detail.name.str() == kAnnouncedAs;
    });
  };
  if (const Port* port = first_where(ports, is_named)) return port;
  return std::ranges::count_if(ports, announces) == 1 ? first_where(ports, announces) : nullptr;
}

void rename_far_port(Port& port, const Interned& name) {
  if (port.remote->port == name) return;
  port.details.edit([&](std::vector<Detail>& details) {
    details.push_back({kFarPortAnnounced, port.remote->port});
    sort_unique(details);
  });
  port.remote->port = name;
}

}  // namespace fabscope
