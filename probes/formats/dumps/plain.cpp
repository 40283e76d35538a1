#include "probes/formats/dumps/plain.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

namespace fabscope::dumps {
namespace {

constexpr std::string_view kEscape = "\x1b[";
constexpr std::string_view kHardSpace = "\xc2\xa0";

}  // namespace

std::string plain(std::string_view text) {
  std::string result;
  for (std::size_t code = 0; (code = text.find(kEscape)) != std::string_view::npos;) {
    result += text.substr(0, code);
    text.remove_prefix(std::min(text.find_first_not_of("0123456789;?", code + 2), text.size() - 1) + 1);
  }
  result += text;
  return boost::replace_all_copy(result, kHardSpace, " ");
}

bool is_plain(std::string_view text) {
  return text.find(kEscape) == std::string_view::npos && text.find(kHardSpace) == std::string_view::npos;
}

}  // namespace fabscope::dumps
