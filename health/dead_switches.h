#pragma once

#include "health/causes.h"

namespace fabscope {

// Moves the links of switches that are gone from `links` to a cause for each loss.
void group_by_dead_switch(const State& state, LinkSet& links, Causes& causes);

}  // namespace fabscope
