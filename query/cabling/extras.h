#pragma once

#include <cstddef>
#include <unordered_set>
#include <vector>

#include "query/cabling/faults.h"

namespace fabscope::query::cabling {

// What a plan is about. Many list only the hosts' cables, only the uplinks, or only one pod.
struct Scope {
  Scope(const Wiring& wiring, bool is_dump)
      : whole_subnets(is_dump), with_hosts(wiring.nodes().size()), with_trunks(wiring.nodes().size()) {}

  // A trunk joins two switches.
  void mention(const Node& node, bool of_trunk) { (of_trunk ? with_trunks : with_hosts)[node.index] = true; }
  bool names(const Node& node) const { return with_hosts[node.index] || with_trunks[node.index]; }

  bool whole_subnets;
  std::vector<bool> with_hosts;
  std::vector<bool> with_trunks;
  std::unordered_set<const Link*> accounted;  // at a port of some row
  std::unordered_set<const Node*> vague;      // a row may mean any of its ports
};

// Adds a fault for each live cable that the plan should have listed. Returns how many others it lacks.
std::size_t find_extras(const Wiring& wiring, const Scope& scope, std::vector<Fault>& faults);

}  // namespace fabscope::query::cabling
