#include "graph/time.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "graph/error.h"
#include "graph/text.h"

namespace fabscope {
namespace {

std::optional<double> unit_ms(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 7> kUnits{
      {{"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"min", 6e4}, {"h", 3.6e6}, {"d", 8.64e7}, {"w", 6.048e8}}};
  for (const auto& [name, ms] : kUnits) {
    if (name == unit) return ms;
  }
  return std::nullopt;
}

}  // namespace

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
  constexpr Time kYear10000{std::chrono::seconds{253402300800}};
  Time time;
  if (!cctz::parse(format, std::string(text), cctz::local_time_zone(), &time)) return std::nullopt;
  if (time < Time{} || time >= kYear10000) return std::nullopt;
  return time;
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

Time parse_when(std::string_view text, Time now) {
  const std::string spelled = upper(trim(text));
  if (spelled == "NOW") return now;
  for (const char* format :
       {"%Y-%m-%dT%H:%M:%E*S %Ez", "%Y-%m-%d %H:%M:%E*S %Ez", "%Y-%m-%dT%H:%M %Ez", "%Y-%m-%d %H:%M %Ez",
        "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    if (const auto time = parse_time(spelled, format)) return *time;
  }
  std::string_view ago = spelled;
  if (ago.ends_with("AGO")) ago.remove_suffix(3);
  // A bare number could be a year, an epoch or seconds ago, so it is none of them.
  if (ago.find_first_not_of("0123456789. ") != std::string_view::npos) {
    if (const auto duration = parse_duration(ago)) return now - *duration;
  }
  throw Error(fmt::format(
      "{} is not a time: write 2026-12-25T03:12:00Z, a local \"2026-12-25 03:12\", or 2h for two hours ago",
      in_quotes(text)));
}

}  // namespace fabscope
