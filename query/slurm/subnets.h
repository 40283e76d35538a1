#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "query/cabling/wiring.h"

// Which subnets carry jobs: each is a set of InfiniBand or Ethernet switches that are cabled together. Every
// cable ever seen counts, working or not.

namespace fabscope::query::slurm {

using Hosts = std::set<std::string_view>;

struct Leaf {
  const cabling::Node* node = nullptr;
  Hosts hosts;
};

struct Subnet {
  Fabric fabric{};
  bool is_aside = false;  // most of its hosts run their jobs on another network
  std::vector<const cabling::Node*> switches;
  std::vector<Leaf> leaves;
  Hosts hosts;
  std::set<std::string_view> sources;
  double host_gbps = 0;  // what a usual host has on it
  std::size_t nameless_adapters = 0;
};

// Those whose switches are read, and that have a named host.
std::vector<Subnet> subnets_of(const View& view, const cabling::Wiring& wiring);

struct Roles {
  std::vector<std::vector<const Subnet*>> compute;  // each is one subnet, or parallel planes
  std::vector<const Subnet*> others;
};
// `chosen` are the names of switches or sources that are known to be of the compute fabric. Throws Error if
// one is neither.
Roles roles_of(const View& view, const std::vector<Subnet>& subnets, const std::vector<std::string>& chosen);

std::size_t overlap(const Hosts& a, const Hosts& b);

}  // namespace fabscope::query::slurm
