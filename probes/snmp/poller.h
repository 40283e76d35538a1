#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "probes/snmp/session.h"

namespace fabscope::snmp {

struct Errand {
  Endpoint endpoint;  // its host is an address
  std::shared_ptr<const Credential> credential;
  std::vector<Table> tables;
};

// Walks `pace.window` switches at once, in order, with one request in flight at each. Unless it is stopped,
// it calls `done` once for each errand, with its number.
void walk_switches(const std::vector<Errand>& errands, const Pace& pace, const std::stop_token& stop,
                   const std::function<void(std::size_t, const Walk&)>& done);

}  // namespace fabscope::snmp
