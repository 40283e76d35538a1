#include "query/slurm/groups.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/ranges.h"
#include "graph/connectivity.h"

namespace fabscope::query::slurm {
namespace {

using Memberships = std::map<std::string_view, std::vector<std::size_t>>;

Memberships memberships_of(const std::vector<Group>& groups) {
  Memberships memberships;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    for (const std::string_view host : groups[i].hosts) memberships[host].push_back(i);
  }
  return memberships;
}

// How many hosts it has in common with each group that has any.
std::map<std::size_t, std::size_t> shared_with(const Group& group, const Memberships& memberships) {
  // A name on more leaves than a host has adapters is a default that many machines share.
  constexpr std::size_t kMostAdapters = 64;
  std::map<std::size_t, std::size_t> shared;
  for (const std::string_view host : group.hosts) {
    const std::vector<std::size_t>& groups = memberships.at(host);
    if (groups.size() > kMostAdapters) continue;
    for (const std::size_t other : groups) ++shared[other];
  }
  return shared;
}

bool is_most(std::size_t part, std::size_t whole) { return part * 4 >= whole * 3; }

std::vector<Group> merge_alike(const std::vector<Group>& leaves) {
  const Memberships memberships = memberships_of(leaves);
  std::vector<Edge> edges;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    for (const auto& [other, hosts] : shared_with(leaves[i], memberships)) {
      if (i < other && is_most(hosts, std::max(leaves[i].hosts.size(), leaves[other].hosts.size())))
        edges.emplace_back(i, other);
    }
  }
  const std::vector<std::size_t> component = components(leaves.size(), edges);
  std::vector<Group> groups(*std::ranges::max_element(component) + 1);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    groups[component[i]].leaves.push_back(leaves[i].leaves.front());
    groups[component[i]].hosts.insert(leaves[i].hosts.begin(), leaves[i].hosts.end());
  }
  return groups;
}

// A storage switch within the subnet: it has the hosts of several groups that are each as well connected.
bool spans_others(std::size_t index, const std::vector<Group>& groups, const Memberships& memberships) {
  const Group& group = groups[index];
  Hosts covered;
  std::size_t largest = 0;
  for (const auto& [number, hosts] : shared_with(group, memberships)) {
    const Group& other = groups[number];
    if (other.hosts.size() >= group.hosts.size() || !is_most(hosts, other.hosts.size()) ||
        other.leaves.size() * 2 < group.leaves.size())
      continue;
    covered.insert(other.hosts.begin(), other.hosts.end());
    largest = std::max(largest, other.hosts.size());
  }
  return covered.size() > largest && overlap(covered, group.hosts) * 2 > group.hosts.size();
}

std::vector<Group> groups_of_planes(const std::vector<const Subnet*>& planes) {
  std::vector<Group> leaves;
  for (const Subnet* plane : planes) {
    for (const Leaf& leaf : plane->leaves) leaves.push_back({{leaf.node}, leaf.hosts});
  }
  std::vector<Group> groups = merge_alike(leaves);
  const Memberships memberships = memberships_of(groups);
  std::vector<bool> spans;
  std::map<const cabling::Node*, std::size_t> group_of;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    spans.push_back(spans_others(i, groups, memberships));
    for (const cabling::Node* leaf : groups[i].leaves) group_of[leaf] = i;
  }

  // A host goes where most of its leaves are.
  std::vector<Hosts> placed(groups.size());
  for (const auto& [host, own] : memberships_of(leaves)) {
    std::map<std::size_t, std::size_t> votes;
    for (const std::size_t leaf : own) ++votes[group_of.at(leaves[leaf].leaves.front())];
    const auto merit = [&](const auto& vote) {
      const Group& group = groups[vote.first];
      return std::tuple(!spans[vote.first], vote.second, vote.second == group.leaves.size(),
                        group.hosts.size());
    };
    placed[std::ranges::max_element(votes, {}, merit)->first].insert(host);
  }
  for (std::size_t i = 0; i < groups.size(); ++i) groups[i].hosts = std::move(placed[i]);
  return groups;
}

}  // namespace

std::vector<std::vector<Group>> groups_of(const Roles& roles) {
  Hosts placed;
  return mapped(roles.compute, [&](const std::vector<const Subnet*>& planes) {
    std::vector<Group> groups = groups_of_planes(planes);
    for (Group& group : groups)
      std::erase_if(group.hosts, [&](std::string_view host) { return !placed.insert(host).second; });
    std::erase_if(groups, [](const Group& group) { return group.hosts.empty(); });
    return groups;
  });
}

std::map<std::string_view, std::string_view> domain_of_each_host(const Domains& domains) {
  std::map<std::string_view, std::map<std::string_view, int>> gpus;  // by host and domain
  for (const auto& domain : domains) {
    for (const KnownDevice* gpu : domain.second) {
      if (!gpu->placement.domain.empty()) ++gpus[gpu->host][gpu->placement.domain];
    }
  }
  std::map<std::string_view, std::string_view> chosen;
  for (const auto& [host, counts] : gpus)
    chosen[host] =
        std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
  return chosen;
}

std::vector<std::string> names_of(const std::vector<const cabling::Node*>& switches) {
  std::vector<std::string> names =
      mapped(switches, [](const cabling::Node* node) { return node->device->display_name(); });
  std::ranges::sort(names, natural_less);
  return names;
}

}  // namespace fabscope::query::slurm
