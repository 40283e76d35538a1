#include "probes/formats/plans/mapping.h"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::plans {
namespace {

// Two letters in lower case are a heading, such as "to".
std::optional<std::size_t> position_of(const std::string& name) {
  const auto number = parse_number(name);
  const auto column = number ? *number - 1 : column_at(name.size() == 1 ? upper(name) : name);
  return column < kMostColumns ? std::optional(column) : std::nullopt;
}

// The columns whose heading this is, alone or with the one above it.
std::vector<std::size_t> columns_called(const std::string& name, const Cells& upper, const Cells& lower) {
  const auto key = [](std::string text) {
    std::erase_if(text, [](char c) { return c == ' ' || c == '\n' || c == '\r'; });
    return fabscope::lower(text);
  };
  const Cells whole = stacked(upper, lower);
  const std::string wanted = key(name);
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if (key(whole[i]) == wanted || key(cell_at(lower, i)) == wanted) found.push_back(i);
  }
  return found;
}

Cells row_before(Head head, std::size_t row) { return row > 0 ? head[row - 1].cells : Cells(); }

// The ends stay in the order of their columns, as those found by their headings are.
Columns in_order(Columns columns) {
  if (columns.device[0] > columns.device[1]) {
    std::swap(columns.device[0], columns.device[1]);
    std::swap(columns.port[0], columns.port[1]);
  }
  return columns;
}

}  // namespace

Mapping::Mapping(std::string_view text) {
  boost::split(names_, text, boost::is_any_of(","));
  for (std::string& name : names_) {
    name = std::string(trim(name));
    if (!name.empty() && !position_of(name)) headings_.push_back(name);
  }
  if (names_.size() != 4 || names_[0].empty() || names_[2].empty() ||
      (names_[1].empty() && names_[3].empty()))
    throw Error(fmt::format(
        "columns: {} is not four columns between commas: a device, its port, the other device and its port",
        in_quotes(text)));
}

Columns Mapping::columns_under(const Cells& upper, const Cells& lower) const {
  std::vector<std::size_t> all;
  for (const std::string& name : names_) {
    const std::vector<std::size_t> found = contains(headings_, name)
                                               ? columns_called(name, upper, lower)
                                               : std::vector{position_of(name).value_or(kNoColumn)};
    if (found.size() > 1)
      throw Error(fmt::format("columns: {} is the heading of {}: give the letter of the one that is meant",
                              in_quotes(name), joined(mapped(found, column_letters), " and ")));
    if (contains(all, found.front()))
      throw Error(fmt::format("columns: column {} is named twice", column_letters(found.front())));
    all.push_back(found.front());
  }
  return in_order({{all[0], all[2]}, {all[1], all[3]}, type_column(lower)});
}

std::optional<Layout> Mapping::by_headings(Head head) const {
  for (std::size_t row = 0; row < head.size(); ++row) {
    const Cells upper = row_before(head, row);
    const Cells& lower = head[row].cells;
    const auto is_absent = [&](const std::string& name) {
      return columns_called(name, upper, lower).empty();
    };
    if (std::ranges::any_of(headings_, is_absent)) continue;
    const bool has_second_row = row + 1 < head.size() && is_wordy(head[row + 1].cells);
    return Layout{columns_under(upper, lower), head[row + (has_second_row ? 1 : 0)].number + 1,
                  stacked(upper, lower)};
  }
  return std::nullopt;
}

// The cables begin at the first row that has two devices, and a port with a digit.
std::optional<Layout> Mapping::by_letters(Head head) const {
  const Columns columns = columns_under({}, {});
  for (std::size_t row = 0; row < head.size(); ++row) {
    const auto cell = [&](std::size_t column) { return cell_at(head[row].cells, column); };
    const std::string first = cell(columns.device[0]);
    const std::string second = cell(columns.device[1]);
    if (first.empty() || second.empty() || are_numbered_headings(first, second) ||
        !has_digit(cell(columns.port[0]) + cell(columns.port[1])))
      continue;
    const Head above = head.first(row);
    const auto is_empty = [&](std::size_t column) {
      return column != kNoColumn &&
             std::ranges::all_of(head, [&](const Line& line) { return cell_at(line.cells, column).empty(); });
    };
    if (std::ranges::any_of(columns.port, is_empty)) return std::nullopt;
    return Layout{columns_under({}, row_before(head, row)), head[row].number, likeliest_headings(above)};
  }
  return std::nullopt;
}

std::optional<Layout> Mapping::find_layout(Head head) const {
  return headings_.empty() ? by_letters(head) : by_headings(head);
}

std::string Mapping::misfit(Head head) const {
  for (const std::string& name : headings_) {
    bool is_found = false;
    for (std::size_t row = 0; row < head.size() && !is_found; ++row)
      is_found = !columns_called(name, row_before(head, row), head[row].cells).empty();
    if (!is_found) return "no column has the heading " + in_quotes(name);
  }
  return fmt::format("no row has {} {}",
                     headings_.empty() ? "two devices and their ports in" : "all of the headings",
                     in_quotes(joined(names_, ",")));
}

}  // namespace fabscope::plans
