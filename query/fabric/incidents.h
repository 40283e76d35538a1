#pragma once

#include <string>

#include "api/show.h"
#include "query/parameters.h"

namespace fabscope::query {

// One incident, live or closed, with its timeline and the links that are still bad. The id of one that was
// merged leads to the incident that took it in. The start of an id will do, and throws Error if
// it fits several. Nothing if there is none.
std::optional<api::ShownIncident> incident_detail(const Parameters& asked, const std::string& id);

// The same, but throws Error if there is none.
api::ShownIncident the_incident(const Parameters& asked, const std::string& id);

}  // namespace fabscope::query
