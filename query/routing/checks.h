#pragma once

#include "api/cabling.h"
#include "query/parameters.h"

namespace fabscope::query {

// What `verify` finds in the forwarding tables and the partitions.
struct RouteCheck {
  std::vector<api::CablingFault> faults;
  std::vector<api::CablingNote> notes;
  bool saw_all = true;  // of what there was to check
};

RouteCheck check_routes(const Parameters& asked);

}  // namespace fabscope::query
