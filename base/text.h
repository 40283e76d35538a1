#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace fabscope {

// Valid UTF-8 in which control and direction characters are replaced by U+FFFD, so that text from a
// device is safe in JSON, XML and a terminal.
std::string printable(std::string_view text);
// Whether it is all printable ASCII.
bool is_plain(std::string_view text);

// For messages: printable, in single quotes, and shortened if long.
std::string in_quotes(std::string_view text);

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);

// The whole of `text` as a number: decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> parse_number(std::string_view text);
// The whole of `text` as hexadecimal, with or without "0x".
std::optional<std::uint64_t> parse_hex(std::string_view text);

// A host's name without its case or its domain, by which lists of hosts are matched.
std::string host_key(std::string_view host);
std::set<std::string> host_keys(const std::set<std::string>& hosts);

// Letter case never matters, and a domain only where both names have one.
bool is_same_host(std::string_view a, std::string_view b);
// Of the spellings of one host, the one with the most of its domain. There must be some.
template <class Names>
const std::string& fullest_name(const Names& spellings) {
  return *std::ranges::max_element(spellings, {}, std::ranges::size);
}

// "1 link", "2 links".
std::string counted(std::uint64_t count, std::string_view noun);

// "gpu9" before "gpu10".
bool natural_less(std::string_view a, std::string_view b);
struct ByNumber {
  bool operator()(std::string_view a, std::string_view b) const { return natural_less(a, b); }
};

}  // namespace fabscope
