#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// An enum gets public names from a function beside it: `names(E)` lists them in order, or `traits(E)` has a
// row with a `name` for each value. Where databases store the numbers, an enum only ever grows at the end.

// An enum whose values are named as they are written.
#define WORDS(Enum, ...)                          \
  enum class Enum : std::uint8_t { __VA_ARGS__ }; \
  constexpr auto names(Enum) { return words_in<commas_in(#__VA_ARGS__) + 1>(#__VA_ARGS__); }

namespace fabscope {

constexpr std::string_view unescaped(std::string_view name) {
  return name.substr(0, name.find_last_not_of('_') + 1);
}

constexpr std::size_t commas_in(std::string_view list) {
  std::size_t count = 0;
  for (const char c : list) count += c == ',' ? 1 : 0;
  return count;
}

template <std::size_t kCount>
constexpr std::array<std::string_view, kCount> words_in(std::string_view list) {
  std::array<std::string_view, kCount> words;
  for (std::string_view& word : words) {
    list.remove_prefix(list.find_first_not_of(", "));
    word = list.substr(0, list.find(','));
    list.remove_prefix(word.size());
    word = unescaped(word);
  }
  return words;
}

template <class E>
requires requires(E value) { traits(value).name; }
constexpr auto names(E) {
  constexpr std::size_t kCount = [] {
    std::size_t count = 0;
    while (!traits(static_cast<E>(count)).name.empty()) ++count;
    return count;
  }();
  std::array<std::string_view, kCount> all;
  for (std::size_t i = 0; i < kCount; ++i) all[i] = traits(static_cast<E>(i)).name;
  return all;
}

template <class E>
concept Named = std::is_enum_v<E> && requires(E value) {
  names(value);
};

template <Named E>
inline constexpr auto kNames = names(E{});

template <Named E>
inline constexpr auto kValues = [] {
  std::array<E, kNames<E>.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<E>(i);
  return all;
}();

template <Named E>
std::string_view name_of(E value) {
  return kNames<E>.at(static_cast<std::size_t>(value));
}

// Empty for nothing.
template <Named E>
std::string_view name_of(std::optional<E> value) {
  return value ? name_of(*value) : "";
}

template <Named E>
std::optional<E> from_name(std::string_view name) {
  for (const E value : kValues<E>) {
    if (name_of(value) == name) return value;
  }
  return std::nullopt;
}

// "a, b, c", for error messages.
template <Named E>
std::string all_names() {
  std::string list;
  for (const std::string_view name : kNames<E>) list.append(list.empty() ? "" : ", ").append(name);
  return list;
}

}  // namespace fabscope
