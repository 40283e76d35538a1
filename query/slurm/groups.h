#pragma once

#include <vector>

#include "query/slurm/subnets.h"

namespace fabscope::query::slurm {

// What Slurm takes for one leaf switch: the leaves of all the rails of the same hosts.
struct Group {
  std::vector<const cabling::Node*> leaves;
  Hosts hosts;
};

// Each host of one compute fabric is in exactly one group. A few dead or misplaced cables change nothing.
std::vector<Group> groups_of(const std::vector<const Subnet*>& planes);

}  // namespace fabscope::query::slurm
