#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace fabscope {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

inline double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// RFC 3339 in UTC, with milliseconds only where there are some.
std::string format_time(Time time);
// "90 s", "12 min", "3 h": rounded, for people.
std::string format_duration(Duration duration);

// Reads `text` by a strftime format. A time with no offset is local. Years run from 1970 to 9999.
std::optional<Time> parse_time(std::string_view text, const char* format);
std::optional<Time> parse_rfc3339(std::string_view text);
// "500ms", "30s", "1h30m", "7d"; a bare number is seconds.
std::optional<Duration> parse_duration(std::string_view text);
// What a user types: RFC 3339, a local date and time, "now", or a duration for "ago". Throws Error.
Time parse_when(std::string_view text, Time now);

}  // namespace fabscope
