#include "probes/formats/plans/columns.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::plans {
namespace {

// "#Fields:Start Device" is "startdevice".
std::string squeezed(std::string_view heading) {
  constexpr std::size_t kLongest = 80;
  std::string text = lower(heading.substr(0, kLongest));
  std::erase_if(text, [](unsigned char c) { return std::isalnum(c) == 0; });
  return text.starts_with("fields") ? text.substr(std::string_view("fields").size()) : text;
}

// Returns whether it had any of them.
bool strike(std::string& text, std::initializer_list<std::string_view> words) {
  const std::size_t size = text.size();
  for (const std::string_view word : words) {
    if (const std::size_t at = text.find(word); at != std::string::npos) text.erase(at, word.size());
  }
  return text.size() != size;
}

struct Heading {
  bool is_port = false;
  bool of_host = false;
  bool of_switch = false;
  bool is_device = false;  // by its own words
  bool is_vague = false;   // it names a device only if no other column does
  std::string side;        // what is left says which end it is of: "start" of StartDevice and StartPort
};

Heading heading_of(std::string text) {
  Heading heading;
  // "Device type" and "Port type" would make a pair too.
  constexpr auto kProperties = std::to_array<std::string_view>(
      {"type", "speed", "rack", "location", "position", "model", "role", "vendor", "serial", "status",
       "media", "transceiver", "address", "count"});
  if (std::ranges::any_of(kProperties, [&](std::string_view word) { return text.ends_with(word); }))
    return heading;
  const bool is_adapter = strike(text, {"hca", "adapter", "nic"});
  heading.is_port = strike(text, {"port", "interface", "iface", "intf", "termination"}) || is_adapter;
  if (heading.is_port && !strike(text, {"number", "num"}) && text.ends_with("no"))
    text.resize(text.size() - 2);
  heading.of_host = strike(text, {"host", "server"}) || is_adapter;
  heading.of_switch = strike(text, {"switch"});
  const bool has_noun = strike(text, {"device", "node"}) || heading.of_host || heading.of_switch;
  const bool is_name = strike(text, {"name"});
  heading.is_vague =
      strike(text, {"description", "guid"}) || ((strike(text, {"system"}) || is_name) && !has_noun);
  heading.side = text == "src" ? "source" : text == "dst" || text == "dest" ? "destination" : text;
  constexpr auto kEnds =
      std::to_array<std::string_view>({"leaf", "spine", "tor", "neighbor", "neighbour", "from", "to",
                                       "source", "destination", "target", "local", "remote", "peer"});
  heading.is_device = !heading.is_port && (has_noun || heading.is_vague || contains(kEnds, heading.side));
  return heading;
}

// How well the words of two headings say that they are of one end; 0 if they cannot be.
int affinity(const Heading& device, const Heading& port) {
  if (device.is_port || !port.is_port) return 0;
  const bool same_sort = (device.of_host && port.of_host) || (device.of_switch && port.of_switch);
  if (!port.side.empty()) return device.side != port.side ? 0 : same_sort ? 4 : 3;
  if (!device.is_device || (device.of_switch && port.of_host) || (device.of_host && port.of_switch)) return 0;
  return same_sort ? 2 : 1;
}

// Each device with its port, the likeliest first: by their words, and then by standing side by side.
std::vector<std::pair<std::size_t, std::size_t>> pairs_of(const std::vector<Heading>& all) {
  std::vector<std::tuple<bool, int, bool, std::size_t, std::size_t, std::size_t>> ranked;
  for (std::size_t device = 0; device < all.size(); ++device) {
    for (std::size_t port = 0; port < all.size(); ++port) {
      if (const int fit = affinity(all[device], all[port]); fit > 0) {
        ranked.emplace_back(all[device].is_vague, -fit, port < device,
                            std::max(port, device) - std::min(port, device), device, port);
      }
    }
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (const auto& rank : ranked) {
    const std::pair pair(get<4>(rank), get<5>(rank));
    if (pairs.size() == 1) {
      const std::string& side = all[pair.first].side;
      const bool same_end = !side.empty() && side == all[pairs[0].first].side &&
                            all[pair.first].of_host == all[pairs[0].first].of_host;
      if (pair.first == pairs[0].first || pair.second == pairs[0].second ||
          (same_end && all[pair.second].side == side))
        continue;
    }
    if (pairs.size() < 2) pairs.push_back(pair);
  }
  return pairs;
}

// An NDT file whose first line was cut off still has its columns in the usual order.
bool is_ndt_row(const Cells& cells) {
  const auto is_port = [](const std::string& cell) {
    return lower(cell).starts_with("port ") && parse_number(cell.substr(cell.find(' ') + 1));
  };
  return cells.size() >= 4 && !cells[0].empty() && (is_port(cells[1]) || is_port(cells[3])) &&
         !are_numbered_headings(cells[0], cells[2]);
}

std::optional<Columns> find_stacked_columns(const Cells& upper, const Cells& lower) {
  if (!is_wordy(lower)) return std::nullopt;
  std::optional<Columns> columns = find_columns(stacked(upper, lower));
  if (!columns) return std::nullopt;
  // Above headings that need no other, a row counts only if it tells the two ends apart.
  const Cells groups = groups_over(upper, lower);
  const auto is_one_group = [&](std::size_t end) {
    return cell_at(groups, columns->device[end]) == cell_at(groups, columns->port[end]);
  };
  const bool tells_ends =
      is_one_group(0) && is_one_group(1) && groups[columns->device[0]] != groups[columns->device[1]];
  if (!tells_ends && find_columns(lower)) return std::nullopt;
  return columns;
}

}  // namespace

bool are_numbered_headings(const std::string& first, const std::string& second) {
  return first.ends_with(" 1") && second.ends_with(" 2");
}

std::optional<std::size_t> type_column(const Cells& headings) {
  for (std::size_t i = 0; i < headings.size(); ++i) {
    const std::string text = squeezed(headings[i]);
    if (text == "linktype" || text == "type" || text == "fabric") return i;
  }
  return std::nullopt;
}

std::optional<Columns> find_columns(const Cells& headings) {
  Columns columns{.type = type_column(headings)};
  std::vector<Heading> all;
  for (std::size_t i = 0; i < std::min(headings.size(), kMostColumns); ++i)
    all.push_back(heading_of(squeezed(headings[i])));
  auto pairs = pairs_of(all);
  // A host needs no port.
  for (std::size_t i = 0; i < all.size() && pairs.size() == 1; ++i) {
    if (all[i].is_device && all[i].of_host && all[i].side.empty() && !all[pairs[0].first].of_host)
      pairs.emplace_back(i, kNoColumn);
  }
  if (pairs.size() < 2) return std::nullopt;
  std::sort(pairs.begin(), pairs.end());
  columns.device = {pairs[0].first, pairs[1].first};
  columns.port = {pairs[0].second, pairs[1].second};
  return columns;
}

std::optional<Layout> find_layout(Head head) {
  for (std::size_t row = 0; row < head.size(); ++row) {
    const auto& [line, cells] = head[row];
    if (is_ndt_row(cells)) return Layout{{{0, 2}, {1, 3}, 4}, line};
    if (row + 1 < head.size()) {
      const Line& next = head[row + 1];
      if (const auto columns = find_stacked_columns(cells, next.cells))
        return Layout{*columns, next.number + 1, stacked(cells, next.cells)};
    }
    if (const auto columns = find_columns(cells)) return Layout{*columns, line + 1, cells};
  }
  return std::nullopt;
}

}  // namespace fabscope::plans
