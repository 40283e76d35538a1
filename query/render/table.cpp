#include "query/render/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

namespace fabscope::query {
namespace {

// In characters: UTF-8's continuation bytes take no room.
std::size_t width_of(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::string paint(const std::string& text, const std::string& status, bool colour) {
  const char* code = status == "failed" || status == "flapping"    ? "1;31"
                     : status == "degraded"                        ? "1;33"
                     : status == "unknown" || status == "disabled" ? "36"
                     : status == "healthy"                         ? "32"
                                                                   : nullptr;
  return colour && code ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
}

void Table::write(bool colour, std::ostream& out) const {
  if (rows_.size() < 2) return;
  std::vector<std::size_t> widths(rows_.front().size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += paint(row[i], row[i], colour) + std::string(widths[i] - width_of(row[i]) + 2, ' ');
    }
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

}  // namespace fabscope::query
