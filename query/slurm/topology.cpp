#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "graph/error.h"
#include "query/shapes.h"
#include "query/slurm/difference.h"
#include "query/slurm/exports.h"
#include "query/slurm/groups.h"
#include "query/slurm/node_names.h"

namespace fabscope::query::slurm {
namespace {

using cabling::natural_less;
using Names = std::vector<std::string>;

Names sorted(Names names) {
  std::sort(names.begin(), names.end(), natural_less);
  return names;
}

Names names_of(const std::vector<const cabling::Node*>& switches) {
  Names names;
  for (const cabling::Node* node : switches) names.push_back(node->device->display_name());
  return sorted(std::move(names));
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
  const auto by_first_host = [](const Line& a, const Line& b) {
    return natural_less(a.hosts.front(), b.hosts.front());
  };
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
    std::sort(tree.begin(), tree.end(), by_first_host);
    if (!tree.empty()) trees.push_back(std::move(tree));
  }
  std::sort(trees.begin(), trees.end(),
            [&](const Tree& a, const Tree& b) { return by_first_host(a.front(), b.front()); });
  std::size_t number = 0;
  for (Tree& tree : trees) {
    for (Line& line : tree) line.name = fmt::format("group{}", ++number);
  }
  return trees;
}

Json switches_json(const std::vector<Tree>& trees) {
  Json switches = Json::array();
  for (const Tree& tree : trees) {
    for (const Line& line : tree) {
      switches.push_back({{"name", line.name},
                          {"nodes", node_list(line.hosts)},
                          {"hosts", line.hosts},
                          {"leaves", line.leaves}});
    }
  }
  for (std::size_t i = 0; i < trees.size(); ++i) {
    Names children;
    for (const Line& line : trees[i]) children.push_back(line.name);
    switches.push_back(
        {{"name", i == 0 ? "top" : fmt::format("top{}", i + 1)}, {"children", node_list(children)}});
  }
  return switches;
}

// Neighbouring blocks pair up, which must not happen across subnets.
Json block_sizes(const std::vector<Tree>& trees) {
  std::size_t base = trees.front().front().hosts.size();
  for (const Tree& tree : trees) {
    for (const Line& line : tree) base = std::min(base, line.hosts.size());
  }
  Json sizes = Json::array({base});
  for (std::size_t blocks = 2; trees.size() == 1 && blocks <= trees.front().size(); blocks *= 2)
    sizes.push_back(base * blocks);
  return sizes;
}

Json left_out_json(const Roles& roles, const Hosts& asked_for, const Placement& placed) {
  Json others = Json::array();
  for (const Subnet* subnet : roles.others) {
    others.push_back({{"switch", names_of(subnet->switches).front()},
                      {"switches", subnet->switches.size()},
                      {"hosts", subnet->hosts.size()}});
  }
  Json hosts = Json::array();
  for (const std::string_view host : asked_for) {
    if (!placed.contains(std::string(host)))
      hosts.push_back(
          {{"host", host}, {"why", is_node_name(host) ? "not_on_compute_fabric" : "not_a_node_name"}});
  }
  std::size_t nameless = 0;
  for (const std::vector<const Subnet*>& planes : roles.compute) {
    for (const Subnet* plane : planes) nameless += plane->nameless_adapters;
  }
  return {{"subnets", std::move(others)}, {"hosts", std::move(hosts)}, {"nameless_adapters", nameless}};
}

std::optional<Placement> placement_in_use(const Parameters& asked) {
  try {
    const std::optional<std::string> text = asked.upload();
    return text ? std::optional(read_topology_conf(*text)) : std::nullopt;
  } catch (const Error& error) {
    throw error.in("the file in use");
  }
}

Json changes_json(const Placement& before, const Placement& after) {
  Json changes = Json::array();
  for (const Move& move : difference(before, after)) {
    changes.push_back({{"kind", move.from.empty() ? "added"
                                : move.to.empty() ? "removed"
                                                  : "moved"},
                       {"hosts", sorted(move.hosts)},
                       {"from", or_null(move.from)},
                       {"to", or_null(move.to)}});
  }
  return changes;
}

}  // namespace

Json topology(const Parameters& asked) {
  const std::optional<Placement> in_use = placement_in_use(asked);
  const View& view = asked.view();
  const cabling::Wiring wiring(view);
  const std::vector<Subnet> subnets = subnets_of(wiring);
  if (subnets.empty()) {
    throw Error(
        "no host is known on any InfiniBand switch: this needs a sweep or a dump, and adapters whose "
        "descriptions, or a --node-name-map, name their hosts");
  }
  const Roles roles = roles_of(view, subnets, asked.list("compute"));

  const Names listed = hosts_asked_for(asked);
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
  Json changes = in_use ? changes_json(*in_use, placed) : Json();
  return {{"verdict", changes.empty() ? "ok" : "warning"},
          {"switches", switches_json(trees)},
          {"block_sizes", block_sizes(trees)},
          {"left_out", left_out_json(roles, asked_for, placed)},
          {"changes", std::move(changes)}};
}

}  // namespace fabscope::query::slurm
