#pragma once

#include <span>

#include "probes/formats/files/rows.h"

// A table's headings, whatever they mean.

namespace fabscope::plans {

struct Line {
  std::size_t number = 0;
  Cells cells;  // without the blanks around them
};

// The first rows of a table that are not empty.
using Head = std::span<const Line>;

bool has_digit(std::string_view text);
// Whether it has several cells and no digit, which no row of a cable has.
bool is_wordy(const Cells& cells);

// For each column of `lower`, the heading of `upper` that it stands under. That spans the blanks to its
// right. All are empty if `upper` is a title.
Cells groups_over(const Cells& upper, const Cells& lower);
// Two rows of headings as one: "Source" over "Port" is "Source Port".
Cells stacked(const Cells& upper, const Cells& lower);

// The row that looks most like headings, stacked under the one before it.
Cells likeliest_headings(Head head);
// "A 'Rack', C 'Name'"
std::string headings_text(const Cells& headings);

}  // namespace fabscope::plans
