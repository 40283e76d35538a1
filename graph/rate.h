#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace fabscope {

// Lanes and the data rate of each. Either may be unread. They are compared apart, because 2x HDR and
// 4x EDR carry the same total.
struct Rate {
  std::optional<int> width;
  std::optional<double> lane_gbps;

  std::optional<double> gbps() const {
    return width && lane_gbps ? std::optional(*width * *lane_gbps) : std::nullopt;
  }

  auto operator<=>(const Rate&) const = default;
};

// Part by part, the lower or higher of what is known.
Rate lowest(const Rate& a, const Rate& b);
Rate highest(const Rate& a, const Rate& b);
// Part by part, `rate` where it is known and else `fallback`.
Rate or_else(const Rate& rate, const Rate& fallback);

// InfiniBand's names for lane rates, from "SDR" to "XDR". Unknown ones give nothing.
std::optional<double> infiniband_lane_gbps(std::string_view speed);
std::string_view infiniband_speed_name(double lane_gbps);

// The data rate of a PCIe lane of generation 1 to 6, which is a little under its GT/s. Others give nothing.
std::optional<double> pcie_lane_gbps(int generation);
// The generation that runs at so many GT/s, or 0.
int pcie_generation(double gigatransfers);
// "Gen4"; empty for a rate that is no generation's.
std::string pcie_speed_name(double lane_gbps);

}  // namespace fabscope
