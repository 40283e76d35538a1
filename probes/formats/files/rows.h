#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// The rows of a table as a spreadsheet saves them.

namespace fabscope {

using Cells = std::vector<std::string>;
using RowTaker = std::function<void(std::size_t line, const Cells& cells)>;

inline constexpr std::array kSeparators{',', ';', '\t', '|'};
inline constexpr std::size_t kHeadingsWithin = 1 << 16;  // bytes
inline constexpr std::size_t kLongestCell = 255;
inline constexpr std::size_t kMostColumns = 256;  // those further right are not read
inline constexpr std::size_t kNoColumn = -1;

// Column 0 is "A". What are not such letters give kNoColumn.
std::string column_letters(std::size_t column);
std::size_t column_at(std::string_view letters);

Error error_on_line(std::size_t line, const std::string& what);

// Reads CSV. Returns the line of a row that ends within quotes, or else 0. Throws Error on a line too long.
std::size_t for_each_row(std::string_view text, char separator, const RowTaker& take);

// Without the blanks around it. Empty if the row has no such column.
std::string cell_at(const Cells& cells, std::size_t column);

// What people type in place of nothing, and what a formula gives that has found nothing.
bool is_placeholder(const std::string& cell);

}  // namespace fabscope
