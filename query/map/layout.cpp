#include "query/map/layout.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <set>

#include "base/ranges.h"
#include "base/text.h"
#include "query/cabling/wiring.h"

namespace fabscope::query {
namespace {

struct Cable {
  const Link* link;
  std::size_t lower;
  std::size_t upper;
};
using Nodes = std::vector<MapNode>;

// Empty if it is the title. A director's chip keeps its part: "core1/L16/U2".
std::string short_name_of(const KnownDevice& device) {
  const cabling::SwitchName parts = cabling::switch_name(device.display_name());
  const std::string name =
      std::string(parts.system) + (parts.part.empty() ? "" : "/") + std::string(parts.part);
  return parts.system.empty() || name == device.title() ? "" : name;
}

// In the order of their names, with "gpu9" before "gpu10".
void add_nodes(const View& view, Layout& layout) {
  // By name, and then by id, which is empty for a host.
  using Members = std::map<std::string, std::vector<const KnownDevice*>>;
  std::map<std::string, Members> by_name;
  view.devices.for_each([&](const KnownDevice& device) {
    const bool of_host = !is_relay(device) && !device.host.empty();
    if (!of_host && !is_relay(device) && device.kind != Kind::adapter && device.kind != Kind::unknown) return;
    const std::string name = of_host ? host_key(device.host) : device.display_name();
    by_name[name][of_host ? "" : device.id.str()].push_back(&device);
  });
  auto names = mapped(by_name, [](const auto& entry) { return &entry; });
  std::ranges::stable_sort(names, natural_less,
                           [](const auto* entry) { return std::string_view(entry->first); });
  for (const auto* entry : names) {
    for (const auto& [id, devices] : entry->second) {
      const KnownDevice& first = *devices.front();
      for (const KnownDevice* device : devices) layout.by_device[device->id] = layout.nodes.size();
      const api::NodeKind kind = is_relay(first) ? api::NodeKind::switch_ : api::NodeKind::adapter;
      layout.nodes.push_back({id.empty()
                                  ? api::MapNode{{}, first.host, first.host, api::NodeKind::host}
                                  : api::MapNode{{}, first.id, first.title(), kind, short_name_of(first)}});
    }
  }
}

// A leaf has a fair share of hosts: one management node on a spine does not make it one. Each other switch is
// a tier above its nearest. `hosts` begins with each node's far ends that are not on the map.
void assign_tiers(Nodes& nodes, const std::vector<Cable>& cables, std::vector<int> hosts) {
  std::vector<std::vector<std::size_t>> peers(nodes.size());
  for (const Cable& cable : cables) {
    for (const auto& [own, far] :
         {std::pair(cable.lower, cable.upper), std::pair(cable.upper, cable.lower)}) {
      if (nodes[own].is_switch() && nodes[far].is_switch()) peers[own].push_back(far);
      if (nodes[own].is_switch() && !nodes[far].is_switch()) ++hosts[own];
    }
  }
  std::vector<std::size_t> queue;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto dwarfs = [&](std::size_t peer) { return hosts[peer] > 4 * hosts[i]; };
    if (hosts[i] == 0 || std::ranges::any_of(peers[i], dwarfs)) continue;
    nodes[i].tier = 1;
    queue.push_back(i);
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const std::size_t peer : peers[queue[next]]) {
      if (nodes[peer].tier != 0) continue;
      nodes[peer].tier = nodes[queue[next]].tier + 1;
      queue.push_back(peer);
    }
  }
  // A few switches beyond the cores are the spines and leaves of a pod that has no hosts yet.
  constexpr int kCores = 3;
  const auto cores = std::ranges::count(nodes, kCores, &MapNode::tier);
  const auto beyond = std::ranges::count_if(nodes, [](const MapNode& node) { return node.tier > kCores; });
  for (MapNode& node : nodes) {
    if (node.tier > kCores && 4 * beyond < cores) node.tier = 2 * kCores - node.tier;
    node.tier = node.is_switch() ? std::max(node.tier, 1) : 0;
  }
}

