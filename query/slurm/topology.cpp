#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/ranges.h"
#include "graph/host_list.h"
#include "query/domains.h"
#include "query/slurm/difference.h"
#include "query/slurm/exports.h"
#include "query/slurm/groups.h"

namespace fabscope::query::slurm {
namespace {

using Names = std::vector<std::string>;

Names sorted(Names names) {
  std::ranges::sort(names, natural_less);
  return names;
}

struct Line {
  Names hosts;
  Names leaves;
  std::string name;
  std::string domain;
};
using Tree = std::vector<Line>;

// Groups are numbered in the order of their hosts, and not named for a switch, which could be away or
// replaced.
std::vector<Tree> trees_of(const Roles& roles, const Hosts& wanted) {
  std::vector<Tree> trees;
  for (const std::vector<Group>& groups : groups_of(roles)) {
    Tree tree;
    for (const Group& group : groups) {
      Names hosts;
      for (const std::string_view host : group.hosts) {
        if (wanted.contains(host)) hosts.emplace_back(host);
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

Tree blocks_of_domains(const Domains& domains, const Hosts& wanted) {
  std::map<std::string_view, Names> hosts;
  for (const auto& [host, domain] : domain_of_each_host(domains)) {
    if (wanted.contains(host)) hosts[domain].emplace_back(host);
  }
  Tree blocks = mapped(hosts, [](const auto& entry) {
    return Line{.hosts = sorted(entry.second), .domain = std::string(entry.first)};
  });
  std::ranges::sort(blocks, natural_less, [](const Line& line) { return line.hosts.front(); });
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i].name = fmt::format("domain{}", i + 1);
  return blocks;
}

Grouping grouping_in(const std::vector<Tree>& trees) {
  Grouping placed;
  for (const Tree& tree : trees) {
    for (const Line& line : tree) {
      for (const std::string& host : line.hosts) placed.emplace(host, line.name);
    }
  }
  return placed;
}

// `first`, and then what it leaves of `rest`.
std::vector<Tree> each_host_once(std::vector<Tree> first, const std::vector<Tree>& rest) {
  const Grouping taken = grouping_in(first);
  for (Tree tree : rest) {
    for (Line& line : tree)
      std::erase_if(line.hosts, [&](const std::string& host) { return taken.contains(host); });
    std::erase_if(tree, [](const Line& line) { return line.hosts.empty(); });
    first.push_back(std::move(tree));
  }
  std::erase_if(first, [](const Tree& tree) { return tree.empty(); });
  return first;
}

std::vector<api::SlurmSwitch> lines_of(const std::vector<Tree>& trees) {
  std::vector<api::SlurmSwitch> lines;
  for (const Tree& tree : trees) {
    for (const Line& line : tree)
      lines.push_back({.name = line.name,
                       .nodes = node_list(line.hosts),
                       .hosts = {line.hosts},
                       .leaves = {line.leaves},
                       .domain = line.domain});
  }
  return lines;
}

std::vector<api::SlurmSwitch> switches_of(const std::vector<Tree>& trees) {
  std::vector<api::SlurmSwitch> switches = lines_of(trees);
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

api::LeftOut left_out(const Roles& roles, const Hosts& asked_for, const Grouping& placed,
                      const Hosts& unregistered) {
  using enum api::WhyLeftOut;
  api::LeftOut result;
  for (const Subnet* subnet : roles.others)
    result.subnets.push_back(
        {names_of(subnet->switches).front(), subnet->switches.size(), subnet->hosts.size()});
  for (const std::string_view host : asked_for) {
    if (!placed.contains(std::string(host)))
      result.hosts.push_back({std::string(host), !is_node_name(host)           ? not_a_node_name
                                                 : unregistered.contains(host) ? not_registered
                                                                               : not_on_compute_fabric});
  }
  for (const std::vector<const Subnet*>& planes : roles.compute) {
    for (const Subnet* plane : planes) result.nameless_adapters += plane->nameless_adapters;
  }
  return result;
}

}  // namespace

api::SlurmTopology topology(const Parameters& asked) {
  const std::optional<TopologyConf> in_use = asked.upload("the file in use", read_topology_conf);
  const View view = asked.view_as_read();
  const cabling::Wiring wiring(view);
  const std::vector<Subnet> subnets = subnets_of(view, wiring);
  const Domains domains = domains_in(view);
  if (subnets.empty() && domains.empty()) {
    throw Error(
        "no host is known on any switch that is read, or in any NVLink domain: InfiniBand needs a sweep or a "
        "dump, "
        "and adapters whose descriptions, or a --node-name-map, name their hosts; Ethernet needs the probe "
        "snmp or "
        "saved walks, and hosts that run LLDP");
  }
  const Roles roles = subnets.empty() ? Roles{} : roles_of(view, subnets, asked.list("compute"));

  const Names listed = nodes_asked_for(asked);
  Hosts asked_for(listed.begin(), listed.end());
  for (const Subnet& subnet : subnets) {
    if (listed.empty()) asked_for.insert(subnet.hosts.begin(), subnet.hosts.end());
  }
  Hosts unregistered;
  for (const auto& domain : domains) {
    for (const KnownDevice* gpu : domain.second) {
      if (gpu->placement.domain.empty()) unregistered.insert(gpu->host);
      if (listed.empty() && !gpu->host.empty()) asked_for.insert(gpu->host);
    }
  }
  Hosts wanted = asked_for;
  std::erase_if(wanted, [](std::string_view host) { return !is_node_name(host); });
  const Tree of_domains = blocks_of_domains(domains, wanted);
  const std::vector<Tree> of_leaves = trees_of(roles, wanted);
  const std::vector<Tree> blocks = each_host_once({of_domains}, of_leaves);
  if (blocks.empty() && !unregistered.empty())
    throw Error("no GPU has registered with its rack's NVLink domain yet; see fabscope incidents");
  if (blocks.empty())
    throw Error("none of those hosts is on the compute fabric under a name that Slurm allows");

  // A domain stands in for the leaves of hosts that have none.
  const std::vector<Tree> trees = each_host_once(of_leaves, {of_domains});
  const Grouping placed = grouping_in(in_use && in_use->has_blocks ? blocks : trees);
  const auto changes = in_use ? std::optional(difference(in_use->grouping, placed)) : std::nullopt;
  return {changes && !changes->empty() ? api::Verdict::warning : api::Verdict::ok,
          switches_of(trees),
          lines_of(blocks),
          block_sizes(blocks),
          left_out(roles, asked_for, placed, unregistered),
          changes};
}

}  // namespace fabscope::query::slurm
