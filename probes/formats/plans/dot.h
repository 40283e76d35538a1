#pragma once

#include "probes/formats/plans/plan.h"

namespace fabscope::plans {

// A topology.dot, whose edges are cables: "leaf1":"swp49" -- "spine1":"swp1". Throws Error.
Plan read_dot(std::string_view text);

}  // namespace fabscope::plans
