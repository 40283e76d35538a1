#pragma once

#include "api/triage.h"
#include "query/parameters.h"

// Who a fault hurts. Each answer has a file.

namespace fabscope::query {

api::Triage triage(const Parameters& asked);
api::Bottlenecks bottlenecks(const Parameters& asked);
api::Path path(const Parameters& asked);
api::Impact impact(const Parameters& asked);
api::Fit fit(const Parameters& asked);

}  // namespace fabscope::query
