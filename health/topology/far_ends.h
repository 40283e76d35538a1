#pragma once

#include "health/state.h"

namespace fabscope {

// An Ethernet cable is reported from both ends, each of which knows the other only by what LLDP announces.
// This makes those one link: it gives the snapshot's far ends the names that their own sources use, and gives
// the known links the names of the snapshot's own ports. The snapshot's ids must be resolved.
void match_far_ends(State& state, Snapshot& snapshot);

// Its neighbours name it, and it did not answer itself.
bool is_silent_switch(const DeviceEntry& device);

}  // namespace fabscope
