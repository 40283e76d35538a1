#include "probes/formats/plans/headings.h"

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::plans {
namespace {

std::size_t count_filled(const Cells& cells) { return cells.size() - std::ranges::count(cells, ""); }

}  // namespace

bool has_digit(std::string_view text) { return text.find_first_of("0123456789") != std::string_view::npos; }

bool is_wordy(const Cells& cells) {
  return count_filled(cells) > 1 && std::ranges::none_of(cells, has_digit);
}

Cells groups_over(const Cells& upper, const Cells& lower) {
  Cells groups(std::max(upper.size(), lower.size()));
  if (count_filled(upper) < 2) return groups;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    groups[i] = cell_at(upper, i);
    if (groups[i].empty() && i > 0 && !cell_at(lower, i).empty() && !cell_at(lower, i - 1).empty())
      groups[i] = groups[i - 1];
  }
  return groups;
}

Cells stacked(const Cells& upper, const Cells& lower) {
  Cells headings = groups_over(upper, lower);
  for (std::size_t i = 0; i < lower.size(); ++i) {
    if (headings[i] != lower[i]) headings[i] = std::string(trim(headings[i] + " " + lower[i]));
  }
  return headings;
}

Cells likeliest_headings(Head head) {
  const auto words = [](const Line& line) {
    return 2 * count_filled(line.cells) - std::ranges::count_if(line.cells, has_digit);
  };
  const auto best = std::ranges::max_element(head, {}, words);
  if (best == head.end()) return {};
  return best == head.begin() ? best->cells : stacked(std::prev(best)->cells, best->cells);
}

std::string headings_text(const Cells& headings) {
  constexpr std::size_t kMostListed = 40;
  std::vector<std::string> listed;
  for (std::size_t i = 0; i < headings.size() && listed.size() <= kMostListed; ++i) {
    if (headings[i].empty()) continue;
    listed.push_back(listed.size() < kMostListed ? column_letters(i) + " " + in_quotes(headings[i]) : "...");
  }
  return listed.empty() ? "nothing" : joined(listed);
}

}  // namespace fabscope::plans
