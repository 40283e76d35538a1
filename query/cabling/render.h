#pragma once

#include <iosfwd>

#include "query/questions.h"

namespace fabscope::query::cabling {

void write_table(const Json& answer, const Style& style, std::ostream& out);
void write_csv(const Json& answer, const Style& style, std::ostream& out);

}  // namespace fabscope::query::cabling
