#include "probes/facts.h"

#include <fmt/core.h>

#include <array>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::facts {
namespace {

bool is_stated(std::string_view value) {
  constexpr auto kNothing = std::to_array<std::string_view>(
      {"n/a", "na", "[n/a]", "-1", "unknown", "unknown error", "not supported", "gpu is lost"});
  return value.find_first_not_of("0. ") != std::string_view::npos && !contains(kNothing, lower(trim(value)));
}

}  // namespace

std::string find(const std::vector<Detail>& details, std::string_view name) {
  for (const Detail& detail : details) {
    if (detail.name.str() == name) return detail.value.str();
  }
  return "";
}

void add(std::vector<Detail>& details, const char* name, std::string_view value) {
  if (is_stated(value) && find(details, name).empty()) details.push_back({name, std::string(trim(value))});
}

void add(Port& port, const char* name, std::string_view value) {
  if (!is_stated(value)) return;
  std::vector<Detail> details = port.details.items();
  add(details, name, value);
  port.details = std::move(details);
}

void add_temperature(Device& device, std::optional<double> celsius) {
  constexpr double kHottest = 200;
  if (celsius > 0.0 && celsius < kHottest && !device.ports.empty())
    add(device.ports.front(), kTemperature, fmt::format("{:.0f}", *celsius));
}

std::optional<double> take_temperature(Device& device) {
  for (Port& port : device.ports) {
    const auto degrees = parse_number(find(port.details.items(), kTemperature));
    if (!degrees) continue;
    std::vector<Detail> others = port.details.items();
    std::erase_if(others, [](const Detail& detail) { return detail.name.str() == kTemperature; });
    port.details = std::move(others);
    return static_cast<double>(*degrees);
  }
  return std::nullopt;
}

std::string version(std::uint64_t major, std::uint64_t minor, std::uint64_t sub_minor) {
  return fmt::format("{}.{}.{}", major, minor, sub_minor);
}

}  // namespace fabscope::facts
