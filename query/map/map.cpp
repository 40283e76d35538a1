#include <algorithm>
#include <cmath>

#include "api/map.h"
#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/place.h"
#include "query/fabric/incidents.h"
#include "query/jobs/jobs.h"
#include "query/lookup.h"
#include "query/map/layout.h"
#include "query/network.h"
#include "query/parameters.h"
#include "query/results.h"
#include "query/traffic/loads.h"
#include "query/triage/answers.h"

namespace fabscope::query {
namespace {

constexpr std::size_t kMostAmiss = 1000;

api::NodePair nodes_of(const Layout& layout, const Link& link) {
  const auto a = layout.node_of(link.end(0));
  const auto b = layout.node_of(link.end(1));
  return a || b ? api::NodePair({a ? *a : *b, b ? *b : *a}) : std::nullopt;
}

void add_amiss(api::FabricMap& result, const View& view, const Layout& layout) {
  std::vector<const Link*> amiss = all_where(view.links, is_amiss);
  sort_by(amiss, [](const Link* link) { return -gravity(link->status); });
  result.amiss_count = amiss.size();
  for (const Link* link : api::first_of(amiss, kMostAmiss))
    result.amiss.push_back({to_api(view, *link), nodes_of(layout, *link)});
}

// The higher share of capacity of each link's two directions.
std::unordered_map<const Link*, double> shares_of(const Parameters& asked) {
  std::unordered_map<const Link*, double> shares;
  const Loads loads(asked, traffic_period(asked, std::chrono::minutes{5}));
  for (const Load& load : loads.read) {
    const auto share =
        std::max(load.ways[0].bytes.share(Counter::tx_bytes), load.ways[1].bytes.share(Counter::tx_bytes));
    if (share && !load.link->id.empty()) shares[load.link] = *share;
  }
  return shares;
}

std::vector<api::Spoke> spokes_of(const Layout& layout,
                                  const std::unordered_map<const Link*, double>& shares) {
  std::vector<api::Spoke> spokes;
  for (const Spoke& spoke : layout.spokes) {
    std::optional<double> most;
    api::Count unread = 0;
    for (const Link* link : spoke.links) {
      if (link->status == Status::unknown) ++unread;
      if (const double* share = value_at(shares, link)) most = std::max(most.value_or(0), *share);
    }
    spokes.push_back({spoke.node, spoke.hub, spoke.links.size(), unread, api::rounded(most)});
  }
  return spokes;
}

// An adapter or a GPU stands for its host.
std::size_t node_called(const View& view, const Layout& layout, const std::string& name) {
  std::vector<const KnownDevice*> devices = devices_of_host(view, name);
  if (devices.empty()) devices.push_back(&the_device(view, name));
  sort_by(devices, [](const KnownDevice* device) { return is_relay(*device); });
  for (const KnownDevice* device : devices) {
    if (const std::size_t* node = value_at(layout.by_device, device->id.str())) return *node;
  }
  throw Error(in_quotes(name) + " is not on the map, which has hosts and the network's switches");
}

api::MapSelection selection_of(const View& view, const Layout& layout, std::size_t node) {
  api::MapSelection selection{.node = node};
  view.devices.for_each([&](const KnownDevice& device) {
    const std::size_t* own = value_at(layout.by_device, device.id.str());
    if (own && *own == node && selection.place.empty()) selection.place = Place::in(device.details).text();
  });
  view.links.for_each([&](const Link& link) {
    for (const End near : kEnds) {
      if (layout.node_of(link.end(near)) != node) continue;
      const auto far = layout.node_of(link.end(1 - near));
      const bool is_cable = !is_inside_host(link.wire.fabric);
      // Links inside a host are left out, and a cable from a node to itself is listed once.
      if ((!far || far == node) && (!is_cable || (far && near == 1))) continue;
      selection.cables.push_back(
          {{to_api(view, link), to_api(view, link, near), to_api(view, link, 1 - near)}, far});
    }
  });
  std::ranges::stable_sort(selection.cables, natural_less, [](const api::MapCable& cable) {
    return cable.from ? std::string_view(cable.from->port) : std::string_view();
  });
  sort_by(selection.cables,
          [&](const api::MapCable& cable) { return cable.neighbour.value_or(layout.nodes.size()); });
  return selection;
}

// Each once, though it may be lit for several reasons.
std::vector<const Link*> lit_links(const Parameters& asked, const Layout& layout, const api::FabricMap& map) {
  std::vector<const Link*> lit;
  const auto add = [&](const std::string& id) {
    if (const Link* link = asked.view().links.find(id)) lit.push_back(link);
  };
  if (!asked.text("incident").empty()) {
    for (const std::string& id : the_incident(asked, asked.text("incident")).links) add(id);
  }
  if (map.path) {
    for (const api::Hop& hop : map.path->hops) add(hop.id);
  }
  if (map.selected) {
    for (const api::MapCable& cable : map.selected->cables) add(cable.id);
  }
  if (!asked.text("job").empty()) {
    const std::set<std::string> hosts = host_keys(the_job(asked, asked.text("job")).members.hosts);
    for (const Spoke& spoke : layout.spokes) {
      const MapNode& node = layout.nodes[spoke.node];
      if (node.kind == api::NodeKind::host && hosts.contains(host_key(node.id))) append(lit, spoke.links);
    }
  }
  std::set<const Link*> seen;
  std::erase_if(lit, [&](const Link* link) { return !seen.insert(link).second; });
  return lit;
}

api::FabricMap map(const Parameters& asked) {
  const bool by_load = asked.choice("by", {"health", "load"}) == "load";
  const Layout layout(asked.view());
  // Three decimals cannot tell 2,000 hosts apart.
  const auto fine = [](double x) { return std::round(x * 1e5) / 1e5; };
  api::FabricMap result;
  for (const MapNode& node : layout.nodes)
    result.nodes.push_back(
        {{fine(node.x), static_cast<double>(node.tier)}, node.id, node.name, node.kind, node.short_name});
  for (const api::Position& hub : layout.hubs) result.hubs.push_back({fine(hub.x), hub.y});
  if (const std::string name = asked.text("select"); !name.empty())
    result.selected = selection_of(asked.view(), layout, node_called(asked.view(), layout, name));
  if (!asked.text("a").empty() || !asked.text("b").empty()) result.path = path(asked);
  for (const Link* link : lit_links(asked, layout, result))
    result.lit.push_back({link->id, link->status, nodes_of(layout, *link)});
  result.spokes = spokes_of(layout, by_load ? shares_of(asked) : std::unordered_map<const Link*, double>{});
  add_amiss(result, asked.view(), layout);
  return result;
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::map>() {
  return {
      {.path = "map",
       .summary = "Hosts and switches placed in tiers, their cables in bundles, and the links with faults",
       .parameters = {"at", "by", "select", "incident", "job", "a", "b"},
       .handler = handler<map>(),
       .descriptions = {
           {"by", "health, or load to add each bundle's highest share of capacity"},
           {"select", "List the cables of this host or switch with their far ends, and as lit"},
           {"incident", "List the links of this incident as lit"},
           {"job", "List the cables of this job's hosts as lit"},
           {"a", "With b, add the path between these hosts or devices, and list its hops as lit"},
           {"b", "The path's other end"}}}};
}

}  // namespace fabscope::query
