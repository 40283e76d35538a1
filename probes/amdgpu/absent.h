#pragma once

#include "probes/amdgpu/kfd.h"
#include "probes/amdgpu/metrics.h"

// GPUs that should be in KFD and are not. The others' wiring leaves them out, and so looks whole.

namespace fabscope::amdgpu {

// Each Instinct GPU on the bus that KFD lacks, as a device without ports and a failure.
void add_gpus_outside_kfd(const Host& host, const std::vector<KfdGpu>& gpus, bool has_kfd,
                          Snapshot& snapshot);

// A failure for each hive that is a board of eight with some gone, from the bus too.
void report_short_hives(const Host& host, const std::vector<KfdGpu>& gpus,
                        const std::vector<Metrics>& metrics, Snapshot& snapshot);

}  // namespace fabscope::amdgpu
