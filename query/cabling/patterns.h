#pragma once

#include <cstddef>
#include <vector>

#include "query/cabling/faults.h"

// What is wrong with an InfiniBand fabric by its own pattern, where there is no plan.

namespace fabscope::query::cabling {

struct Rails {
  std::vector<Fault> faults;
  std::size_t hosts = 0;
  std::size_t hosts_on_rails = 0;  // those that could be judged
  std::size_t nameless_adapters = 0;
};
Rails check_rails(const Wiring& wiring);

struct Uplinks {
  std::vector<Fault> faults;
  std::size_t leaves = 0;
  std::size_t compared = 0;
  std::size_t unread = 0;
};
Uplinks check_uplinks(const Wiring& wiring);

}  // namespace fabscope::query::cabling