// For each node, the first of those that it hangs together with by the cables between two tiers.
std::vector<std::size_t> groups_between(const Nodes& nodes, const std::vector<Cable>& cables, int lower,
                                        int upper) {
  boost::disjoint_sets_with_storage<> sets(nodes.size());
  for (const Cable& cable : cables) {
    if (nodes[cable.lower].tier == lower && nodes[cable.upper].tier == upper)
      sets.union_set(cable.lower, cable.upper);
  }
  std::unordered_map<std::size_t, std::size_t> firsts;
  std::vector<std::size_t> groups;
  groups.reserve(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i)
    groups.push_back(firsts.try_emplace(sets.find_set(i), i).first->second);
  return groups;
}

// Leaves stand by the spines that they share, and every other node by the tier that is nearer the leaves.
void place_tier(Nodes& nodes, const std::vector<Cable>& cables, int tier) {
  const int guide = tier == 0 ? 1 : tier == 1 ? 2 : tier - 1;
  const auto groups = groups_between(nodes, cables, std::min(tier, guide), std::max(tier, guide));
  std::vector<double> leftmost(nodes.size(), 1);
  std::vector<std::size_t> row;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].tier == guide && tier != 1) leftmost[groups[i]] = std::min(leftmost[groups[i]], nodes[i].x);
    if (nodes[i].tier == tier) row.push_back(i);
  }
  sort_by(row, [&](std::size_t i) { return std::pair(leftmost[groups[i]], groups[i]); });
  double steps = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    steps += i > 0 && groups[row[i]] != groups[row[i - 1]] ? 1 : 0;  // a gap between groups
    nodes[row[i]].x = steps + 0.5;
    ++steps;
  }
  for (const std::size_t i : row) nodes[i].x /= steps;
}

void bundle(Layout& layout, const std::vector<Cable>& cables, int lower, int upper) {
  const Nodes& nodes = layout.nodes;
  const auto groups = groups_between(nodes, cables, lower, upper);
  std::map<std::size_t, std::map<std::size_t, std::vector<const Link*>>> bundles;
  for (const Cable& cable : cables) {
    if (nodes[cable.lower].tier != lower || nodes[cable.upper].tier != upper) continue;
    for (const std::size_t node : {cable.lower, cable.upper})
      bundles[groups[node]][node].push_back(cable.link);
  }
  for (auto& [group, members] : bundles) {
    // Over its hosts, or under its upper switches: those are the ones that stand together.
    const int anchor = lower == 0 ? 0 : upper;
    double sum = 0;
    double count = 0;
    for (auto& [node, links] : members) {
      sum += nodes[node].tier == anchor ? nodes[node].x : 0;
      count += nodes[node].tier == anchor ? 1 : 0;
      layout.spokes.push_back({node, layout.hubs.size(), std::move(links)});
    }
    layout.hubs.push_back({sum / count, lower + (lower == upper ? 0.3 : 0.5)});
  }
}

}  // namespace

Layout::Layout(const View& view) {
  add_nodes(view, *this);
  std::vector<Cable> cables;
  std::vector<int> unannounced(nodes.size());
  view.links.for_each([&](const Link& link) {
    const auto a = node_of(link.end(0));
    const auto b = node_of(link.end(1));
    if (a && b && a != b) cables.push_back({&link, *a, *b});
    // A host that runs no LLDP still makes its switch a leaf.
    if (a && !link.wire.b && link.wire.fabric == Fabric::ethernet && nodes[*a].is_switch()) ++unannounced[*a];
  });
  assign_tiers(nodes, cables, std::move(unannounced));
  std::set<std::pair<int, int>> gaps;
  int top = 1;
  for (Cable& cable : cables) {
    if (nodes[cable.lower].tier > nodes[cable.upper].tier) std::swap(cable.lower, cable.upper);
    gaps.emplace(nodes[cable.lower].tier, nodes[cable.upper].tier);
    top = std::max(top, nodes[cable.upper].tier);
  }
  for (int tier = 1; tier <= top; ++tier) place_tier(nodes, cables, tier);
  place_tier(nodes, cables, 0);
  for (const auto& [lower, upper] : gaps) bundle(*this, cables, lower, upper);
}

std::optional<std::size_t> Layout::node_of(const PortRef* end) const {
  const auto found = end ? by_device.find(end->device) : by_device.end();
  return found != by_device.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace fabscope::query
