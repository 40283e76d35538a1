#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

// What C++23 has and our compilers lack, and look-ups that give a pointer.

namespace fabscope {

template <class Range, class T, class Key = std::identity>
bool contains(const Range& items, const T& value, Key key = {}) {
  return std::ranges::any_of(items, [&](const auto& item) { return std::invoke(key, item) == value; });
}

template <class Range, class T>
bool has_sorted(const Range& sorted, const T& value) {
  return std::binary_search(std::begin(sorted), std::end(sorted), value);
}

// These three give null if there is no such item.
template <class Range, class Test>
auto* first_where(Range& items, Test test) {
  const auto found = std::find_if(std::begin(items), std::end(items), std::ref(test));
  return found != std::end(items) ? &*found : nullptr;
}
template <class Range, class T, class Key>
auto* first_with(Range& items, const T& value, Key key) {
  return first_where(items, [&](const auto& item) { return std::invoke(key, item) == value; });
}
template <class Map, class Key>
auto* value_at(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? &found->second : nullptr;
}

template <class Range, class Make>
auto mapped(const Range& items, Make make) {
  std::vector<std::remove_cvref_t<decltype(std::invoke(make, *std::begin(items)))>> made;
  made.reserve(std::size(items));
  for (const auto& item : items) made.push_back(std::invoke(make, item));
  return made;
}

template <class T, class Range>
void append(std::vector<T>& items, const Range& more) {
  items.insert(items.end(), std::begin(more), std::end(more));
}

template <class T>
void sort_unique(std::vector<T>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

// Stable, and by whatever `key` gives for an item, such as a member or a tuple.
template <class Range, class Key>
void sort_by(Range& items, Key key) {
  std::stable_sort(items.begin(), items.end(),
                   [&](const auto& a, const auto& b) { return std::invoke(key, a) < std::invoke(key, b); });
}

template <class Range>
std::string joined(const Range& items, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(items, separator));
}

}  // namespace fabscope
