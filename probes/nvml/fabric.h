#pragma once

#include "probes/nvml/gpus.h"
#include "probes/nvml/library.h"

namespace fabscope::nvml {

// Reads how the GPU stands with the fabric manager, and puts any trouble on its links to the switches.
void read_fabric(Queries& ask, Gpu& gpu);

}  // namespace fabscope::nvml
