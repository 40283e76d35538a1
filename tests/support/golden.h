#pragma once

#include <string>

namespace fabscope::test {

// How a file of the repository differs from this text; empty if it does not. With UPDATE_GOLDEN=1 in the
// environment, the file is rewritten first.
std::string difference_from(const std::string& file, const std::string& text);

}  // namespace fabscope::test
