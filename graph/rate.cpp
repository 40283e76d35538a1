#include "graph/rate.h"

#include <algorithm>
#include <array>
#include <utility>

namespace fabscope {
namespace {

constexpr std::array<std::pair<std::string_view, double>, 9> kInfinibandSpeeds{{{"SDR", 2},
                                                                                {"DDR", 4},
                                                                                {"QDR", 8},
                                                                                {"FDR10", 10},
                                                                                {"FDR", 13.64},
                                                                                {"EDR", 25},
                                                                                {"HDR", 50},
                                                                                {"NDR", 100},
                                                                                {"XDR", 200}}};

// GT/s, and what the line code leaves of them.
constexpr std::array<std::pair<double, double>, 6> kPcieSpeeds{
    {{2.5, 2}, {5, 4}, {8, 7.877}, {16, 15.754}, {32, 31.508}, {64, 60.5}}};

template <class T>
std::optional<T> least(const std::optional<T>& a, const std::optional<T>& b) {
  return a && b ? std::min(a, b) : std::max(a, b);
}

}  // namespace

Rate lowest(const Rate& a, const Rate& b) {
  return {least(a.width, b.width), least(a.lane_gbps, b.lane_gbps)};
}

Rate highest(const Rate& a, const Rate& b) {
  return {std::max(a.width, b.width), std::max(a.lane_gbps, b.lane_gbps)};
}

Rate or_else(const Rate& rate, const Rate& fallback) {
  return {rate.width ? rate.width : fallback.width, rate.lane_gbps ? rate.lane_gbps : fallback.lane_gbps};
}

std::optional<double> infiniband_lane_gbps(std::string_view speed) {
  for (const auto& [name, gbps] : kInfinibandSpeeds) {
    if (name == speed) return gbps;
  }
  return std::nullopt;
}

std::string_view infiniband_speed_name(double lane_gbps) {
  for (const auto& [name, gbps] : kInfinibandSpeeds) {
    if (gbps == lane_gbps) return name;
  }
  return {};
}

std::optional<double> pcie_lane_gbps(int generation) {
  if (generation < 1 || generation > std::ssize(kPcieSpeeds)) return std::nullopt;
  return kPcieSpeeds.at(generation - 1).second;
}

int pcie_generation(double gigatransfers) {
  for (int i = 0; i < std::ssize(kPcieSpeeds); ++i) {
    if (kPcieSpeeds.at(i).first == gigatransfers) return i + 1;
  }
  return 0;
}

std::string pcie_speed_name(double lane_gbps) {
  for (int generation = 1; pcie_lane_gbps(generation); ++generation) {
    if (pcie_lane_gbps(generation) == lane_gbps) return "Gen" + std::to_string(generation);
  }
  return {};
}

}  // namespace fabscope
