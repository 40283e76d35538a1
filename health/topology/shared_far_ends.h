#pragma once

#include "health/state.h"

// Two ports of Ethernet switches may hear one far port, as of a bond, and the second is left anonymous. When
// the first goes down, its cable has not moved to the second.

namespace fabscope {

// After a source's links are made.
void note_second_hearers(State& state, const SourceEntry& source);
// The anonymous link that stays in place of this wire, if the first port to hear its far end is down.
LinkEntry* second_hearer(State& state, const SourceEntry& source, const Wire& wire);

}  // namespace fabscope
