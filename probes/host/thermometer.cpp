#include "probes/host/thermometer.h"

#include <cmath>

#include "probes/facts.h"
#include "probes/host/attributes.h"

namespace fabscope {

std::optional<double> read_hwmon_celsius(const Sysroot& root, const std::string& folder) {
  const std::string sensors = folder + "/hwmon";
  const std::vector<std::string> names = root.list(sensors);
  if (names.empty()) return std::nullopt;
  // AMD's MI300 has no edge sensor, and so begins with the second, the junction's.
  for (const char* file : {"/temp1_input", "/temp2_input"}) {
    if (const auto thousandths = read_number(root, sensors + "/" + names.front() + file))
      return static_cast<double>(*thousandths) / 1000;
  }
  return std::nullopt;
}

void Thermometer::take(std::optional<double> reading, Instant now) {
  constexpr double kLeastStep = 3;
  due_ = now + std::chrono::minutes{10};
  if (!reading || !celsius_ || std::abs(*reading - *celsius_) >= kLeastStep) celsius_ = reading;
}

void GpuThermometers::steady(Snapshot& snapshot, Instant now) {
  for (Device& device : snapshot.devices) {
    const std::optional<double> reading =
        device.kind == Kind::gpu ? facts::take_temperature(device) : std::nullopt;
    if (!reading) continue;
    Thermometer& thermometer = by_gpu_[device.id];
    if (thermometer.is_due(now)) thermometer.take(reading, now);
    facts::add_temperature(device, thermometer.celsius());
  }
}

}  // namespace fabscope
