#pragma once

#include "probes/nvml/gpus.h"

namespace fabscope::nvml {

// What a model's name says of its NVLinks.
struct Board {
  unsigned links = 0;            // how many it always has up; 0 if that is unknown, or depends on bridges
  bool fewer_than_chip = false;  // the rest are inactive by design, and which they are may vary
  bool card = false;             // takes bridges
  bool superchip = false;        // its data goes to the CPU over C2C, not PCIe
};
Board board_of(std::string_view model);

// Marks the links that should be up and are not, adding those that the driver left out. A GPU whose
// links should have been listed, and were not, is a failure of the snapshot.
void expect_links(std::vector<Gpu>& gpus, const std::string& host, Snapshot& snapshot);

}  // namespace fabscope::nvml
