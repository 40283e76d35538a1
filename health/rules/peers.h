#pragma once

#include <vector>

#include "health/rules/sampling.h"
#include "health/state.h"

namespace fabscope {

// Compares each link of the reporting source with the others between the same two models, with its parallel
// links and with what its ends can do, and leaves the outcome in its memory.
void compare_with_peers(const State& state, const std::vector<Sample>& samples);

// HDR100 and NDR200 cards enable four lanes and the full speed, and can have only one of the two at a time.
bool may_be_half_rate_card(const LinkEntry& entry, const Evidence& evidence);
// Whether the links like it showed that it was built for this rate. Their finding then names no better one.
bool peers_confirm(const LinkMemory& memory, const Rate& rate);

}  // namespace fabscope
