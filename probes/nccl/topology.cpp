#include "probes/nccl/topology.h"

namespace fabscope::nccl {

bool is_topology_output(std::string_view) { return false; }
Reading read_topology_output(std::string_view, const std::string&) { return {}; }

}  // namespace fabscope::nccl
