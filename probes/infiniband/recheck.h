#pragma once

#include "probes/infiniband/sweep.h"

namespace fabscope::infiniband {

// Reads a subnet again by the routes of its last walk, with under half of a walk's datagrams. Each round
// reads every port's counters and one end of every link; any two rounds in a row also read the other ends,
// and who is behind each port. Returns false as soon as state or wiring differs, which leaves the survey of
// no use.
bool recheck(Way& way, Survey& survey, int subnet, unsigned round, const SweepControl& control);

}  // namespace fabscope::infiniband
