#pragma once

#include <iosfwd>

#include "query/parameters.h"

// The technicians' list: the cables that need a hand, and what to do with each.

namespace fabscope::query {

// Of the fabric as it is in `view`. A cable that is down because its switch or host is has no place in it.
Json cables_json(const Parameters& asked, const View& view);
void write_cables_csv(const Json& cables, std::ostream& out);

}  // namespace fabscope::query
