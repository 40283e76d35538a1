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

constexpr std::size_t kMostColumns = 256;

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
  const bool is_adapter = strike(text, {"hca", "adapter", "nic"});
  heading.is_port = strike(text, {"port", "interface"}) || is_adapter;
  if (heading.is_port && !strike(text, {"number", "num"}) && text.ends_with("no"))
    text.resize(text.size() - 2);
  heading.of_host = strike(text, {"host", "server"}) || is_adapter;
  heading.of_switch = strike(text, {"switch"});
  const bool has_noun = strike(text, {"device", "node"}) || heading.of_host || heading.of_switch;
  const bool is_name = strike(text, {"name"});
  heading.is_vague =
      strike(text, {"description", "guid"}) || ((strike(text, {"system"}) || is_name) && !has_noun);
  heading.side = text == "src" ? "source" : text == "dst" || text == "dest" ? "destination" : text;
  constexpr auto kEnds = std::to_array<std::string_view>(
      {"leaf", "spine", "from", "to", "source", "destination", "target", "local", "remote", "peer"});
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

}  // namespace

std::optional<Columns> find_columns(const std::vector<std::string>& headings) {
  Columns columns;
  std::vector<Heading> all;
  for (std::size_t i = 0; i < std::min(headings.size(), kMostColumns); ++i) {
    const std::string text = squeezed(headings[i]);
    if (!columns.type && (text == "linktype" || text == "type" || text == "fabric")) columns.type = i;
    all.push_back(heading_of(text));
  }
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

}  // namespace fabscope::plans
