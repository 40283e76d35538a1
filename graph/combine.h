#pragma once

#include <vector>

#include "graph/snapshot.h"

namespace fabscope {

// Fills in what `port` lacks from another source's reading of the same port. Its state stays.
void complete_port(Port& port, const Port& other);

// One normalized snapshot with all that several sources saw at about one time. It is filed under the
// subnet's source if there is one. Throws Error if their meanings cannot be kept apart in one snapshot.
Snapshot combine(const std::vector<const Snapshot*>& parts);

}  // namespace fabscope
