#include "graph/chips.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace fabscope {
namespace {

struct Chip {
  std::uint64_t product;
  std::string_view speed;
};

// One chip is sold on boards of several speeds: ConnectX-4 as FDR and EDR, ConnectX-6 as EDR and HDR.
constexpr auto kChips = std::to_array<Chip>({
    {0x634a, "DDR"},                                                     // ConnectX and ConnectX-2
    {0x6732, "DDR"}, {0x673c, "QDR"}, {0x6746, "QDR"}, {0x1003, "QDR"},  // ConnectX-3
    {0x1007, "QDR"},                                                     // ConnectX-3 Pro
    {0x1011, "FDR"},                                                     // Connect-IB
    {0x1013, "FDR"},                                                     // ConnectX-4
    {0x1017, "EDR"},                                                     // ConnectX-5
    {0x1019, "EDR"},                                                     // ConnectX-5 Ex
    {0x101b, "EDR"},                                                     // ConnectX-6
    {0x1021, "HDR"},                                                     // ConnectX-7
    {0x1023, "NDR"},                                                     // ConnectX-8
    {0xa2d6, "EDR"},                                                     // BlueField-2
    {0xa2dc, "HDR"},                                                     // BlueField-3
    {0xbd36, "QDR"},                                                     // InfiniScale IV
    {0xc738, "QDR"},                                                     // SwitchX
    {0xcb20, "EDR"},                                                     // Switch-IB
    {0xcf08, "EDR"},                                                     // Switch-IB 2
    {0xd2f0, "HDR"},                                                     // Quantum
    {0xd2f2, "NDR"},                                                     // Quantum-2
    {0xd2f4, "XDR"},                                                     // Quantum-3
});

std::optional<std::uint64_t> product_of(std::string_view model, const std::vector<Detail>& details) {
  for (const std::string_view mellanox : {"0x2c9:", "0x15b3:"}) {
    if (model.starts_with(mellanox)) return parse_number(model.substr(mellanox.size()));
  }
  for (const Detail& detail : details) {
    if (detail.name == "chip" && detail.value.starts_with("MT"))
      return parse_number(detail.value.str().substr(2));
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> least_lane_gbps(std::string_view model, const std::vector<Detail>& details) {
  const auto product = product_of(model, details);
  const auto* chip =
      std::ranges::find_if(kChips, [&](const Chip& known) { return known.product == product; });
  return chip != kChips.end() ? infiniband_lane_gbps(chip->speed) : std::nullopt;
}

std::optional<double> least_lane_gbps(std::string_view description) {
  constexpr auto kWords = std::to_array<std::pair<std::string_view, std::string_view>>({{"Q3400", "XDR"},
                                                                                        {"Q3200", "XDR"},
                                                                                        {"QM97", "NDR"},
                                                                                        {"Quantum-2", "NDR"},
                                                                                        {"QM87", "HDR"},
                                                                                        {"CS85", "HDR"},
                                                                                        {"Quantum", "HDR"},
                                                                                        {"SB78", "EDR"},
                                                                                        {"SB77", "EDR"},
                                                                                        {"SwitchIB", "EDR"},
                                                                                        {"SX60", "QDR"},
                                                                                        {"SwitchX", "QDR"},
                                                                                        {"ConnectX", "DDR"},
                                                                                        {" mlx5_", "FDR"},
                                                                                        {" mlx4_", "DDR"},
                                                                                        {" HCA-", "DDR"}});
  for (const auto& [word, speed] : kWords) {
    if (description.find(word) != std::string_view::npos) return infiniband_lane_gbps(speed);
  }
  return std::nullopt;
}

bool has_single_lane_ports(std::string_view model, const std::vector<Detail>& details) {
  // ConnectX-4 Lx, its virtual function, and ConnectX-6 Lx.
  constexpr auto kProducts = std::to_array<std::uint64_t>({0x1015, 0x1016, 0x101f});
  return std::find(kProducts.begin(), kProducts.end(), product_of(model, details)) != kProducts.end();
}

}  // namespace fabscope
