#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace fabscope {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;
using Instant = std::chrono::steady_clock::time_point;

// A snapshot that is dated no further ahead of the clock than this is of the present. Agents rely on that.
inline constexpr Duration kToleratedLead = std::chrono::seconds{15};
// Anything further ahead than this is a mistake, and no matter of time zones.
inline constexpr Duration kFurthestAhead = std::chrono::days{1};

inline double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// Throws Error if `time` is more than kFurthestAhead past `now`.
void refuse_future(Time time, Time now);

// RFC 3339 in UTC, with milliseconds only where there are some.
std::string format_time(Time time);
// The same for people, in whole seconds. It rounds up, so that the fabric `--at` a printed time shows what
// happened then.
inline std::string format_second(Time time) {
  return format_time(std::chrono::ceil<std::chrono::seconds>(time));
}

// "90 s", "12 min", "3 h": rounded, for people.
std::string format_duration(Duration duration);

// Reads `text` by a strftime format. A time with no offset is local. Years run from 1970 to 9999.
std::optional<Time> parse_time(std::string_view text, const char* format);
std::optional<Time> parse_rfc3339(std::string_view text);
// "500ms", "30s", "1h30m", "7d", "2 hours"; a bare number is seconds.
std::optional<Duration> parse_duration(std::string_view text);

struct When {
  Time time;
  std::string zone;  // such as "CET (+01:00)", if the text named none and this machine's was assumed
};
// What a user types: any time that we print, a local date or time of day, "now", "yesterday", or a duration
// for "ago". A time of day alone is its first occurrence after `after`, or else its last before `now`. Throws
// Error.
When parse_when(std::string_view text, Time now, std::optional<Time> after = {});

}  // namespace fabscope
