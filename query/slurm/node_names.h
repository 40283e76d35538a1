#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "query/parameters.h"

namespace fabscope::query::slurm {

// Those of the parameter `hosts`, sorted; none if it is absent.
std::vector<std::string> hosts_asked_for(const Parameters& asked);

// Whether Slurm reads this as the name of one node, and as nothing else.
bool is_node_name(std::string_view name);

// A host list that every release reads. Slurm 22.05 refuses a range within a name, as in "h[1-4]-gpu".
std::string node_list(const std::vector<std::string>& names);

}  // namespace fabscope::query::slurm
