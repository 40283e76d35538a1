#include "query/cabling/extras.h"

#include <fmt/core.h>

#include "base/ranges.h"
#include "graph/connectivity.h"

namespace fabscope::query::cabling {
namespace {

bool is_trunk(const Plug& plug) { return plug.far && plug.node->is_switch() && plug.far->node->is_switch(); }

// An aggregation node or a built-in router is part of its switch, and a director's chips are joined by its
// backplane.
bool is_cable(const Plug& plug) {
  const KnownDevice& near = *plug.node->device;
  const KnownDevice& far = *plug.far->node->device;
  if (is_inside_switch(near) || is_inside_switch(far)) return false;
  const SwitchName first = switch_name(near.name);
  const SwitchName second = switch_name(far.name);
  return first.system != second.system || first.part.empty() || second.part.empty() ||
         !(first.part.starts_with('S') || second.part.starts_with('S'));
}

std::vector<bool> in_named_subnets(const Wiring& wiring, const Scope& scope) {
  std::vector<Edge> edges;
  for (const Node& node : wiring.nodes()) {
    for (const Plug& plug : node.plugs) {
      if (plug.end == 0 && is_trunk(plug)) edges.emplace_back(node.index, plug.far->node->index);
    }
  }
  const std::vector<std::size_t> subnet = components(wiring.nodes().size(), edges);
  std::vector<bool> named(subnet.size());
  for (const Node& node : wiring.nodes()) {
    if (scope.names(node)) named[subnet[node.index]] = true;
  }
  return mapped(subnet, [&](std::size_t number) -> bool { return named[number]; });
}

// A pod's plan lists all of its leaves' uplinks, but few of the ports of the spines that it joins.
std::vector<bool> with_all_trunks(const Wiring& wiring, const Scope& scope) {
  constexpr double kNearlyAll = 0.9;
  std::vector<bool> covered;
  for (const Node& node : wiring.nodes()) {
    double trunks = 0;
    double listed = 0;
    for (const Plug& plug : node.plugs) {
      if (!is_trunk(plug) || !is_cable(plug)) continue;
      ++trunks;
      if (scope.accounted.contains(plug.link)) ++listed;
    }
    covered.push_back(scope.with_trunks[node.index] &&
                      (scope.with_hosts[node.index] || listed >= kNearlyAll * trunks));
  }
  return covered;
}

}  // namespace

std::size_t find_extras(const Wiring& wiring, const Scope& scope, std::vector<Fault>& faults) {
  const std::vector<bool> covered =
      scope.whole_subnets ? in_named_subnets(wiring, scope) : with_all_trunks(wiring, scope);
  const bool lists_hosts = contains(scope.with_hosts, true);
  const auto should_be_listed = [&](const Plug& plug) {
    const Node& near = *plug.node;
    const Node& far = *plug.far->node;
    if (scope.vague.contains(&near) || scope.vague.contains(&far)) return false;
    if (scope.whole_subnets) return static_cast<bool>(covered[near.index]);
    if (!is_trunk(plug)) return lists_hosts && scope.names(near);
    return covered[near.index] || covered[far.index] ||
           (scope.with_trunks[near.index] && scope.with_trunks[far.index]);
  };

  std::size_t outside = 0;
  for (const Node& node : wiring.nodes()) {
    for (const Plug& plug : node.plugs) {
      if (!plug.far || !plug.is_live() || scope.accounted.contains(plug.link)) continue;
      // Each cable once, and a host's from its switch.
      const bool is_first =
          node.is_switch() == plug.far->node->is_switch() ? plug.end == 0 : node.is_switch();
      if (!is_first || !is_cable(plug)) continue;
      if (!should_be_listed(plug)) {
        ++outside;
        continue;
      }
      faults.push_back(
          {FaultKind::extra,
           {spot_of(plug), spot_of(*plug.far)},
           fmt::format("{} leads to {}; the plan has neither port", to_text(plug), to_text(*plug.far)),
           "remove the cable, or add it to the plan"});
    }
  }
  return outside;
}

}  // namespace fabscope::query::cabling
