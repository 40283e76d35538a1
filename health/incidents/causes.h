#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "health/state.h"

namespace fabscope {

using CauseKey = std::pair<IncidentKind, std::string>;  // an incident's kind and subject
using Causes = std::map<CauseKey, LinkSet>;

// Links whose cause the next sample or two will show. They have no incident yet.
inline const CauseKey kUndecided{IncidentKind::link, ""};

// Why each troubled link is so, given the incidents that are live. A link has one cause, except that
// `rebooting` and `subnet_manager` also list links that have a fault of their own.
Causes find_causes(const State& state);

// Whether its links have been read to be well for long enough that it closes.
bool has_expired(const State& state, const Incident& incident);

}  // namespace fabscope
