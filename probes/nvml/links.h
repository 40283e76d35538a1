#pragma once

#include "probes/nvml/gpus.h"
#include "probes/nvml/library.h"

namespace fabscope::nvml {

// Reads a GPU's NVLinks. Returns the error that kept the state of any from being read.
std::optional<Result> read_links(Queries& ask, Gpu& gpu);
// Reads a superchip's links to its processor.
void read_c2c(Queries& ask, Gpu& gpu);

}  // namespace fabscope::nvml
