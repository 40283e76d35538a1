#pragma once

#include <string>
#include <vector>

#include "health/rules/sampling.h"
#include "health/state.h"

namespace fabscope {

// Looks for signs of reboots in the samples of the reporting source, and takes what they explain out of
// the links' memory. `before` is the time of that source's previous snapshot.
void explain_reboots(State& state, const std::vector<Sample>& samples, Time before);

// The end of a link whose host or device is in its grace period, if any.
std::optional<End> end_in_grace(const State& state, const LinkEntry& entry);

}  // namespace fabscope
