#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/snapshot.h"

namespace fabscope {

// Puts a snapshot in its one canonical form: text printable, records of one id merged, devices and
// ports sorted. The order in which a source listed them leaves no trace.
void normalize(Snapshot& snapshot);

// Two ports that are joined. `b` is empty where the far end is anonymous.
struct Wire {
  Fabric fabric = Fabric::infiniband;
  PortRef a;
  std::optional<PortRef> b;

  bool operator==(const Wire&) const = default;
};

// The same for either order of the ends, and safe in a URL.
std::string link_id(const Wire& wire);

// Joins the ports of a normalized snapshot; no port is in two wires. Where claims conflict, two ports
// that name each other win. An unused port makes no wire.
std::vector<Wire> join_ports(const Snapshot& snapshot);

}  // namespace fabscope
