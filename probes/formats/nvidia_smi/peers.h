#pragma once

#include "probes/nvml/gpus.h"

// `nvidia-smi nvlink -R` leaves out each GPU's own address, and may count its active links from 0 in place
// of giving their numbers.

namespace fabscope::nvidia_smi {

// Sets the addresses where the peers are the listed GPUs themselves.
void infer_addresses(std::vector<nvml::Gpu>& gpus);

// Gives a GPU's links their true numbers, from `status` (of -s, or null) or from what its peers say.
// Returns false if some link is known to be left out, and nothing says which.
bool restore_numbers(nvml::Gpu& gpu, const std::vector<nvml::Gpu>& gpus, const nvml::Gpu* status);

}  // namespace fabscope::nvidia_smi
