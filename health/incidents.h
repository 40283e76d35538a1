#pragma once

#include "health/state.h"

namespace fabscope {

// Groups the troubled links by cause, opens an incident for each new cause, and lets the others recover
// and close.
void update_incidents(State& state);

}  // namespace fabscope
