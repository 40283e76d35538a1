#include "query/answers.h"

namespace fabscope::query {

std::vector<Route> kept_routes() { return {}; }

}  // namespace fabscope::query
