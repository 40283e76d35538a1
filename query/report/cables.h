#pragma once

#include "api/report.h"
#include "query/parameters.h"

namespace fabscope::query {

// The technicians' list: the cables that need a hand in `view`, and what to do with each. A cable that is
// down because its switch or host is has no place in it.
std::vector<api::CableWork> cables_to_work_on(const Parameters& asked, const View& view);

}  // namespace fabscope::query
