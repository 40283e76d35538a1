#pragma once

#include "api/slurm.h"
#include "query/lookup.h"
#include "query/parameters.h"

namespace fabscope::query::slurm {

api::SlurmTopology topology(const Parameters& asked);
api::Drain drain(const Parameters& asked);

// Those of the parameter `hosts`, sorted; none if it is absent.
inline std::vector<std::string> nodes_asked_for(const Parameters& asked) {
  return asked.text("hosts").empty() ? std::vector<std::string>()
                                     : the_hosts(asked.view(), asked.text("hosts"));
}

}  // namespace fabscope::query::slurm
