#include "base/text.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <iterator>

namespace fabscope {
namespace {

bool is_unsafe(std::uint32_t c) {
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

std::optional<std::uint64_t> parse_in_base(std::string_view text, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

bool has_hex_prefix(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

}  // namespace

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= 0x20 && c < 0x7f; });
}

std::string printable(std::string_view text) {
  if (is_plain(text)) return std::string(text);
  const std::string valid = utf8::replace_invalid(text);
  std::string result;
  for (auto at = valid.begin(); at != valid.end();) {
    const std::uint32_t c = utf8::next(at, valid.end());
    utf8::append(is_unsafe(c) ? 0xfffd : c, std::back_inserter(result));
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  std::string start(text.substr(0, kLongest));
  std::ranges::replace(start, '\t', ' ');
  return fmt::format("'{}{}'", printable(start), text.size() > kLongest ? "..." : "");
}

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return result;
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  return has_hex_prefix(text) ? parse_hex(text) : parse_in_base(text, 10);
}

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  return parse_in_base(has_hex_prefix(text) ? text.substr(2) : text, 16);
}

std::string host_key(std::string_view host) {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return lower(is_address ? host : host.substr(0, host.find('.')));
}

bool is_same_host(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  if (a.size() == b.size()) return lower(a) == lower(b);
  return b[a.size()] == '.' && lower(a) == host_key(b);
}

std::set<std::string> host_keys(const std::set<std::string>& hosts) {
  std::set<std::string> keys;
  for (const std::string& host : hosts) keys.insert(host_key(host));
  return keys;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool natural_less(std::string_view a, std::string_view b) {
  // A run of digits, or one other character.
  const auto take = [](std::string_view& text) {
    const std::string_view piece =
        text.substr(0, std::max<std::size_t>(1, text.find_first_not_of("0123456789")));
    text.remove_prefix(piece.size());
    return piece;
  };
  while (!a.empty() && !b.empty()) {
    const std::string_view first = take(a);
    const std::string_view second = take(b);
    if (first != second) return std::pair(first.size(), first) < std::pair(second.size(), second);
  }
  return !b.empty();
}

}  // namespace fabscope
