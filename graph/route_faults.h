#pragma once

#include "graph/router.h"

namespace fabscope {

// A switch and one of its ports.
using Channel = std::pair<std::size_t, std::uint8_t>;

// What is wrong with the routes between some terminals, which are given by their places in the list.
struct RouteFaults {
  struct Loss {
    std::vector<Channel> where;
    std::vector<std::size_t> terminals;
  };
  // A leaf sends to `most` terminals through `busy`, which `idle` would reach as soon.
  struct Imbalance {
    Channel busy;
    Channel idle;
    std::size_t most = 0;
    std::size_t least = 0;  // through `idle`
  };

  std::vector<Loss> holes;                         // at one port, or at switches that lack the same entries
  std::vector<Loss> loops;                         // in the order of travel
  std::vector<std::vector<Channel>> credit_loops;  // one cycle of each tangle
  std::vector<Imbalance> imbalances;               // the worst first
};

RouteFaults find_route_faults(Router& router, const std::vector<Terminal>& terminals);

}  // namespace fabscope
