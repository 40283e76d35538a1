#include "probes/plans/columns.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "graph/text.h"

namespace fabscope::plans {
namespace {

using Words = std::initializer_list<std::string_view>;
constexpr std::size_t kMostColumns = 256;

// "#Fields:Start Device" is "startdevice".
std::string squeezed(std::string_view heading) {
  constexpr std::size_t kLongest = 80;
  std::string text = lower(heading.substr(0, kLongest));
  std::erase_if(text, [](unsigned char c) { return std::isalnum(c) == 0; });
  return text.starts_with("fields") ? text.substr(std::string_view("fields").size()) : text;
}

std::string without(std::string text, Words words) {
  for (const std::string_view word : words) {
    if (const std::size_t at = text.find(word); at != std::string::npos) text.erase(at, word.size());
  }
  return text;
}

// What is left of a heading says which end it is of: "start" of both StartDevice and StartPort.
struct Heading {
  bool is_port = false;
  bool is_free = false;
  std::string side;
};

Heading heading_of(const std::string& text) {
  const std::string rest = without(text, {"port", "interface", "hca", "adapter", "nic"});
  const bool is_port = rest != text;
  return {is_port, !text.empty(),
          without(is_port ? without(rest, {"number", "num"}) : rest, {"device", "node", "name"})};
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

  // "Switch" pairs with "Switch port" before "Source switch" pairs with "Source port".
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (const Words& ignored : {Words{}, Words{"switch", "host", "server", "system", "description", "guid"}}) {
    for (Heading& heading : all) heading.side = without(heading.side, ignored);
    for (std::size_t i = 0; i < all.size() && pairs.size() < 2; ++i) {
      if (!all[i].is_free || all[i].is_port) continue;
      const auto port = std::find_if(all.begin(), all.end(), [&](const Heading& other) {
        return other.is_free && other.is_port && other.side == all[i].side;
      });
      if (port == all.end()) continue;
      all[i].is_free = port->is_free = false;
      pairs.emplace_back(i, port - all.begin());
    }
  }
  if (pairs.size() < 2) return std::nullopt;
  std::sort(pairs.begin(), pairs.end());
  columns.device = {pairs[0].first, pairs[1].first};
  columns.port = {pairs[0].second, pairs[1].second};
  return columns;
}

}  // namespace fabscope::plans
