#pragma once

#include "health/rules.h"

namespace fabscope {

// Notes when the link's trouble began, and when it was last down as for a repair. Call it before the link
// takes `next` as its status.
void track_trouble(const State& state, const Case& link, Status next, LinkMemory& memory);

enum class Repair : std::uint8_t { none, holding, failed };
// Whether the link was repaired lately, and if so whether any of the evidence against it is newer than that.
Repair repair_of(const State& state, const LinkEntry& entry);

// The end of a link that has vanished along with all of its host, as when that has no power. Else null.
const DeviceEntry* dark_end(const State& state, const LinkEntry& entry);

}  // namespace fabscope
