#pragma once

#include <string>

#include "api/jobs.h"
#include "query/parameters.h"
#include "storage/records/jobs.h"

namespace fabscope::query {

// Throws Error if there is none.
storage::Job the_job(const Parameters& asked, const std::string& id);
[[noreturn]] void refuse_job(const std::string& id);

api::Job to_api(const Parameters& asked, const storage::Job& job);

api::JobAccount one_job(const Parameters& asked);

}  // namespace fabscope::query
