#pragma once

#include <string>

#include "query/parameters.h"
#include "storage/records/groups.h"

namespace fabscope::query {

inline constexpr const char* kGpusDescription =
    "GPUs by id or name, separated by commas; numbers such as 0,1 or 0-3, for those GPUs alone of the hosts; "
    "or all, for every GPU now known";

// All of these throw Error.
storage::Group the_group(const Parameters& asked, const std::string& name);
// From `hosts` and `gpus`. A host need not be known yet, and a GPU must.
storage::Members members_asked(const Parameters& asked);
// From `id`, for a new job, group or watch.
std::string new_name(const Parameters& asked, const char* noun);

}  // namespace fabscope::query
