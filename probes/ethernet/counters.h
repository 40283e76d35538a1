#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "probes/host/host.h"

namespace fabscope::ethernet {

using Statistics = std::map<std::string, std::uint64_t, std::less<>>;

// Sets the counters of the interface that the port is named for.
void read_counters(const Host& host, Port& port);
// Each counter from the driver's own statistics if they have it, and else from the interface's folder.
void set_counters(const Sysroot& root, const Statistics& statistics, Port& port);

}  // namespace fabscope::ethernet
