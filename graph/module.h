#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"

namespace fabscope {

// With `none` the cage is empty. The fibre of `active_optical` is fixed, so there is nothing to clean.
WORDS(Medium, unknown, none, copper, active_optical, transceiver)

// What modules report when they see no light at all: their unit is 0.1 µW.
inline constexpr double kNoLightDbm = -40;

// What is plugged into a port: one end of a cable, or a transceiver. The lists are by the port's lanes.
struct Module {
  Medium medium = Medium::unknown;
  std::string vendor;
  std::string part;
  std::string serial;
  std::optional<double> length_m;
  std::optional<double> temperature_c;
  std::vector<double> rx_dbm;
  std::vector<double> tx_dbm;
  std::vector<std::uint64_t> corrected_symbols;  // totals of the port's FEC

  bool operator==(const Module&) const = default;
};

}  // namespace fabscope
