#include "probes/formats/files/rows.h"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <memory>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope {
namespace {

constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

}  // namespace

std::string column_letters(std::size_t column) {
  std::string letters;
  for (std::size_t rest = column + 1; rest > 0; rest = (rest - 1) / kLetters.size())
    letters.insert(letters.begin(), kLetters[(rest - 1) % kLetters.size()]);
  return letters;
}

std::size_t column_at(std::string_view letters) {
  if (letters.size() > 3 || letters.find_first_not_of(kLetters) != std::string_view::npos) return kNoColumn;
  std::size_t number = 0;
  for (const char letter : letters) number = number * kLetters.size() + kLetters.find(letter) + 1;
  return number - 1;
}

Error error_on_line(std::size_t line, const std::string& what) {
  return Error(fmt::format("line {}: {}", line, what));
}

std::size_t for_each_row(std::string_view text, char separator, const RowTaker& take) {
  constexpr std::size_t kLongestLine = 1 << 16;
  struct Pending {
    Cells cells;
    bool whole = false;
  } row;
  const auto add_cell = [](void* cell, std::size_t size, void* into) {
    static_cast<Pending*>(into)->cells.emplace_back(std::string_view(static_cast<const char*>(cell), size));
  };
  const auto end_row = [](int, void* into) { static_cast<Pending*>(into)->whole = true; };
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> guard(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));

  // A line at a time, so that rows have numbers and no exception passes through libcsv.
  std::size_t first = 1;
  for (std::size_t line = 1, size = 0; !text.empty(); ++line) {
    const auto end = std::ranges::find_if(text, [](char c) { return c == '\r' || c == '\n'; });
    const std::string_view content(text.begin(), end);
    text.remove_prefix(content.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    if ((size += content.size() + 1) > kLongestLine) {
      if (line != first) return first;
      throw error_on_line(line, fmt::format("is longer than the limit of {} bytes", kLongestLine));
    }
    csv_parse(&parser, content.data(), content.size(), add_cell, end_row, &row);
    csv_parse(&parser, "\n", 1, add_cell, end_row, &row);
    if (!row.whole) continue;
    take(first, row.cells);
    row.cells.clear();
    row.whole = false;
    size = 0;
    first = line + 1;
    if (text.empty()) return 0;
  }
  return first;
}

std::string cell_at(const Cells& cells, std::size_t column) {
  if (column >= cells.size()) return "";
  std::string spaced = boost::replace_all_copy(cells[column], "\u00a0", " ");
  std::ranges::replace_if(
      spaced, [](char c) { return c == '\t' || c == '\0'; }, ' ');
  std::string_view text = trim(spaced);
  // The apostrophe that keeps a spreadsheet from taking text for a formula or a number.
  if (text.starts_with('\'')) text.remove_prefix(1);
  return std::string(text);
}

bool is_placeholder(const std::string& cell) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"-", "--", "\u2013", "\u2014", "n/a", "#n/a", "none", "spare", "free",
                                       "unused", "empty", "reserved", "tbd"});
  return contains(kWords, lower(cell));
}

}  // namespace fabscope
