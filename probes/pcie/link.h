#pragma once

#include "probes/pcie/tree.h"

namespace fabscope::pcie {

// The two ends of a hop, with neither names nor remotes.
struct Link {
  Port lower{.fabric = Fabric::pcie};
  Port upper{.fabric = Fabric::pcie};
  bool all_ones = false;  // what the lower end reads when it does not answer
};

Link read_link(const Sysroot& root, const Hop& hop);

}  // namespace fabscope::pcie
