#pragma once

#include <string>
#include <string_view>

#include "api/document.h"

// Words in place of codes, for readers who do not use the commands.

namespace fabscope::render {

// "check the subnet manager"
std::string remedy_in_words(std::optional<Remedy> remedy);

// Its times, counters, fabrics and reasons. A cell that names a link stays as it is.
api::Document in_words(api::Document document);

}  // namespace fabscope::render
