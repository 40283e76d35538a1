#pragma once

#include "health/state.h"
#include "health/topology/evidence.h"

// A report can come after a fresher reading of the same link, as an agent's do after an outage of the server.
// The present stays the fresher one's. What the late one saw fills in the past, at its own time.
namespace fabscope {

// Puts a down that only the late report saw among the link's outages, before its counters are compared.
void track_late_state(const State& state, LinkEntry& entry, const Evidence& present);

// Adds the link's verdict of that time to the step's `past`, if it is news. Call it before `judge`.
void fill_in_past(State& state, LinkEntry& entry, const Evidence& present, bool is_first_report);

}  // namespace fabscope
