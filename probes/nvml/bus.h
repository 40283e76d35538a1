#pragma once

#include "probes/host/host.h"
#include "probes/nvml/gpus.h"

// What sysfs shows of a host's NVIDIA GPUs, against which NVML's answers are checked.

namespace fabscope::nvml {

// Their addresses, less those given to another driver, such as vfio-pci.
std::vector<std::string> gpus_on_the_bus(const Sysroot& root);

// Gives lost GPUs their addresses, and reports the GPUs of the bus that are beyond NVML's `count`.
void compare_with_bus(std::vector<Gpu>& gpus, unsigned count, const Host& host, Snapshot& snapshot);

// The reading of a host that has no library: empty, unless NVIDIA's driver has GPUs there.
Snapshot without_library(const Host& host);

}  // namespace fabscope::nvml
