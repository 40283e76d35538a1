#pragma once

#include "probes/formats/plans/plan.h"

// Plans that have a row for each cable. Both throw Error.

namespace fabscope::plans {

// An NDT file or a spreadsheet's CSV.
Plan read_text_table(std::string_view text, const Choice& choice);
Plan read_sheets(std::string_view workbook, const Choice& choice);

}  // namespace fabscope::plans
