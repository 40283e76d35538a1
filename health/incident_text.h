#pragma once

#include "health/state.h"

namespace fabscope {

// Writes an incident's summary and action, from its kind, subject and hosts, and from its links.
void describe_incident(const State& state, const LinkSet& links, Incident& incident);

}  // namespace fabscope
