#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/ranges.h"
#include "base/text.h"
#include "graph/connectivity.h"
#include "query/cabling/faults.h"

namespace fabscope::query::cabling {
namespace {

struct LeafUplinks {
  const Node* node = nullptr;
  std::size_t hosts = 0;
  std::vector<const Plug*> uplinks;
  std::vector<const Plug*> dead;       // uplinks that were seen once
  std::vector<const Plug*> anonymous;  // live ports that could be uplinks
  bool unread = false;
};

bool leads_to_switch(const Plug& plug) {
  return plug.far && plug.far->node->is_switch() && plug.far->node != plug.node;
}

// An Ethernet host need not announce itself.
bool leads_to_host(const Plug& plug) {
  return plug.far ? plug.far->node->is_adapter() : !plug.is_infiniband() && plug.is_live();
}

// For each leaf, how many adapters it has. A spine with a server or two on it is still a spine.
std::vector<std::size_t> hosts_of_leaves(const Wiring& wiring, const InPattern& in_pattern) {
  std::vector<std::size_t> hosts;
  for (const Node& node : wiring.nodes()) {
    hosts.push_back(std::ranges::count_if(node.plugs, [&](const Plug& plug) {
      return node.is_switch() && leads_to_host(plug) && in_pattern(plug);
    }));
  }
  std::vector<std::set<std::size_t>> neighbours(hosts.size());
  std::vector<std::size_t> trunks(hosts.size());
  for (const Node& node : wiring.nodes()) {
    for (const Plug& plug : node.plugs) {
      if (hosts[node.index] == 0 || !leads_to_switch(plug) || hosts[plug.far->node->index] == 0) continue;
      neighbours[node.index].insert(plug.far->node->index);
      ++trunks[node.index];
    }
  }
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const std::size_t below = std::ranges::count_if(
        neighbours[i], [&](std::size_t other) { return neighbours[other].size() < neighbours[i].size(); });
    if (trunks[i] > hosts[i] && below * 2 > neighbours[i].size()) hosts[i] = 0;
  }
  return hosts;
}

// Leaves are peers if they are of one model and share a spine.
std::map<std::pair<std::size_t, std::string>, std::vector<LeafUplinks>> peers_of(
    const Wiring& wiring, const std::vector<std::size_t>& hosts) {
  std::vector<LeafUplinks> leaves;
  std::vector<Edge> edges;
  for (const Node& node : wiring.nodes()) {
    if (hosts[node.index] == 0 || !node.device->seen) continue;
    LeafUplinks leaf{.node = &node, .hosts = hosts[node.index], .unread = wiring.may_hide(node)};
    for (const Plug& plug : node.plugs) {
      if (plug.is_live() && !plug.far) leaf.anonymous.push_back(&plug);
      if (!leads_to_switch(plug) || hosts[plug.far->node->index] != 0) continue;
      edges.emplace_back(node.index, plug.far->node->index);
      (plug.is_live() ? leaf.uplinks : leaf.dead).push_back(&plug);
      leaf.unread = leaf.unread || plug.is_unread();
    }
    leaves.push_back(std::move(leaf));
  }
  const std::vector<std::size_t> pod = components(hosts.size(), edges);
  std::map<std::pair<std::size_t, std::string>, std::vector<LeafUplinks>> groups;
  for (LeafUplinks& leaf : leaves)
    groups[{pod[leaf.node->index], leaf.node->device->model}].push_back(std::move(leaf));
  return groups;
}

// How most of the leaves that have the usual number of uplinks are cabled.
struct Usual {
  std::size_t uplinks = 0;
  std::size_t leaves = 0;
  std::size_t hosts = 0;  // on the fullest
  std::vector<std::string> ports;
  std::map<const Node*, std::size_t> spines;
};

std::map<const Node*, std::size_t> spines_of(const LeafUplinks& leaf) {
  std::map<const Node*, std::size_t> spines;
  for (const Plug* plug : leaf.uplinks) ++spines[plug->far->node];
  return spines;
}

Usual usual_of(const std::vector<LeafUplinks>& peers, const std::map<std::size_t, std::size_t>& tally) {
  Usual usual;
  for (const auto& [uplinks, leaves] : tally) {
    if (leaves >= usual.leaves) usual = {uplinks, leaves};
  }
  std::map<std::string, std::size_t> ports;
  std::map<std::pair<const Node*, std::size_t>, std::size_t> spines;
  for (const LeafUplinks& leaf : peers) {
    if (leaf.unread || leaf.uplinks.size() != usual.uplinks) continue;
    usual.hosts = std::max(usual.hosts, leaf.hosts);
    for (const Plug* plug : leaf.uplinks) ++ports[plug->port()];
    for (const auto& spine : spines_of(leaf)) ++spines[spine];
  }
  for (const auto& [port, leaves] : ports) {
    if (leaves * 2 > usual.leaves) usual.ports.push_back(port);
  }
  std::ranges::sort(usual.ports, port_less);
  for (const auto& [spine, leaves] : spines) {
    if (leaves * 2 > usual.leaves) usual.spines.insert(spine);
  }
  return usual;
}

// A leaf for login or storage nodes, or a whole class of leaves with more blocking.
bool is_built_smaller(const LeafUplinks& leaf, const Usual& usual, std::size_t alike) {
  constexpr std::size_t kFewestInClass = 3;
  return leaf.dead.empty() && leaf.uplinks.size() * 2 <= usual.uplinks &&
         (leaf.hosts * 2 <= usual.hosts || alike >= kFewestInClass);
}

// On Ethernet most such ports lead to hosts, so only those count at which its peers have uplinks.
std::size_t possible_uplinks(const LeafUplinks& leaf, const Usual& usual) {
  return std::ranges::count_if(leaf.anonymous, [&](const Plug* plug) {
    return plug->is_infiniband() || usual.ports.size() < usual.uplinks || contains(usual.ports, plug->port());
  });
}

// An Ethernet switch that has never answered shows no hosts. It may be a leaf, unless it is above one.
bool may_be_unread_leaf(const Wiring& wiring, const Node& node, const std::vector<std::size_t>& hosts) {
  return node.is_switch() && node.is_ethernet() && !node.is_read && hosts[node.index] == 0 &&
         wiring.may_hide(node) && std::ranges::any_of(node.plugs, leads_to_switch) &&
         std::ranges::none_of(node.plugs, [&](const Plug& plug) {
           return leads_to_switch(plug) && hosts[plug.far->node->index] > 0;
         });
}

std::string some_of(std::vector<std::string> items) {
  constexpr std::size_t kMostNamed = 4;
  if (items.size() > kMostNamed + 1) {
    items[kMostNamed] = fmt::format("{} more", items.size() - kMostNamed);
    items.resize(kMostNamed + 1);
  }
  return joined(items);
}

Fault few_uplinks(const LeafUplinks& leaf, const Usual& usual) {
  const Node& node = *leaf.node;
  const std::size_t lacking = usual.uplinks - leaf.uplinks.size();
  std::vector<std::string> ports = mapped(leaf.dead, &Plug::port);
  if (ports.size() != lacking) {
    ports = usual.ports;
    std::erase_if(ports, [&](const std::string& port) { return node.at(port) && node.at(port)->is_live(); });
  }
  // A leaf that is laid out in its own way does not say which of its ports are meant.
  if (ports.size() != lacking) ports.clear();

  std::vector<std::string> spines;
  std::map<const Node*, std::size_t> own = spines_of(leaf);
  for (const auto& [spine, links] : usual.spines) {
    if (own[spine] < links) spines.push_back(to_text(spot_of(*spine, "")));
  }
  std::ranges::sort(spines, natural_less);
  if (spines.size() > lacking) spines.clear();

  Fault fault{FaultKind::few_uplinks, mapped(ports, [&](const auto& port) { return spot_of(node, port); })};
  if (ports.empty()) fault.ends.push_back(spot_of(node, ""));
  fault.text = fmt::format("{} has {}; {} of its peers have {}", to_text(spot_of(node, "")),
                           counted(leaf.uplinks.size(), "uplink"), usual.leaves, usual.uplinks);
  fault.action = fmt::format("fit or reseat {}", counted(lacking, "cable"));
  if (!ports.empty()) fault.action += fmt::format(" at port{} {}", lacking > 1 ? "s" : "", some_of(ports));
  if (!spines.empty()) fault.action += " to " + some_of(spines);
  return fault;
}

}  // namespace

