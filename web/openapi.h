#pragma once

#include <string>

namespace fabscope::web {

// The API's description in JSON. It is made from the routes and the types of their results, so they cannot
// drift apart.
std::string openapi();

}  // namespace fabscope::web
