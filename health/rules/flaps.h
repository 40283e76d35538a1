#pragma once

#include "health/memory.h"
#include "health/thresholds.h"

// A link that keeps going down. This rule's part of a link's memory is `outages`, `flapping_since`, and the
// rises of `link_downs`.

namespace fabscope {

// Flapping starts with enough downs and ends only with a quiet window. Downs that cannot count are dropped.
void track_flaps(LinkMemory& memory, const Limits& limits, Time now);
// Of a link that is flapping.
Finding flap_reason(const LinkMemory& memory, const Limits& limits);

bool went_down_since(const LinkMemory& memory, Time since);
// A reboot explains all downs from that time on.
void excuse_downs(LinkMemory& memory, Time from);

}  // namespace fabscope
