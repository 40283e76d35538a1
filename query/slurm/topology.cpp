#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/ranges.h"
#include "graph/host_list.h"
#include "query/slurm/difference.h"
#include "query/slurm/exports.h"
#include "query/slurm/groups.h"

namespace fabscope::query::slurm {
namespace {

using cabling::natural_less;
using Names = std::vector<std::string>;

Names sorted(Names names) {
  std::ranges::sort(names, natural_less);
  return names;
}

Names names_of(const std::vector<const cabling::Node*>& switches) {
  return sorted(mapped(switches, [](const cabling::Node* node) { return node->device->display_name(); }));
}

struct Line {
  Names hosts;
  Names leaves;
  std::string name;
};
using Tree = std::vector<Line>;

// Groups are numbered in the order of their hosts, and not named for a switch, which could be away or
// replaced.
std::vector<Tree> trees_of(const Roles& roles, Hosts wanted) {
  std::vector<Tree> trees;
  for (const std::vector<const Subnet*>& planes : roles.compute) {
    Tree tree;
    for (const Group& group : groups_of(planes)) {
      Names hosts;
      for (const std::string_view host : group.hosts) {
        if (wanted.erase(host) != 0) hosts.emplace_back(host);
      }
      if (!hosts.empty()) tree.push_back({sorted(std::move(hosts)), names_of(group.leaves)});
    }
    std::ranges::sort(tree, natural_less, [](const Line& line) { return line.hosts.front(); });
    if (!tree.empty()) trees.push_back(std::move(tree));
  }
  std::ranges::sort(trees, natural_less, [](const Tree& tree) { return tree.front().hosts.front(); });
  std::size_t number = 0;
  for (Tree& tree : trees) {
    for (Line& line : tree) line.name = fmt::format("group{}", ++number);
  }
  return trees;
}

std::vector<api::SlurmSwitch> switches_of(const std::vector<Tree>& trees) {
  std::vector<api::SlurmSwitch> switches;
  for (const Tree& tree : trees) {
    for (const Line& line : tree)
      switches.push_back({line.name, node_list(line.hosts), {line.hosts}, {line.leaves}});
  }
  for (std::size_t i = 0; i < trees.size(); ++i) {
    const std::string name = i == 0 ? "top" : fmt::format("top{}", i + 1);
    switches.push_back({.name = name, .children = node_list(mapped(trees[i], &Line::name))});
  }
  return switches;
}

// Neighbouring blocks pair up, which must not happen across subnets.
std::vector<api::Count> block_sizes(const std::vector<Tree>& trees) {
  std::size_t base = trees.front().front().hosts.size();
  for (const Tree& tree : trees) {
    for (const Line& line : tree) base = std::min(base, line.hosts.size());
  }
  std::vector<api::Count> sizes{base};
  for (std::size_t blocks = 2; trees.size() == 1 && blocks <= trees.front().size(); blocks *= 2)
    sizes.push_back(base * blocks);
  return sizes;
}

api::LeftOut left_out(const Roles& roles, const Hosts& asked_for, const Placement& placed) {
  using enum api::WhyLeftOut;
  api::LeftOut result;
  for (const Subnet* subnet : roles.others)
    result.subnets.push_back(
        {names_of(subnet->switches).front(), subnet->switches.size(), subnet->hosts.size()});
  for (const std::string_view host : asked_for) {
    if (!placed.contains(std::string(host)))
      result.hosts.push_back(
          {std::string(host), is_node_name(host) ? not_on_compute_fabric : not_a_node_name});
  }
  for (const std::vector<const Subnet*>& planes : roles.compute) {
    for (const Subnet* plane : planes) result.nameless_adapters += plane->nameless_adapters;
  }
  return result;
}

}  // namespace

api::SlurmTopology topology(const Parameters& asked) {
  const std::optional<Placement> in_use = asked.upload("the file in use", read_topology_conf);
  const View& view = asked.view();
  const cabling::Wiring wiring(view);
  const std::vector<Subnet> subnets = subnets_of(wiring);
  if (subnets.empty()) {
    throw Error(
        "no host is known on any InfiniBand switch: this needs a sweep or a dump, and adapters whose "
        "descriptions, or a --node-name-map, name their hosts");
  }
  const Roles roles = roles_of(view, subnets, asked.list("compute"));

  const Names listed = nodes_asked_for(asked);
  Hosts asked_for(listed.begin(), listed.end());
  for (const Subnet& subnet : subnets) {
    if (listed.empty()) asked_for.insert(subnet.hosts.begin(), subnet.hosts.end());
  }
  Hosts wanted = asked_for;
  std::erase_if(wanted, [](std::string_view host) { return !is_node_name(host); });
  const std::vector<Tree> trees = trees_of(roles, std::move(wanted));
  if (trees.empty())
    throw Error("none of those hosts is on the compute fabric under a name that Slurm allows");

  Placement placed;
  for (const Tree& tree : trees) {
    for (const Line& line : tree) {
      for (const std::string& host : line.hosts) placed.emplace(host, line.name);
    }
  }
  const auto changes = in_use ? std::optional(difference(*in_use, placed)) : std::nullopt;
  return {changes && !changes->empty() ? api::Verdict::warning : api::Verdict::ok, switches_of(trees),
          block_sizes(trees), left_out(roles, asked_for, placed), changes};
}

}  // namespace fabscope::query::slurm
