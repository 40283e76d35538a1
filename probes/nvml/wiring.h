#pragma once

#include "probes/nvml/gpus.h"

namespace fabscope::nvml {

// Works out what each peer is where the driver does not say, and a lost GPU's address where its peers do.
void identify_peers(std::vector<Gpu>& gpus);
// These set the ports' far ends. The second returns the NVSwitches that have an address.
void join_gpus(std::vector<Gpu>& gpus, const std::string& host);
std::vector<Device> join_switches(std::vector<Gpu>& gpus, const std::string& host);

}  // namespace fabscope::nvml
