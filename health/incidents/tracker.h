#pragma once

#include "health/state.h"

namespace fabscope {

// Groups the troubled links by cause, opens an incident for each new cause, and lets the others recover
// and close.
void update_incidents(State& state);

// Makes it part of this step, and takes it out of the view if it is closed. `old` is null for a new one.
void publish_incident(State& state, Incident incident, const Incident* old);

}  // namespace fabscope
