#pragma once

#include <vector>

#include "health/rules/sampling.h"
#include "health/state.h"

namespace fabscope {

// Compares each link of the reporting source with the others between the same two models, with its parallel
// links and with what its ends can do, and leaves the outcome in its memory.
void compare_with_peers(const State& state, const std::vector<Sample>& samples);

}  // namespace fabscope
