#pragma once

#include <vector>

#include "api/triage.h"
#include "query/network.h"
#include "query/routes.h"

namespace fabscope::query {

// A switch's uplinks in numbers: those it has, those that work, those that could not be read, and those left
// without the `pulled` edges.
api::UplinksLeft count_uplinks(const Network& network, const Outages& outages, std::size_t vertex,
                               const Uplinks& uplinks, const std::vector<bool>& pulled);

}  // namespace fabscope::query
