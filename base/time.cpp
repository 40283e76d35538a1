#include "base/time.h"

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace fabscope {
namespace {

std::optional<double> unit_ms(std::string_view unit) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"ms", 1},
                                                                              {"s", 1e3},
                                                                              {"sec", 1e3},
                                                                              {"second", 1e3},
                                                                              {"m", 6e4},
                                                                              {"min", 6e4},
                                                                              {"minute", 6e4},
                                                                              {"h", 3.6e6},
                                                                              {"hr", 3.6e6},
                                                                              {"hour", 3.6e6},
                                                                              {"d", 8.64e7},
                                                                              {"day", 8.64e7},
                                                                              {"w", 6.048e8},
                                                                              {"week", 6.048e8}});
  if (unit.size() > 2 && unit.ends_with('s')) unit.remove_suffix(1);
  for (const auto& [name, ms] : kUnits) {
    if (name == unit) return ms;
  }
  return std::nullopt;
}

std::optional<Time> parse_in(const cctz::time_zone& zone, std::string_view text, const char* format) {
  constexpr Time kYear10000{std::chrono::seconds{253402300800}};
  Time time;
  if (!cctz::parse(format, std::string(text), zone, &time)) return std::nullopt;
  if (time < Time{} || time >= kYear10000) return std::nullopt;
  return time;
}

// In capitals, and with plain spaces where the page has unbreakable ones.
std::string plainly(std::string_view text) {
  constexpr std::string_view kUnbreakable = "\u00a0";
  std::string plain = upper(text);
  for (std::size_t at = plain.find(kUnbreakable); at != std::string::npos; at = plain.find(kUnbreakable, at))
    plain.replace(at, kUnbreakable.size(), 1, ' ');
  return std::string(trim(plain));
}

// Takes "Z", "UTC" or an offset such as "+01:00" off the end of a time of day.
std::optional<cctz::time_zone> take_zone(std::string_view& text) {
  const std::size_t colon = text.find(':');
  std::optional<cctz::time_zone> zone;
  if (const std::size_t sign = text.find_first_of("+-", colon); sign != std::string_view::npos) {
    const auto day =
        parse_in(cctz::utc_time_zone(), fmt::format("1970-01-02 {}", text.substr(sign)), "%Y-%m-%d %Ez");
    if (!day) return std::nullopt;
    zone = cctz::fixed_time_zone(std::chrono::floor<std::chrono::seconds>(Time(std::chrono::days{1}) - *day));
    text = trim(text.substr(0, sign));
  }
  for (const std::string_view name : {"UTC", "GMT", "Z"}) {
    if (!text.ends_with(name)) continue;
    text = trim(text.substr(0, text.size() - name.size()));
    return zone.value_or(cctz::utc_time_zone());
  }
  return zone;
}

std::optional<Time> date_and_time(std::string_view text, const cctz::time_zone& zone) {
  for (const char* format : {"%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M",
                             "%Y-%m-%d", "%a %b %d %H:%M:%S %Y"}) {
    if (const auto time = parse_in(zone, text, format)) return time;
  }
  return std::nullopt;
}

// "03:12", "yesterday" or "yesterday 03:12".
std::optional<Time> relative_day(std::string_view text, const cctz::time_zone& zone, Time now,
                                 std::optional<Time> after) {
  const auto on = [&](Time near, int days, std::string_view clock) {
    const cctz::civil_day day = cctz::civil_day(zone.lookup(near).cs) + days;
    return date_and_time(trim(fmt::format("{}-{:02}-{:02} {}", day.year(), day.month(), day.day(), clock)),
                         zone);
  };
  for (const auto& [word, days] :
       {std::pair<std::string_view, int>{"YESTERDAY", -1}, {"TODAY", 0}, {"TOMORROW", 1}}) {
    if (text.starts_with(word)) return on(now, days, text.substr(word.size()));
  }
  const auto same_day = text.empty() ? std::nullopt : on(after.value_or(now), 0, text);
  if (!same_day || (after ? same_day > after : same_day <= now)) return same_day;
  return on(after.value_or(now), after ? 1 : -1, text);
}

}  // namespace

void refuse_future(Time time, Time now) {
  if (time <= now + kFurthestAhead) return;
  throw Error(
      fmt::format("its time, {}, is {} in the future: check the date, and the clock where it was made",
                  format_time(time), format_duration(time - now)));
}

std::string format_time(Time time) {
  const bool whole = time.time_since_epoch().count() % 1000 == 0;
  return cctz::format(whole ? "%Y-%m-%dT%H:%M:%SZ" : "%Y-%m-%dT%H:%M:%E3SZ", time, cctz::utc_time_zone());
}

std::string format_duration(Duration duration) {
  const double s = seconds(duration);
  if (s < 1) return fmt::format("{} ms", duration.count());
  if (s < 120) return fmt::format("{:.0f} s", s);
  if (s < 3 * 3600) return fmt::format("{:.0f} min", s / 60);
  if (s < 3 * 86400) return fmt::format("{:.0f} h", s / 3600);
  return fmt::format("{:.0f} days", s / 86400);
}

std::optional<Time> parse_time(std::string_view text, const char* format) {
  return parse_in(cctz::local_time_zone(), text, format);
}

std::optional<Time> parse_rfc3339(std::string_view text) {
  return parse_time(upper(text), "%Y-%m-%dT%H:%M:%E*S%Ez");
}

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr double kCentury = 3.2e12;
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  if (rest.empty()) return std::nullopt;
  double total = 0;
  for (bool first = true; !rest.empty(); first = false) {
    double amount = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), amount, std::chars_format::fixed);
    if (error != std::errc{} || !(amount >= 0)) return std::nullopt;
    rest.remove_prefix(static_cast<std::size_t>(end - rest.begin()));
    const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789"));
    const auto ms = unit_ms(first && rest.empty() ? "s" : trim(unit));
    if (!ms) return std::nullopt;
    rest.remove_prefix(unit.size());
    total += amount * *ms;
  }
  if (total > kCentury) return std::nullopt;
  return Duration{std::llround(total)};
}

When parse_when(std::string_view text, Time now, std::optional<Time> after) {
  const std::string spelled = plainly(text);
  if (spelled == "NOW") return {now};
  std::string_view rest = spelled;
  const std::optional<cctz::time_zone> named = take_zone(rest);
  const cctz::time_zone zone = named.value_or(cctz::local_time_zone());
  const auto read = [&](std::string_view words) {
    const auto time = date_and_time(words, zone);
    return time ? time : relative_day(words, zone, now, after);
  };
  if (const auto time = read(rest)) return {*time, named ? "" : cctz::format("%Z (%Ez)", *time, zone)};
  // Of the zones' short names, which are ambiguous, only this machine's own is known.
  if (const std::size_t space = rest.rfind(' '); !named && space != std::string_view::npos) {
    const auto time = read(rest.substr(0, space));
    if (time && rest.substr(space + 1) == zone.lookup(*time).abbr) return {*time};
  }
  std::string_view ago = spelled;
  if (ago.ends_with("AGO")) ago.remove_suffix(3);
  // A bare number could be a year, an epoch or seconds ago, so it is none of them.
  if (ago.find_first_not_of("0123456789. ") != std::string_view::npos) {
    if (const auto duration = parse_duration(ago)) return {now - *duration};
  }
  throw Error(
      fmt::format("{} is not a time: write \"2026-12-25 03:12 UTC\", a local \"2026-12-25 03:12\" or 03:12, "
                  "yesterday, or \"2 hours ago\"",
                  in_quotes(text)));
}

}  // namespace fabscope
