#pragma once

#include "probes/infiniband/pipeline.h"
#include "probes/infiniband/survey.h"

namespace fabscope::infiniband {

// Reads the counters of every port with signal in one discovered subnet. These queries go by LID, so a
// port that has none of its own is marked unread.
void read_counters(Pipeline& pipeline, Survey& survey, int subnet, const SweepControl& control);

// For a subnet where no counter query can be sent at all.
void mark_counters_unread(Survey& survey, int subnet);

}  // namespace fabscope::infiniband
