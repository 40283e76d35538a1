#include "health/wear/signs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::wear {
namespace {

// A host that was off, or a setting, is no fault of the link.
bool blames_the_link(const Incident& incident) {
  using enum Remedy;
  return incident.remedy != check_power && incident.remedy != configure &&
         incident.remedy != check_subnet_manager && incident.remedy != check_fabric_manager;
}

}  // namespace

double faded(double weight, Duration age) {
  return weight * std::clamp(1 - seconds(age) / seconds(kRemembered), 0.0, 1.0);
}

// Each further sign counts half as much as the one before, so that many weak ones do not pass a strong one.
double rank(Signs& signs) {
  constexpr double kLightest = 5;
  for (Sign& sign : signs) sign.weight = std::round(sign.weight * 10) / 10;
  std::erase_if(signs, [](const Sign& sign) { return sign.weight < kLightest; });
  sort_by(signs, [](const Sign& sign) { return -sign.weight; });
  double score = 0;
  for (std::size_t place = 0; place < signs.size(); ++place)
    score += std::ldexp(signs[place].weight, -static_cast<int>(place));
  return std::round(score * 10) / 10;
}

std::string Subject::name_of(End end) const {
  const PortRef& port = *link.end(end);
  const KnownDevice* device = view.device_at(link, end);
  return device ? device->title(port.port) : port.device + "/" + port.port.str();
}

std::optional<Time> Subject::renewed() const {
  std::optional<Time> last;
  for (const Fitted& fitted : link.modules) last = std::max(last, fitted.replaced);
  return last;
}

Signs incident_signs(const Subject& subject, std::span<const Incident* const> incidents) {
  constexpr double kFirst = 20;
  constexpr double kFurther = 15;
  constexpr std::uint64_t kMostWeighed = 5;
  std::uint64_t count = 0;
  const Incident* last = nullptr;
  for (const Incident* incident : incidents) {
    if (!blames_the_link(*incident) || incident->opened <= subject.renewed()) continue;
    count += 1 + incident->reopened;
    if (!last || incident->recovered > last->recovered) last = incident;
  }
  if (!last) return {};
  const Time ended = last->recovered.value_or(last->opened);
  return {
      {SignKind::incidents,
       faded(kFirst + kFurther * static_cast<double>(std::min(count, kMostWeighed) - 1), subject.now - ended),
       fmt::format("it was in trouble {} in {}, last until {}", count == 1 ? "once" : counted(count, "time"),
                   format_duration(kRemembered), format_second(ended)),
       ended}};
}

std::optional<double> usual_before(Series series,
                                   const std::function<std::optional<double>(const Levels&)>& value_of) {
  std::vector<std::pair<double, Duration>> held;
  Duration whole{0};
  for (std::size_t i = 0; i + 1 < series.size(); ++i) {
    if (const auto value = value_of(series[i]))
      whole += held.emplace_back(*value, series[i + 1].time - series[i].time).second;
  }
  std::sort(held.begin(), held.end());
  Duration so_far{0};
  for (const auto& [value, length] : held) {
    so_far += length;
    if (2 * so_far >= whole) return value;
  }
  return std::nullopt;
}

}  // namespace fabscope::wear
