#pragma once

#include <vector>

#include "probes/amdgpu/kfd.h"

namespace fabscope::amdgpu {

// Gives each GPU's device a port, of unknown state, for each of its xGMI links. The two lists are parallel.
void add_wiring(const Sysroot& root, const std::vector<KfdGpu>& gpus, std::vector<Device>& devices);

}  // namespace fabscope::amdgpu
