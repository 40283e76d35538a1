#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/names.h"
#include "graph/snapshot.h"

namespace fabscope {

// What `fabscope port` can do. The last four are for NVLink's older utilisation counters.
WORDS(Verb, disable, enable, bounce, beacon, clear, control, freeze, unfreeze, reset)

struct Target {
  Fabric fabric = Fabric::infiniband;
  PortRef port;
  Counters wiped;  // just before a clear, so that what it wipes is still counted
};

// Something that an operator is about to do to some ports.
struct Action {
  Time time;
  Verb verb = Verb::disable;
  std::vector<Target> targets;
  std::string user;
  std::string reason;
  std::string detail;   // such as "off", for a beacon
  std::string failure;  // if set, this takes back the action of the same time for these ports, and says why
};

}  // namespace fabscope
