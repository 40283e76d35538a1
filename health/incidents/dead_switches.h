#pragma once

#include "health/incidents/causes.h"

namespace fabscope {

// Whether the device at this lost link is a switch that is dead or out of reach.
bool is_gone(const State& state, const DeviceEntry* device, const LinkEntry* entry);

// Moves the links of switches that are gone from `links` to a cause for each loss.
void group_by_dead_switch(const State& state, LinkSet& links, Causes& causes);

}  // namespace fabscope
