#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace fabscope {

// An enum gets public names from a function `names(E)` beside it, which lists them in order.
// Databases store the numbers, so such enums only ever grow at the end.

template <class E>
std::string_view name_of(E value) {
  return names(E{}).at(static_cast<std::size_t>(value));
}

template <class E>
std::optional<E> from_name(std::string_view name) {
  const auto all = names(E{});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] == name) return static_cast<E>(i);
  }
  return std::nullopt;
}

// "a, b, c", for error messages.
template <class E>
std::string all_names() {
  std::string list;
  for (const std::string_view name : names(E{})) list.append(list.empty() ? "" : ", ").append(name);
  return list;
}

}  // namespace fabscope
