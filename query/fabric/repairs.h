#pragma once

#include <iosfwd>

#include "api/show.h"
#include "query/parameters.h"

namespace fabscope::query {

// Whether the latest repair at this link's ports has held, with the earlier ones. Nothing if there was none.
std::optional<api::LatestRepair> latest_repair(const Parameters& asked, const Link& link);

}  // namespace fabscope::query
