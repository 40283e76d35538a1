#pragma once

#include "health/state.h"

// A subnet needs exactly one master. Without one its links go on working, but no port that comes up is
// activated and no route goes around a failure. This rule's state is `Coverage::subnets`.

namespace fabscope {

// Also dates each manager's activity in the snapshot. `previous` may be null.
std::vector<Management> track_managers(State& state, Snapshot& snapshot, const Source* previous);

// Null unless one of the source's subnets has had no master, or several, for too long.
const Management* mismanaged(const Source& source);

// "leaf1", or "gpu01 mlx5_0/1"
std::string manager_name(const Topology& topology, const PortRef& port);

}  // namespace fabscope
