#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "probes/formats/plans/headings.h"

namespace fabscope::plans {

// Where a table has the two ends of its cables.
struct Columns {
  std::array<std::size_t, 2> device{};
  std::array<std::size_t, 2> port{};
  std::optional<std::size_t> type;

  bool operator==(const Columns&) const = default;
};

struct Layout {
  Columns columns;
  std::size_t first = 0;  // the line after the headings
  Cells headings;
};

// Nothing, unless these cells are headings that name two devices and a port for each.
std::optional<Columns> find_columns(const Cells& headings);
// The column that says what kind of cable a row is.
std::optional<std::size_t> type_column(const Cells& headings);
// "Device 1" and "Device 2" are headings, though they have digits.
bool are_numbered_headings(const std::string& first, const std::string& second);

// By the first row, or pair of rows, whose headings are understood.
std::optional<Layout> find_layout(Head head);

}  // namespace fabscope::plans
