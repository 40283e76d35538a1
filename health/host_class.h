#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace fabscope {

// What a site states that some of its hosts must have, or lack on purpose. docs/guide/inventory.md has
// the keys.
struct HostClass {
  struct Ports {
    std::optional<int> count;
    std::optional<double> gbps;
  };

  std::string name;
  std::set<std::string> hosts;        // as `host_key` gives them
  std::vector<std::string> patterns;  // with * or ?; with neither these nor `hosts`, it is of all hosts
  std::optional<int> gpus;
  std::optional<int> gpu_links;  // of each GPU
  std::optional<int> gpu_pcie_width;
  Ports infiniband;
  Ports ethernet;
  std::vector<std::string> cards;   // the adapters that `infiniband` and `ethernet` speak of; empty for all
  std::vector<std::string> unused;  // cards that are idle on purpose

  bool has(const std::string& host) const;
};

}  // namespace fabscope
