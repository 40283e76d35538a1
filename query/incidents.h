#pragma once

#include <string>

#include "query/parameters.h"

namespace fabscope::query {

// One incident, live or closed, with its timeline and the links that are still bad. The id of one that was
// merged leads to the incident that took it in. Null if there is none.
Json incident_detail(const Parameters& asked, const std::string& id);

}  // namespace fabscope::query