void check_uplinks(const Wiring& wiring, const InPattern& in_pattern, Pattern& result) {
  const std::vector<std::size_t> hosts = hosts_of_leaves(wiring, in_pattern);
  for (const Node& node : wiring.nodes()) {
    if (!may_be_unread_leaf(wiring, node, hosts)) continue;
    ++result.leaves;
    ++result.leaves_unread;
  }
  for (const auto& [pod_and_model, peers] : peers_of(wiring, hosts)) {
    result.leaves += peers.size();
    std::map<std::size_t, std::size_t> tally;
    for (const LeafUplinks& leaf : peers) ++(leaf.unread ? result.leaves_unread : tally[leaf.uplinks.size()]);
    const Usual usual = usual_of(peers, tally);
    if (usual.leaves < 2) continue;
    for (const LeafUplinks& leaf : peers) {
      if (leaf.unread || is_built_smaller(leaf, usual, tally.at(leaf.uplinks.size()))) continue;
      const bool is_short = leaf.uplinks.size() + possible_uplinks(leaf, usual) < usual.uplinks;
      ++(is_short || leaf.uplinks.size() >= usual.uplinks ? result.leaves_compared : result.leaves_unread);
      if (is_short) result.faults.push_back(few_uplinks(leaf, usual));
    }
  }
}

}  // namespace fabscope::query::cabling
