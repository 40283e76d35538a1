#pragma once

#include "probes/nvml/gpus.h"
#include "probes/nvml/library.h"

namespace fabscope::nvml {

// For the probe and for nvidia-smi's text alike.
void take_fabric(const FabricInfo& info, Gpu& gpu);
void take_recovery_action(std::uint64_t action, Gpu& gpu);

// Reads how the GPU stands with the fabric manager, and puts any trouble on its links to the switches.
void read_fabric(Queries& ask, Gpu& gpu);

}  // namespace fabscope::nvml
