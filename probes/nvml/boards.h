#pragma once

#include <string_view>
#include <vector>

namespace fabscope::nvml {

inline constexpr unsigned kLinksOfABridge = 4;

// What a model's name says of its NVLinks.
struct Board {
  unsigned links = 0;             // how many it always has up; 0 if that is unknown, or depends on bridges
  bool fewer_than_chip = false;   // the rest are inactive by design, and which they are may vary
  bool card = false;              // takes bridges
  bool superchip = false;         // its data goes to the CPU over C2C, not PCIe
  bool vgpu = false;              // a guest's share of a GPU
  bool sold_bridged = false;      // in pairs
  bool may_be_alone = false;      // as in a DGX Station, with no NVLink
  bool has_pcie = true;           // else what it says of that link is a placeholder
  std::vector<unsigned> bridges;  // the first link of each, where that is known
};
Board board_of(std::string_view model);

}  // namespace fabscope::nvml
