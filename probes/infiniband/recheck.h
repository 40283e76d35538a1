#pragma once

#include "probes/infiniband/sweep.h"

namespace fabscope::infiniband {

// Reads a subnet again by the routes of its last walk, and marks the nodes that have changed. Each round
// reads every port's counters and one end of every link; any two rounds in a row also read the other ends,
// and who is behind each port. Where a switch's table of port states vouches for a link, those take sixteen
// rounds. Returns false, having read no counter, if a switch is no longer where its route leads.
bool recheck(Way& way, Survey& survey, int subnet, unsigned round, const SweepControl& control);

}  // namespace fabscope::infiniband
