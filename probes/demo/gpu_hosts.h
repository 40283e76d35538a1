#pragma once

#include <string>
#include <vector>

#include "graph/snapshot.h"

namespace fabscope {

// The inside of a simulated host, all sound: eight GPUs on `fabric` (NVLink through four switches, or a
// mesh of Xe Link or xGMI), each sharing a PCIe switch with one of the adapters. Those get a PCIe port.
std::vector<Device> make_gpu_host(const std::string& host, Fabric fabric,
                                  const std::vector<Device*>& adapters);

}  // namespace fabscope
