#include "query/answers.h"

namespace fabscope::query {

std::vector<Route> cabling_routes() { return {}; }

}  // namespace fabscope::query
