#pragma once

#include "query/questions.h"

namespace fabscope::web {

// The API's description. It is made from the table of routes, so the two cannot drift apart.
query::Json openapi();

}  // namespace fabscope::web
