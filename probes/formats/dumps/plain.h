#pragma once

#include <string>
#include <string_view>

namespace fabscope::dumps {

// Without the colour codes of a terminal and the non-breaking spaces of a page. Lines keep their numbers.
std::string plain(std::string_view text);
// Spares the copy of a large dump.
bool is_plain(std::string_view text);

}  // namespace fabscope::dumps
