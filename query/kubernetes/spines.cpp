#include "query/kubernetes/spines.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <set>

#include "base/ranges.h"

namespace fabscope::query::kubernetes {
namespace {

using Switch = const cabling::Node*;

std::set<Switch> next_to(const slurm::Group& group) {
  std::set<Switch> switches;
  for (const Switch leaf : group.leaves) {
    for (const cabling::Plug& plug : leaf->plugs) {
      if (plug.far && plug.far->node->is_switch()) switches.insert(plug.far->node);
    }
  }
  return switches;
}

// The size of the group of the median host.
std::size_t usual_size(const std::vector<slurm::Group>& groups) {
  std::vector<std::size_t> sizes;
  for (const slurm::Group& group : groups) sizes.insert(sizes.end(), group.hosts.size(), group.hosts.size());
  std::ranges::sort(sizes);
  return sizes.empty() ? 0 : sizes[sizes.size() / 2];
}

class Blocks {
 public:
  explicit Blocks(std::size_t count) : sets_(count) {}

  void add(const slurm::Group& group) {
    const std::size_t first = group.leaves.front()->index;
    for (const Switch leaf : group.leaves) {
      sets_.union_set(first, leaf->index);
      leaves_.insert(leaf);
      members_.insert(leaf);
    }
    for (const Switch spine : next_to(group)) {
      sets_.union_set(first, spine->index);
      members_.insert(spine);
    }
  }

  // Whether its switch is a spine, or above the spines of several blocks.
  bool is_above_leaves(const slurm::Group& group) {
    std::set<std::size_t> below;
    for (const Switch neighbour : next_to(group)) {
      if (members_.contains(neighbour)) below.insert(sets_.find_set(neighbour->index));
    }
    return below.size() > 1 || members_.contains(group.leaves.front());
  }

  std::vector<Switch> first_spines(const std::vector<slurm::Group>& groups) {
    std::map<std::size_t, Switch> firsts;
    const auto rank = [&](Switch node) { return std::pair(leaves_.contains(node), node->index); };
    for (const Switch member : members_) {
      Switch& first = firsts.try_emplace(sets_.find_set(member->index), member).first->second;
      if (rank(member) < rank(first)) first = member;
    }
    return mapped(groups, [&](const slurm::Group& group) {
      const Switch* first = value_at(firsts, sets_.find_set(group.leaves.front()->index));
      return first ? *first : group.leaves.front();
    });
  }

 private:
  boost::disjoint_sets_with_storage<> sets_;
  std::set<Switch> members_;
  std::set<Switch> leaves_;
};

}  // namespace

std::vector<Switch> first_spines(const cabling::Wiring& wiring, const std::vector<slurm::Group>& groups) {
  // A management host or two make a group of any switch, and must not join or rename the blocks around it.
  constexpr std::size_t kFewer = 4;
  const std::size_t usual = usual_size(groups);
  std::map<Switch, std::size_t> largest_nearby;
  for (const slurm::Group& group : groups) {
    for (const Switch next : next_to(group))
      largest_nearby[next] = std::max(largest_nearby[next], group.hosts.size());
  }
  const auto is_full = [&](const slurm::Group& group) {
    return group.hosts.size() * kFewer > usual &&
           group.hosts.size() * 2 > largest_nearby[group.leaves.front()];
  };
  Blocks blocks(wiring.nodes().size());
  for (const slurm::Group& group : groups) {
    if (is_full(group)) blocks.add(group);
  }
  for (const slurm::Group& group : groups) {
    if (!is_full(group) && !blocks.is_above_leaves(group)) blocks.add(group);
  }
  return blocks.first_spines(groups);
}

}  // namespace fabscope::query::kubernetes
