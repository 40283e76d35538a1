#pragma once

#include "api/fabric.h"
#include "base/ranges.h"

// Parts of a result as text.

namespace fabscope::render {

// A value as JSON has it, without quotes. Null is empty.
template <class T>
std::string exact(const T& value) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return std::string(std::string_view(value));
  } else if constexpr (Named<T>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_same_v<T, Time>) {
    return format_time(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return format_number(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? exact(*value) : "";
  } else {
    return to_json(value);
  }
}

// The same for people.
template <class T>
std::string cell(const T& value) {
  return exact(value);
}
inline std::string cell(Time time) { return format_second(time); }
inline std::string cell(std::optional<Time> time) { return time ? format_second(*time) : ""; }

inline std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

// What `part` gives of each item.
template <class Items, class Part = std::identity>
std::string joined(const Items& items, Part part = {}, const char* separator = ", ") {
  return fabscope::joined(mapped(items, [&](const auto& item) { return cell(std::invoke(part, item)); }),
                          separator);
}

// "2 missing, 1 extra", without the kinds of which there is none.
template <class Counts>
std::string counts_text(const Counts& counts) {
  std::vector<std::string> parts;
  for (const auto& [kind, count] : counts) {
    if (count != 0) parts.push_back(cell(count) + " " + cell(kind));
  }
  return joined(parts);
}

// "leaf0001/21". A name that several devices share comes with the id.
std::string end_text(const api::FarEnd& end);

// "leaf0001/21 - spine0001/1"
std::string link_text(const api::LinkEnds& link);

// "4x HDR"
std::string rate_text(Fabric fabric, const api::LinkVerdict& link);

std::string reasons_text(const api::LinkVerdict& link);

// Its reasons, or else its notes.
std::string why_text(const api::LinkVerdict& link);

// As a Slurm host list, cut short if that is long.
std::string hosts_text(const api::Names& hosts);

// The first few.
std::string names_text(const api::Names& names);

// "1.25 G" and then the unit, in powers of 1000. This and those below give "-" for null.
std::string amount_text(api::Number number, const char* unit = "", double factor = 1);

// "200 Gb/s"
inline std::string bits_text(api::Number bytes_per_s) { return amount_text(bytes_per_s, "b/s", 8); }

// Goes before a figure that may be only a lower bound.
inline std::string bound_text(bool at_least) { return at_least ? ">=" : ""; }

// "5 min"
std::string length_text(api::Number seconds);

// "42%"
std::string share_text(api::Number share);

}  // namespace fabscope::render
