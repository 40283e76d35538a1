#pragma once

#include <string_view>

#include "probes/formats/plans/plan.h"

namespace fabscope::plans {

// Reads an NDT file or a spreadsheet's CSV. Throws Error.
Plan read_table(std::string_view text);

}  // namespace fabscope::plans
