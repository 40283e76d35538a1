#pragma once

#include <string>
#include <vector>

#include "graph/counters.h"
#include "probes/rdma/memory.h"

namespace fabscope::rdma {

struct PortCounters {
  Counters counters;
  std::vector<std::string> unread;  // files that are there and cannot be read
};

// From a port's folder, in the units of the sweep.
PortCounters read_counters(const Sysroot& root, const std::string& folder, Memory& memory);

}  // namespace fabscope::rdma
