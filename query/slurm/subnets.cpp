#include "query/slurm/subnets.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/connectivity.h"
#include "graph/reach.h"
#include "query/lookup.h"
#include "query/network.h"

namespace fabscope::query::slurm {
namespace {

using cabling::Node;
using cabling::Plug;

bool leads_to_adapter(const Plug& plug) { return plug.far && plug.far->node->is_adapter(); }

// A management switch may hang on the same Ethernet, so only the cables of a host's jobs place it there.
std::map<std::string_view, double> speeds_that_count(const Subnet& subnet) {
  std::map<std::string_view, std::vector<double>> cables;
  for (const Node* node : subnet.switches) {
    for (const Plug& plug : node->plugs) {
      if (subnet.fabric == Fabric::ethernet && leads_to_adapter(plug) && plug.link->expected_gbps)
        cables[plug.far->node->device->host].push_back(*plug.link->expected_gbps);
    }
  }
  std::map<std::string_view, double> speeds;
  for (const auto& [host, own] : cables) speeds[host] = job_gbps(own);
  return speeds;
}

void fill(Subnet& subnet, const std::unordered_set<const Link*>& side) {
  std::map<std::string_view, std::size_t> links;
  const std::map<std::string_view, double> speeds = speeds_that_count(subnet);
  std::size_t cables = 0;
  std::size_t side_cables = 0;
  double fastest = 0;
  for (const Node* node : subnet.switches) {
    Leaf leaf{node};
    for (const Plug& plug : node->plugs) {
      if (!leads_to_adapter(plug)) continue;
      const std::string& host = plug.far->node->device->host;
      if (host.empty()) {
        ++subnet.nameless_adapters;
        continue;
      }
      if (const double* gbps = value_at(speeds, host);
          gbps && plug.link->expected_gbps.value_or(*gbps) != *gbps)
        continue;
      ++cables;
      side_cables += side.count(plug.link);
      leaf.hosts.insert(host);
      ++links[host];
      subnet.sources.insert(plug.link->sources.begin(), plug.link->sources.end());
      fastest = std::max({fastest, plug.link->expected_gbps.value_or(0), plug.link->rate.gbps().value_or(0)});
    }
    subnet.hosts.insert(leaf.hosts.begin(), leaf.hosts.end());
    if (!leaf.hosts.empty()) subnet.leaves.push_back(std::move(leaf));
  }
  subnet.is_aside = side_cables * 2 > cables;
  std::vector<std::size_t> counts = mapped(links, [](const auto& of_host) { return of_host.second; });
  std::sort(counts.begin(), counts.end());
  if (!counts.empty())
    subnet.host_gbps = static_cast<double>(counts[counts.size() / 2]) * std::max(fastest, 1.0);
}

// Hosts that hear a switch do not say how it is joined to the others.
bool is_read(const View& view, const Subnet& subnet) {
  return subnet.fabric == Fabric::infiniband || std::ranges::any_of(subnet.switches, [&](const Node* node) {
           return std::ranges::any_of(node->plugs,
                                      [&](const Plug& plug) { return is_swept(view, *plug.link); });
         });
}

bool is_called_storage(const Subnet& subnet) {
  const auto says_so = [](std::string_view name) { return lower(name).find("stor") != std::string::npos; };
  const std::size_t switches =
      std::ranges::count_if(subnet.switches, [&](const Node* node) { return says_so(node->device->name); });
  return switches * 2 > subnet.switches.size() ||
         std::ranges::any_of(subnet.sources, [&](std::string_view source) {
           return source.find('@') == std::string_view::npos && says_so(source);
         });
}

// Ethernet that gives a host a small part of what another subnet does.
bool is_for_management(const Subnet& subnet, const std::vector<Subnet>& all) {
  constexpr double kSlower = 8;
  return subnet.fabric == Fabric::ethernet && std::ranges::any_of(all, [&](const Subnet& other) {
           return !is_called_storage(other) && other.host_gbps >= kSlower * subnet.host_gbps;
         });
}

std::set<const Subnet*> subnets_called(const View& view, const std::vector<Subnet>& subnets,
                                       const std::vector<std::string>& names) {
  std::set<const Subnet*> found;
  for (const std::string& name : names) {
    const KnownDevice* device = view.sources.find(name) ? nullptr : &the_device(view, name);
    bool is_known = false;
    for (const Subnet& subnet : subnets) {
      if (!subnet.sources.contains(name) && !contains(subnet.switches, device, &Node::device)) continue;
      found.insert(&subnet);
      is_known = true;
    }
    if (!is_known)
      throw Error(
          fmt::format("compute: {} is no switch or source of a subnet that has hosts", in_quotes(name)));
  }
  return found;
}

// The likeliest compute fabric first: InfiniBand, unless its hosts run their jobs on Ethernet; then the one
// that gives a host most; and then the one that tells hosts apart.
std::vector<const Subnet*> ranked(const std::vector<Subnet>& subnets) {
  constexpr std::size_t kMinor = 8;
  const auto order = [&](const Subnet& subnet) {
    return std::tuple(is_called_storage(subnet), is_for_management(subnet, subnets),
                      subnet.fabric == Fabric::ethernet ? 1
                      : subnet.is_aside                 ? 2
                                                        : 0);
  };
  std::map<decltype(order({})), std::size_t> largest;
  for (const Subnet& subnet : subnets) {
    std::size_t& most = largest[order(subnet)];
    if (!is_called_storage(subnet)) most = std::max(most, subnet.hosts.size());
  }
  std::multimap<std::tuple<decltype(order({})), bool, double, std::size_t>, const Subnet*> ranks;
  for (const Subnet& subnet : subnets) {
    std::size_t fullest = 0;
    for (const Leaf& leaf : subnet.leaves) fullest = std::max(fullest, leaf.hosts.size());
    ranks.emplace(std::tuple(order(subnet), subnet.hosts.size() * kMinor < largest.at(order(subnet)),
                             -subnet.host_gbps, fullest),
                  &subnet);
  }
  return mapped(ranks, [](const auto& entry) { return entry.second; });
}

bool is_plane_of(const Subnet& subnet, const Subnet& first) {
  return subnet.fabric == first.fabric && subnet.host_gbps == first.host_gbps &&
         subnet.leaves.size() == first.leaves.size() &&
         overlap(subnet.hosts, first.hosts) * 4 >= std::max(subnet.hosts.size(), first.hosts.size()) * 3;
}

}  // namespace

std::size_t overlap(const Hosts& a, const Hosts& b) {
  if (a.size() > b.size()) return overlap(b, a);
  return std::ranges::count_if(a, [&](std::string_view host) { return b.contains(host); });
}

std::vector<Subnet> subnets_of(const View& view, const cabling::Wiring& wiring) {
  std::vector<Edge> edges;
  for (const Node& node : wiring.nodes()) {
    for (const Plug& plug : node.plugs) {
      if (node.is_switch() && plug.end == 0 && plug.far && plug.far->node->is_switch())
        edges.emplace_back(node.index, plug.far->node->index);
    }
  }
  const std::vector<std::size_t> component = components(wiring.nodes().size(), edges);
  std::map<std::size_t, Subnet> by_component;
  for (const Node& node : wiring.nodes()) {
    if (node.is_switch()) by_component[component[node.index]].switches.push_back(&node);
  }
  const auto side = side_cables(view);
  std::vector<Subnet> subnets;
  for (auto& [number, subnet] : by_component) {
    subnet.fabric = subnet.switches.front()->plugs.front().link->wire.fabric;
    fill(subnet, side);
    if (!subnet.hosts.empty() && is_read(view, subnet)) subnets.push_back(std::move(subnet));
  }
  return subnets;
}

Roles roles_of(const View& view, const std::vector<Subnet>& subnets, const std::vector<std::string>& chosen) {
  const std::set<const Subnet*> named = subnets_called(view, subnets, chosen);
  Roles roles;
  std::map<std::string_view, std::size_t> fabric_of;
  for (const Subnet* subnet : ranked(subnets)) {
    std::map<std::size_t, std::size_t> shared;
    std::size_t placed = 0;
    for (const std::string_view host : subnet->hosts) {
      const auto found = fabric_of.find(host);
      if (found == fabric_of.end()) continue;
      ++shared[found->second];
      ++placed;
    }
    // A subnet that reaches the compute hosts a second time is there to bring them something else.
    std::size_t fabric = roles.compute.size();
    bool serves = placed * 2 >= subnet->hosts.size();
    for (const auto& [number, hosts] : shared) {
      const Subnet& first = *roles.compute[number].front();
      serves = serves || hosts * 2 > first.hosts.size();
      if (is_plane_of(*subnet, first)) fabric = number;
    }
    const bool is_plane = fabric < roles.compute.size();
    const bool is_compute = !named.empty() ? named.contains(subnet)
                                           : roles.compute.empty() || (!is_called_storage(*subnet) &&
                                                                       !is_for_management(*subnet, subnets) &&
                                                                       (is_plane || !serves));
    if (!is_compute) {
      roles.others.push_back(subnet);
      continue;
    }
    if (!is_plane) roles.compute.emplace_back();
    roles.compute[fabric].push_back(subnet);
    for (const std::string_view host : subnet->hosts) fabric_of.emplace(host, fabric);
  }
  return roles;
}

}  // namespace fabscope::query::slurm
