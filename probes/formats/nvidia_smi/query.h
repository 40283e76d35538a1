#pragma once

#include <string_view>
#include <vector>

#include "probes/nvml/gpus.h"

namespace fabscope::nvidia_smi {

// Adds what `nvidia-smi -q` says of each GPU's fabric and recovery, from its whole output or from lines that
// were picked out of it. Returns the states that it does not understand.
std::vector<std::string> add_query_output(std::string_view text, std::vector<nvml::Gpu>& gpus);

}  // namespace fabscope::nvidia_smi
