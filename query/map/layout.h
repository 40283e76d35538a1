#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "api/map.h"
#include "health/view.h"

// The fabric drawn in tiers. It depends on wiring and names alone, so a fault moves nothing.

namespace fabscope::query {

// A host, a switch, or an adapter of no known host.
struct MapNode : api::MapNode {
  int tier = 0;

  bool is_switch() const { return kind == api::NodeKind::switch_; }
};

// The cables between two tiers that hang together meet in one hub. So n nodes below m take n + m lines, and
// not n times m.
struct Spoke {
  std::size_t node = 0;
  std::size_t hub = 0;
  std::vector<const Link*> links;
};

// It points into the view.
struct Layout {
  explicit Layout(const View& view);

  // The node in which a device is drawn, if any.
  std::optional<std::size_t> node_of(const PortRef* end) const;

  std::vector<MapNode> nodes;
  std::vector<api::Position> hubs;
  std::vector<Spoke> spokes;
  std::unordered_map<std::string_view, std::size_t> by_device;
};

}  // namespace fabscope::query
