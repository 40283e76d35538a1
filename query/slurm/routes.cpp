#include "query/answers.h"

namespace fabscope::query {

std::vector<Route> slurm_routes() { return {}; }

}  // namespace fabscope::query
