#pragma once

#include "probes/infiniband/chart.h"
#include "probes/infiniband/way.h"

namespace fabscope::infiniband {

struct Reread {
  Chart chart;                       // without the cables that were found down
  std::set<std::size_t> activating;  // switches with a port in Init, whose activation brings no trap
  bool needs_sweep = false;          // more has happened than a partial snapshot can tell
};

// Reads the ports of some switches now. It delivers those without signal first, and then those whose
// neighbours have said who they are.
Reread reread(LocalPorts& local, const Options& options, const Chart& chart,
              const std::set<std::size_t>& switches, const Listener& listener);

}  // namespace fabscope::infiniband
