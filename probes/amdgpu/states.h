#pragma once

#include <vector>

#include "probes/amdgpu/metrics.h"

namespace fabscope::amdgpu {

// Gives the GPUs' wired ports what can be deduced from their slots, and adds the slots as ports of their own.
// `metrics` has one entry for each device. Stand-ins for peers that cannot be told are appended.
void apply_metrics(std::vector<Device>& devices, const std::vector<Metrics>& metrics);

}  // namespace fabscope::amdgpu
