#pragma once

#include <string>
#include <vector>

#include "health/state.h"

namespace fabscope {

// Writes an incident's summary, action and remedy, from its other fields and from its cause's links.
void describe_incident(const State& state, const LinkSet& links, Incident& incident);

// The first few by name, and how many more.
std::string name_links(const State& state, const std::vector<std::string>& ids);

}  // namespace fabscope
