#include "query/network.h"

#include <algorithm>
#include <cmath>

#include "base/ranges.h"
#include "graph/reach.h"
#include "health/placement.h"
#include "health/staleness.h"
#include "query/lookup.h"

namespace fabscope::query {
namespace {

const KnownDevice kAnonymous{};

struct Total {
  std::size_t links = 0;
  double gbps = 0;
  bool is_whole = true;  // until a rate is unread

  void add(std::optional<double> more) {
    ++links;
    gbps += more.value_or(0);
    is_whole &= more.has_value();
  }
  api::Capacity result() const { return {links, is_whole ? api::Number(std::round(gbps)) : std::nullopt}; }
};

}  // namespace

bool has_source_of_counters(const View& view, const Link& link) {
  return std::ranges::any_of(link.sources, [&](const std::string& id) {
    const Source* source = view.sources.find(id);
    return source && source->coverage.ports_with_counters > 0;
  });
}

bool is_swept(const View& view, const Link& link) {
  return std::ranges::any_of(link.sources, [&](const std::string& id) {
    const Source* source = view.sources.find(id);
    return source && source->is_sweep();
  });
}

std::unordered_set<const KnownDevice*> unread_switches(const View& view) {
  std::unordered_set<const KnownDevice*> unread;
  view.links.for_each([&](const Link& link) {
    if (link.wire.fabric != Fabric::ethernet) return;
    for (const End end : kEnds) {
      if (const KnownDevice* device = view.device_at(link, end); device && is_relay(*device))
        unread.insert(device);
    }
  });
  view.sources.for_each([&](const Source& source) {
    if (!source.latest) unread.clear();
    if (unread.empty()) return;
    for (const Device& device : source.latest->devices) {
      if (device.kind == Kind::network_switch && source.count_ports(device) > 0)
        unread.erase(view.devices.find(device.id));
    }
  });
  return unread;
}

std::unordered_set<const Link*> side_cables(const View& view) {
  if (all_where(view.links, [](const Link& link) { return link.wire.fabric == Fabric::ethernet; }).empty())
    return {};
  std::vector<std::pair<std::string_view, const Link*>> cables;
  Lifelines lifelines;
  view.links.for_each([&](const Link& link) {
    for (const End end : kEnds) {
      const KnownDevice* device = is_inside_host(link.wire.fabric) ? nullptr : view.device_at(link, end);
      if (!device || is_relay(*device) || device->host.empty()) continue;
      cables.emplace_back(device->host, &link);
      lifelines.add(device->host, link.wire.fabric, /*reaches=*/true, link.expected_gbps);
    }
  });
  std::unordered_set<const Link*> side;
  for (const auto& [host, link] : cables) {
    if (!lifelines.carries_jobs(host, link->wire.fabric, link->expected_gbps)) side.insert(link);
  }
  return side;
}

std::optional<double> capacity(const Link& link) {
  if (link.state != PortState::up && link.state != PortState::unknown) return 0;
  const bool may_idle = link.wire.fabric == Fabric::pcie && link.status == Status::healthy;
  return may_idle ? std::max(link.rate.gbps(), link.expected_gbps) : link.rate.gbps();
}

Outages::Outages(const View& view) {
  view.incidents.for_each([&](const Incident& incident) {
    if (incident.state == IncidentState::open && is_proven_outage(incident))
      links_.insert(incident.still_bad.begin(), incident.still_bad.end());
  });
}

Network::Network(const View& view)
    : Network(view.devices, all_where(view.links, [](const Link&) { return true; })) {}

Network::Network(const SharedMap<KnownDevice>& known, std::vector<const Link*> all) : links(std::move(all)) {
  vertex.reserve(known.size());
  known.for_each([&](const KnownDevice& device) {
    vertex.emplace(device.id, devices.size());
    devices.push_back(&device);
  });
  const auto add_anonymous = [&] {
    devices.push_back(&kAnonymous);
    return devices.size() - 1;
  };
  const auto vertex_of = [&](const PortRef* end) {
    const auto found = end ? vertex.find(end->device) : vertex.end();
    return found != vertex.end() ? found->second : add_anonymous();
  };
  std::unordered_map<std::string_view, std::size_t> boards;  // by domain or host
  const auto board_of = [&](std::string_view name) {
    const auto [board, added] = boards.try_emplace(name);
    return added ? board->second = add_anonymous() : board->second;
  };
  edges.reserve(links.size());
  for (const Link* link : links) {
    const std::size_t a = vertex_of(link->end(0));
    const bool meets_board =
        !link->wire.b && link->wire.fabric == Fabric::nvlink && !link->wire.a.port.starts_with(kC2cPort);
    Edge& edge = edges.emplace_back(a, meets_board ? board_of(devices[a]->host) : vertex_of(link->end(1)));
    const KnownDevice* gpu = enters_domain(edges.size() - 1);
    std::size_t& far = gpu == devices[a] ? edge.second : edge.first;
    // A switch that seems to be in the GPU's own host is still the domain's.
    if (gpu && (devices[far]->id.empty() || devices[far]->host == gpu->host))
      far = board_of(gpu->placement.domain);
  }
}

const KnownDevice* Network::enters_domain(std::size_t edge) const {
  const auto end = end_in_rack(*links[edge], {&device(edge, 0), &device(edge, 1)});
  return end && !device(edge, *end).placement.domain.empty() ? &device(edge, *end) : nullptr;
}

std::optional<Edge> Network::attachment(std::size_t edge) const {
  const auto [a, b] = edges[edge];
  if (is_inside_host(links[edge]->wire.fabric) || is_relay(*devices[a]) == is_relay(*devices[b]))
    return std::nullopt;
  const Edge ends = is_relay(*devices[a]) ? Edge(a, b) : Edge(b, a);
  return is_inside_switch(*devices[ends.second]) ? std::nullopt : std::optional(ends);
}

std::vector<Edge> Network::edges_where(const std::function<bool(std::size_t)>& wanted) const {
  std::vector<Edge> kept = edges;
  for (std::size_t edge = 0; edge < kept.size(); ++edge) {
    if (!wanted(edge)) kept[edge].second = kept[edge].first;
  }
  return kept;
}

std::vector<std::size_t> Network::subnets() const {
  return components(devices.size(), edges_where([&](std::size_t edge) { return joins_relays(edge); }));
}

const char* wiring_basis(const Network& network, const std::function<bool(std::size_t)>& concerned) {
  bool has_cables = false;
  for (std::size_t edge = 0; edge < network.links.size(); ++edge) {
    if (is_inside_host(network.links[edge]->wire.fabric) || !concerned(edge)) continue;
    if (has_tables(*network.links[edge])) return kByWiring;
    has_cables = true;
  }
  return has_cables ? kByEqualCost : kByWiring;
}

std::vector<std::size_t> islands_of(const Network& network, const std::vector<bool>& working) {
  // The other vertices are joined to nothing.
  std::vector<Relay> relays =
      mapped(network.devices, [](const KnownDevice* device) { return Relay{device->id}; });
  std::vector<Trunk> trunks;
  for (std::size_t edge = 0; edge < working.size(); ++edge) {
    if (network.joins_relays(edge)) trunks.push_back({network.edges[edge], working[edge]});
    if (const auto ends = network.attachment(edge); ends && working[edge])
      ++relays[ends->first].working_cables;
  }
  return fabscope::islands_of(relays, trunks);
}

std::vector<bool> cables_that_reach(const Network& network, const std::vector<bool>& working) {
  const std::vector<std::size_t> islands = islands_of(network, working);
  std::vector<bool> reach(working.size());
  for (std::size_t edge = 0; edge < working.size(); ++edge) {
    const Link& link = *network.links[edge];
    if (const auto ends = network.attachment(edge)) {
      reach[edge] = working[edge] && islands[ends->first] == kMainPart;
    } else if (!is_relay(network.device(edge, 0)) && !is_relay(network.device(edge, 1))) {
      reach[edge] =
          working[edge] && !is_inside_host(link.wire.fabric);  // back to back, or to an unknown switch
    }
  }
  return reach;
}

std::unordered_set<const Link*> stranded_cables(const View& view) {
  const Network network(view);
  const Outages outages(view);
  const auto may_work = [&](const Link* link) {
    return carries_traffic(*link) || outages.leave_unread(*link);
  };
  const std::vector<bool> reach = cables_that_reach(network, mapped(network.links, may_work));
  std::unordered_set<const Link*> stranded;
  for (std::size_t edge = 0; edge < reach.size(); ++edge) {
    if (!reach[edge] && network.attachment(edge) && network.links[edge]->state == PortState::up)
      stranded.insert(network.links[edge]);
  }
  return stranded;
}

std::vector<Uplinks> uplinks_of(const Network& network) {
  std::vector<Uplinks> uplinks(network.devices.size());
  std::vector<std::size_t> hosts(network.devices.size());
  for (std::size_t edge = 0; edge < network.edges.size(); ++edge) {
    const auto ends = network.attachment(edge);
    if (!ends) continue;
    ++hosts[ends->first];
    uplinks[ends->first].host_gbps += capacity(*network.links[edge]).value_or(0);
  }
  // A management host or two on a spine do not make it a leaf.
  constexpr std::size_t kFewer = 4;
  std::vector<std::size_t> most_nearby(hosts.size());
  for (const auto& [a, b] : network.edges) {
    most_nearby[a] = std::max(most_nearby[a], hosts[b]);
    most_nearby[b] = std::max(most_nearby[b], hosts[a]);
  }
  std::vector<std::size_t> leaves;
  for (std::size_t vertex = 0; vertex < hosts.size(); ++vertex) {
    if (hosts[vertex] * kFewer > most_nearby[vertex]) leaves.push_back(vertex);
  }
  const auto trunks = network.edges_where([&](std::size_t edge) { return network.joins_relays(edge); });
  const std::vector<std::size_t> tier = Graph(hosts.size(), trunks).paths_from(leaves).distance;
  for (std::size_t edge = 0; edge < trunks.size(); ++edge) {
    const auto [a, b] = trunks[edge];
    if (a != b && tier[a] <= tier[b]) uplinks[a].edges.push_back(edge);
    if (a != b && tier[b] <= tier[a]) uplinks[b].edges.push_back(edge);
  }
  return uplinks;
}

api::UplinksLeft count_uplinks(const Network& network, const Outages& outages, std::size_t vertex,
                               const Uplinks& uplinks, const std::vector<bool>& pulled) {
  Total cabled;
  Total working;
  Total left;
  std::size_t unread = 0;
  for (const std::size_t edge : uplinks.edges) {
    const Link& link = *network.links[edge];
    cabled.add(link.expected_gbps);
    if (outages.leave_unread(link)) {
      ++unread;
      working.is_whole = false;
      if (!pulled.empty() && !pulled[edge]) left.is_whole = false;
    }
    if (!carries_traffic(link)) continue;
    working.add(capacity(link));
    if (!pulled.empty() && !pulled[edge]) left.add(capacity(link));
  }
  const KnownDevice& device = *network.devices[vertex];
  const api::Number host_gbps =
      uplinks.host_gbps > 0 ? api::Number(std::round(uplinks.host_gbps)) : std::nullopt;
  return {{device.id, device.display_name(), host_gbps, cabled.result(), working.result(), unread},
          left.result()};
}

}  // namespace fabscope::query
