#pragma once

#include "probes/infiniband/way.h"

namespace fabscope::infiniband {

// Asks each port that says it has a subnet manager, and the one that our own port names as its master. Gives
// nothing if our own port does not answer.
std::optional<std::vector<Manager>> read_managers(Way& way, const Survey& survey, int subnet,
                                                  const Node& origin, std::uint8_t origin_port,
                                                  const SweepControl& control);

}  // namespace fabscope::infiniband
