#pragma once

#include "probes/nvml/boards.h"
#include "probes/nvml/gpus.h"

namespace fabscope::nvml {

// Marks the links that should be up and are not, adding those that the driver left out. A GPU whose
// links should have been read, and were not, is a failure of the snapshot.
void expect_links(std::vector<Gpu>& gpus, const std::string& host, Snapshot& snapshot);

}  // namespace fabscope::nvml
