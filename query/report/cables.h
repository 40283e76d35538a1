#pragma once

#include <iosfwd>

#include "api/report.h"
#include "query/parameters.h"

// The technicians' list: the cables that need a hand, and what to do with each.

namespace fabscope::query {

// Of the fabric as it is in `view`. A cable that is down because its switch or host is has no place in it.
std::vector<api::CableWork> cables_to_work_on(const Parameters& asked, const View& view);

}  // namespace fabscope::query
