#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/slurm.h"

namespace fabscope::query::slurm {

// For each host, its leaf switch or its block.
using Placement = std::map<std::string, std::string>;

// Reads a topology.conf of either form. A host on several switches is taken to be on the first. Throws Error.
Placement read_topology_conf(std::string_view text);

// A switch that only has another name has not changed.
std::vector<api::HostMove> difference(const Placement& before, const Placement& after);

}  // namespace fabscope::query::slurm
