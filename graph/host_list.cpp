#include "graph/host_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"

namespace fabscope {
namespace {

constexpr std::size_t kLongestName = 255;

Error too_many() {
  return Error(fmt::format("the host list has more than the limit of {} hosts", kMaxHosts));
}

// "01-03,7". The first number's zeros set the width.
std::vector<std::string> expand_ranges(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (std::size_t start = 0; start <= ranges.size();) {
    const std::string_view range = ranges.substr(start, ranges.find(',', start) - start);
    start += range.size() + 1;
    const std::size_t dash = range.find('-');
    const std::string_view digits = trim(range.substr(0, dash));
    const auto first = parse_number(digits);
    const auto last = dash == std::string_view::npos ? first : parse_number(trim(range.substr(dash + 1)));
    if (!first || !last || *last < *first || digits.size() > kLongestName) {
      throw Error(fmt::format("{} in the host list is not a range such as 001-016", in_quotes(range)));
    }
    if (*last - *first >= kMaxHosts - numbers.size()) throw too_many();
    for (std::uint64_t i = 0; i <= *last - *first; ++i)
      numbers.push_back(fmt::format("{:0{}}", *first + i, digits.size()));
  }
  return numbers;
}

std::vector<std::string> product(const std::vector<std::string>& heads,
                                 const std::vector<std::string>& tails) {
  if (heads.size() * tails.size() > kMaxHosts) throw too_many();
  if (heads.back().size() + tails.back().size() > kLongestName) {
    throw Error(fmt::format("a name in the host list is longer than {} characters", kLongestName));
  }
  std::vector<std::string> names;
  for (const std::string& head : heads) {
    for (const std::string& tail : tails) names.push_back(head + tail);
  }
  return names;
}

// Shorter numbers sort first, so that 9 comes before 10 and 01 stays apart from 1.
using Numbers = std::set<std::pair<std::size_t, std::uint64_t>>;

std::string compress_ranges(const Numbers& numbers) {
  std::vector<std::string> ranges;
  for (auto first = numbers.begin(), next = first; first != numbers.end(); first = next) {
    const std::size_t width = first->first;
    std::uint64_t last = first->second;
    const auto follows = [&] {
      return next->second == last + 1 && next->first == fmt::formatted_size("{:0{}}", last + 1, width);
    };
    for (++next; next != numbers.end() && follows(); ++next) ++last;
    ranges.push_back(fmt::format("{:0{}}", first->second, width));
    if (last != first->second) ranges.back() += fmt::format("-{:0{}}", last, width);
  }
  return numbers.size() == 1 ? ranges.front() : fmt::format("[{}]", fmt::join(ranges, ","));
}

}  // namespace

std::string compress_host_list(const std::vector<std::string>& hosts) {
  constexpr const char* kDigits = "0123456789";
  constexpr std::size_t kMostDigits = 18;
  std::map<std::pair<std::string, std::string>, Numbers> by_stem;
  std::set<std::string> parts;
  for (const std::string& host : hosts) {
    const std::size_t end = host.find_last_of(kDigits) + 1;
    const std::size_t start = end == 0 ? 0 : host.find_last_not_of(kDigits, end - 1) + 1;
    if (end == 0 || end - start > kMostDigits) {
      parts.insert(host);
    } else {
      by_stem[{host.substr(0, start), host.substr(end)}].emplace(
          end - start, std::stoull(host.substr(start, end - start)));
    }
  }
  for (const auto& [stem, numbers] : by_stem)
    parts.insert(stem.first + compress_ranges(numbers) + stem.second);
  return joined(parts, ",");
}

std::vector<std::string> expand_host_list(std::string_view list) {
  std::vector<std::string> hosts;
  while (!list.empty()) {
    std::vector<std::string> names{""};
    while (!list.empty() && list.front() != ',' && list.front() != ' ') {
      const bool is_range = list.front() == '[';
      const std::size_t end = is_range ? list.find(']') : list.find_first_of("[, ");
      if (is_range && end == std::string_view::npos) throw Error("the host list has a [ with no ]");
      names = product(names, is_range ? expand_ranges(list.substr(1, end - 1))
                                      : std::vector{std::string(list.substr(0, end))});
      list.remove_prefix(std::min(list.size(), is_range ? end + 1 : end));
    }
    if (!list.empty()) list.remove_prefix(1);
    if (!names.front().empty()) append(hosts, names);
    if (hosts.size() > kMaxHosts) throw too_many();
  }
  return hosts;
}

bool is_node_name(std::string_view name) {
  constexpr std::size_t kLongest = 64;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && name.size() <= kLongest &&
         std::isalnum(static_cast<unsigned char>(name.front())) != 0 && std::ranges::all_of(name, is_plain) &&
         lower(name) != "all" && lower(name) != "default";
}

std::string node_list(const std::vector<std::string>& names) {
  std::vector<std::string> numbered;
  std::vector<std::string> parts;
  for (const std::string& name : names)
    (std::isdigit(static_cast<unsigned char>(name.back())) != 0 ? numbered : parts).push_back(name);
  if (!numbered.empty()) parts.insert(parts.begin(), compress_host_list(numbered));
  return joined(parts, ",");
}

}  // namespace fabscope
