#pragma once

#include <optional>
#include <string>

#include "health/rules/verdict.h"

// What an operator did with `fabscope port` is no fault.

namespace fabscope {

// Records it, and leaves it in the memory of its links.
void take_action(State& state, const Action& action);

// Whether an action of that time may have come between two samples.
bool may_span(Time action, const Limits& limits, Time from, Time to);
// The latest of our own that may have taken the link down or up between two samples. Null if none.
const Intervention* own_switching(const LinkMemory& memory, const Limits& limits, Time from, Time to);
// Our own clear of that end's counters between two samples. Null if none.
const Intervention* own_clear(const LinkMemory& memory, const Limits& limits, End end, Time from, Time to);
// What that clear wiped, if the readings show that it came between them. Each source gets it once.
const Counters* take_wiped(LinkMemory& memory, const Intervention* clear, const std::string& source,
                           Time from, const Counters& before, const Counters& now);

// Why a link that reads down is only switched off, if it is.
std::optional<Finding> switched_off_by_us(const Case& link);

// Forgets the actions that have nothing left to explain, once `source` has reported at `time`.
void retire_actions(LinkEntry& entry, const Limits& limits, const std::string& source, Time time,
                    PortState state);

}  // namespace fabscope
