#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/time.h"
#include "graph/snapshot.h"
#include "probes/host/sysroot.h"

namespace fabscope {

// The first sensor that the driver of the PCI function in `folder` offers.
std::optional<double> read_hwmon_celsius(const Sysroot& root, const std::string& folder);

// A report in which a temperature moves is not a quiet one. So a new one is taken every ten minutes, and only
// if it is off by three degrees.
class Thermometer {
 public:
  bool is_due(Instant now) const { return now >= due_; }
  void take(std::optional<double> reading, Instant now);
  std::optional<double> celsius() const { return celsius_; }

 private:
  std::optional<double> celsius_;
  Instant due_;
};

// For a probe that reads its GPUs' temperatures anew each time.
class GpuThermometers {
 public:
  void steady(Snapshot& snapshot, Instant now);

 private:
  std::map<Interned, Thermometer> by_gpu_;
};

}  // namespace fabscope
