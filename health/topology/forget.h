#pragma once

#include "health/engine.h"
#include "health/state.h"

namespace fabscope {

// Takes the thing out of the state, with the links and devices that were known only through it, and closes
// its incidents. Links that lose one of their sources are left in `disturbed`. Throws Error, having
// changed nothing, if it is unknown or still seen at `now`.
void retire_for_good(State& state, const Gone& thing, Time now);

}  // namespace fabscope
