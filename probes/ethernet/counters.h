#pragma once

#include <string>

#include "probes/ethernet/ethtool.h"
#include "probes/host/host.h"

namespace fabscope::ethernet {

// Sets the counters of the interface that the port is named for.
void read_counters(const Host& host, Port& port);
// Each counter from the driver's own statistics if they have it, and else from the interface's folder.
void set_counters(const Sysroot& root, const Statistics& statistics, Port& port);

}  // namespace fabscope::ethernet
