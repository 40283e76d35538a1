#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/cabling/wiring.h"
#include "query/lookup.h"
#include "query/network.h"
#include "query/results.h"
#include "query/routing/routing.h"
#include "query/triage/answers.h"

namespace fabscope::query {
namespace {

struct Endpoint {
  std::string name;
  std::string host;
  std::vector<std::size_t> vertices;  // a host's are its adapters
  bool inside = false;                // it reaches the network only through its host's other devices
  bool is_host = false;
  std::optional<std::size_t> cable;  // the edge, if one port of an adapter was named

  bool has(std::size_t vertex) const { return contains(vertices, vertex); }
  bool is_served_by(std::size_t vertex, const KnownDevice& device) const {
    return has(vertex) || (inside && device.host == host);
  }
};

// By its LID, or by either end of its cable.
std::optional<Endpoint> adapter_port(const View& view, const Network& network, const std::string& name) {
  if (!devices_called(view, name).empty() && ports_with_lid(view, name).empty()) return std::nullopt;
  const auto link = std::ranges::find(network.links, find_link(view, name));
  if (link == network.links.end()) return std::nullopt;
  const std::size_t edge = link - network.links.begin();
  const auto ends = network.attachment(edge);
  if (!ends) return std::nullopt;
  const KnownDevice& adapter = *network.devices[ends->second];
  if (adapter.id.empty()) throw Error(fmt::format("the far end of {} is not known", in_quotes(name)));
  const PortRef& port = *(*link)->end(network.edges[edge].first == ends->second ? 0 : 1);
  return Endpoint{
      .name = adapter.title(port.port), .host = adapter.host, .vertices = {ends->second}, .cable = edge};
}

Endpoint endpoint_of(const View& view, const Network& network, const std::string& name) {
  const auto in_host = devices_of_host(view, name);
  if (in_host.empty()) {
    if (auto port = adapter_port(view, network, name)) return std::move(*port);
    const KnownDevice& device = the_device(view, name);
    return {device.display_name(),
            device.host,
            {network.vertex.at(device.id)},
            device.kind != Kind::adapter && !device.host.empty()};
  }
  Endpoint endpoint{.name = in_host.front()->host, .host = in_host.front()->host, .is_host = true};
  for (const KnownDevice* device : in_host) {
    if (device->kind == Kind::adapter) endpoint.vertices.push_back(network.vertex.at(device->id));
  }
  return endpoint;
}

// Hosts of one NVLink domain talk from GPU to GPU.
void add_gpus_of_shared_domain(const Network& network, Endpoint& a, Endpoint& b) {
  if (a.host == b.host) return;
  const auto gpus_of = [&](const Endpoint& end) {
    std::multimap<Interned, std::size_t> gpus;
    for (std::size_t vertex = 0; vertex < network.devices.size(); ++vertex) {
      const KnownDevice& device = *network.devices[vertex];
      if (!device.placement.domain.empty() && (end.is_host ? device.host == end.host : end.has(vertex)))
        gpus.emplace(device.placement.domain, vertex);
    }
    return gpus;
  };
  const std::array gpus{gpus_of(a), gpus_of(b)};
  for (const End end : kEnds) {
    Endpoint& own = end == 0 ? a : b;
    for (const auto& [domain, vertex] : gpus[end]) {
      if (own.is_host && gpus[1 - end].contains(domain)) own.vertices.push_back(vertex);
    }
  }
}

// The shortest paths between two endpoints, over some of a network's links.
struct Paths {
  ShortestPaths paths;
  std::vector<double> share;  // of the paths, for each edge
  double count = 0;
};

class PathFinder {
 public:
  PathFinder(const View& view, const Network& network, const Endpoint& a, const Endpoint& b)
      : network_(network), a_(a), b_(b), side_cables_(side_cables(view)) {
    for (std::size_t vertex = 0; vertex < network.devices.size(); ++vertex) {
      const KnownDevice& device = *network.devices[vertex];
      const bool is_in_a_rack = device.kind == Kind::gpu_switch && device.host.empty();
      passable_.push_back(is_relay(device) || device.id.empty() || is_in_a_rack ||
                          a.is_served_by(vertex, device) || b.is_served_by(vertex, device));
    }
    // Jobs do not fall back on those. They are the way only to what has no other, such as a file server.
    if (!side_cables_.empty() &&
        over(network.edges_where([&](std::size_t edge) { return is_open(edge); })).count == 0)
      side_cables_.clear();
    choose_subnets();
  }

  // GPUs that have links of their own to each other use those, and hosts use their main fabric.
  Paths find(bool working_only) const {
    const std::array<std::function<bool(std::size_t)>, 3> choices{
        [&](std::size_t edge) { return joins_gpus(network_.links[edge]->wire.fabric); },
        [&](std::size_t edge) { return !is_side_fabric_[edge]; }, [](std::size_t) { return true; }};
    for (const auto& chosen : choices) {
      Paths ways = over(network_.edges_where([&](std::size_t edge) {
        return is_open(edge) && chosen(edge) && (!working_only || carries_traffic(*network_.links[edge]));
      }));
      if (ways.count > 0) return ways;
    }
    return {};
  }

 private:
  bool is_open(std::size_t edge) const {
    const auto [one, other] = network_.edges[edge];
    for (const Endpoint* end : {&a_, &b_}) {
      if (end->cable && end->cable != edge && (end->has(one) || end->has(other))) return false;
    }
    return passable_[one] && passable_[other] && !side_cables_.contains(network_.links[edge]);
  }

  // A storage or management switch that both share is a short cut that their jobs do not take. The main
  // fabric is the one to which both have the most bandwidth.
  void choose_subnets() {
    const std::vector<std::size_t> subnet = network_.subnets();
    std::map<std::size_t, std::array<double, 2>> gbps;
    for (std::size_t edge = 0; edge < network_.edges.size(); ++edge) {
      const auto ends = network_.attachment(edge);
      if (!ends || !is_open(edge)) continue;
      for (const End end : kEnds) {
        if ((end == 0 ? a_ : b_).is_served_by(ends->second, *network_.devices[ends->second]))
          gbps[subnet[ends->first]][end] += network_.links[edge]->expected_gbps.value_or(1);
      }
    }
    const auto shared = [](const std::array<double, 2>& both) { return std::min(both[0], both[1]); };
    double most = 0;
    for (const auto& entry : gbps) most = std::max(most, shared(entry.second));
    for (std::size_t edge = 0; edge < network_.edges.size(); ++edge) {
      const auto ends = network_.attachment(edge);
      is_side_fabric_.push_back(ends && shared(gbps[subnet[ends->first]]) < most);
    }
  }

  Paths over(const std::vector<Edge>& edges) const {
    Paths ways{Graph(network_.devices.size(), edges).paths_from(a_.vertices), std::vector(edges.size(), 0.0)};
    std::size_t nearest = kUnreached;
    for (const std::size_t vertex : b_.vertices) nearest = std::min(nearest, ways.paths.distance[vertex]);
    std::vector<double> load(network_.devices.size());
    for (const std::size_t vertex : b_.vertices) {
      if (ways.paths.distance[vertex] == nearest) ways.count += load[vertex] = ways.paths.count[vertex];
    }
    ways.paths.spread(std::move(load), ways.share);
    std::erase_if(ways.paths.steps,
                  [&](const ShortestPaths::Step& step) { return ways.share[step.edge] == 0; });
    return ways;
  }

  const Network& network_;
  const Endpoint& a_;
  const Endpoint& b_;
  std::unordered_set<const Link*> side_cables_;
  std::vector<bool> passable_;  // another host forwards nothing
  std::vector<bool> is_side_fabric_;
};

using Step = ShortestPaths::Step;

// One of the paths that take this step.
std::vector<Step> path_through(const std::vector<Step>& steps, Step middle) {
  std::vector<Step> hops{middle};
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (step->far == hops.front().near) hops.insert(hops.begin(), *step);
  }
  for (const Step& step : steps) {
    if (step.near == hops.back().far) hops.push_back(step);
  }
  return hops;
}

// Where a path enters or leaves the InfiniBand switches: on an adapter's cable, or at an end that is a
// switch.
struct Gate {
  Terminal terminal;
  const Step* cable = nullptr;
};

std::vector<Gate> gates_of(const Routing& routing, const std::vector<Step>& steps, const Endpoint& end) {
  std::vector<Gate> gates;
  for (const std::size_t vertex : end.vertices) {
    if (const auto terminal = routing.terminal_in(vertex)) gates.push_back({*terminal});
  }
  for (const Step& step : steps) {
    const auto terminal = routing.terminal_on(step.edge);
    if (!terminal) continue;
    const std::size_t adapter = routing.network.attachment(step.edge)->second;
    if (end.is_served_by(adapter, *routing.network.devices[adapter]) && (end.has(adapter) || end.inside))
      gates.push_back({*terminal, &step});
  }
  return gates;
}

// Of the pairs that a shortest path joins: one with a bad cable, then one of like names as on a rail, then
// the first by name.
std::optional<std::pair<Gate, Gate>> choose_gates(const Routing& routing, const std::vector<Step>& steps,
                                                  const Endpoint& a, const Endpoint& b) {
  const auto name = [&](const Gate& gate) {
    return gate.cable ? cabling::adapter_name(routing.adapter_of(gate.terminal)) : "";
  };
  const auto is_sound = [&](const Gate& gate) {
    return !gate.cable || !is_bad(routing.network.links[gate.cable->edge]->status);
  };
  const std::vector<Gate> exits = gates_of(routing, steps, b);
  std::vector<std::pair<Gate, Gate>> pairs;
  for (const Gate& from : gates_of(routing, steps, a)) {
    if (from.cable && from.cable->far != routing.vertex_of(from.terminal.at)) continue;
    std::set<std::size_t> reached{routing.vertex_of(from.terminal.at)};
    for (const Step& step : steps) {
      if (reached.contains(step.near)) reached.insert(step.far);
    }
    for (const Gate& to : exits) {
      if (to.cable && to.cable->near != routing.vertex_of(to.terminal.at)) continue;
      if (reached.contains(routing.vertex_of(to.terminal.at)) &&
          routing.router.subnet(from.terminal.at) == routing.router.subnet(to.terminal.at))
        pairs.emplace_back(from, to);
    }
  }
  sort_by(pairs, [&](const std::pair<Gate, Gate>& pair) {
    const auto& [from, to] = pair;
    return std::tuple(is_sound(from) && is_sound(to), name(from) != name(to), name(from).size(), name(from),
                      name(to));
  });
  return pairs.empty() ? std::nullopt : std::optional(pairs.front());
}

struct RoutedPath {
  std::vector<Step> hops;
  Fate fate = Fate::unread;
  std::string text;  // which route it is, and where it breaks
};

RoutedPath route_between(Routing& routing, const std::vector<Step>& steps, const Gate& from, const Gate& to) {
  std::span<const Turn> turns;
  routing.router.on_demand([&] { turns = routing.router.follow(to.terminal, {{from.terminal.at, 1}}); });
  RoutedPath route{.fate = turns.front().fate};
  // A GPU has hops inside its host too.
  const auto around = [&](const Step& cable, bool before) {
    const std::vector<Step> all = path_through(steps, cable);
    const auto place = std::ranges::find(all, cable.edge, &Step::edge);
    route.hops.insert(route.hops.end(), before ? all.begin() : place, before ? place + 1 : all.end());
  };
  if (from.cable) around(*from.cable, /*before=*/true);
  for (auto turn = turns.rbegin(); turn != turns.rend(); ++turn) {
    const Exit& exit = routing.router.exit(*turn);
    if (exit.far != kUnreached)
      route.hops.push_back({exit.edge, routing.vertex_of(turn->at), routing.vertex_of(exit.far)});
  }
  if (to.cable && route.fate == Fate::delivered) around(*to.cable, /*before=*/false);

  const auto name = [&](const Gate& gate) {
    return (gate.cable ? routing.adapter_of(gate.terminal) : routing.switch_at(gate.terminal.at)).title();
  };
  route.text = fmt::format("The route is from {} to {} (LID {})", name(from), name(to), to.terminal.lid);
  const std::string last = routing.switch_at(turns.front().at).title();
  if (route.fate == Fate::loops) route.text += ", and loops back at " + last;
  if (route.fate == Fate::dropped)
    route.text += turns.front().port == kNoRoute
                      ? fmt::format(", for which {} has no entry", last)
                      : fmt::format(", and ends at port {} of {}", turns.front().port, last);
  if (route.fate != Fate::delivered && routing.is_settling) route.text += fmt::format(". {}", kSettling);
  return route;
}

}  // namespace

api::Path path(const Parameters& asked) {
  const View& view = asked.view();
  const Network network(view);
  Endpoint a = endpoint_of(view, network, asked.required("a"));
  Endpoint b = endpoint_of(view, network, asked.required("b"));
  add_gpus_of_shared_domain(network, a, b);
  if (std::ranges::any_of(a.vertices, [&](std::size_t vertex) { return b.has(vertex); }))
    throw Error(fmt::format("{} and {} are on one device, or one is in the other", in_quotes(a.name),
                            in_quotes(b.name)));

  // With no working path, the broken ones say why.
  const PathFinder finder(view, network, a, b);
  Paths ways = finder.find(/*working_only=*/true);
  const bool connected = ways.count > 0;
  if (!connected) ways = finder.find(/*working_only=*/false);
  const std::vector<Step>& steps = ways.paths.steps;

  const auto hop_of = [&](const Step& step) {
    const Link& link = *network.links[step.edge];
    const End near = network.edges[step.edge].first == step.near ? 0 : 1;
    return api::Hop{to_api(view, link), to_api(view, link, near), to_api(view, link, 1 - near)};
  };
  const auto strength = [&](const Step& step) {
    const Link& link = *network.links[step.edge];
    const double unread = connected ? std::numeric_limits<double>::infinity() : 0;
    return std::pair(capacity(link).value_or(unread), -gravity(link.status));
  };
  const auto weakest = std::ranges::min_element(steps, {}, strength);
  const bool is_in_domain = !steps.empty() && network.enters_domain(steps.front().edge);
  const std::string_view by_wiring =
      wiring_basis(network, [&](std::size_t edge) { return !steps.empty() && ways.share[edge] > 0; });
  const std::unique_ptr<Routing> routing =
      connected && !is_in_domain && by_wiring == kByWiring ? Routing::of(asked, network) : nullptr;
  const auto gates = routing ? choose_gates(*routing, steps, a, b) : std::nullopt;
  const RoutedPath route = gates ? route_between(*routing, steps, gates->first, gates->second) : RoutedPath{};
  constexpr double kMostCounted = 9e15;
  api::Path result{.a = a.name,
                   .b = b.name,
                   .time = view.time,
                   .equal_paths = static_cast<api::Count>(connected ? std::min(ways.count, kMostCounted) : 0),
                   .basis = std::string(is_in_domain ? kThroughDomain : by_wiring)};
  if (weakest != steps.end()) {
    result.weakest = hop_of(*weakest);
    result.hops = mapped(path_through(steps, *weakest), hop_of);
  }

  bool seen_broken = steps.empty();
  for (const Step& step : steps) {
    const Link& link = *network.links[step.edge];
    if (is_amiss(link)) result.troubled.push_back(hop_of(step));
    seen_broken |= capacity(link) == 0.0;
  }
  if (connected || seen_broken) result.connected = connected;
  if (route.fate != Fate::unread) {
    result.routed = true;
    result.connected = route.fate == Fate::delivered;
    result.basis = fmt::format("{} {}.", routing->basis(), route.text);
    result.hops = mapped(route.hops, hop_of);
    // Only adaptive routing takes other links between the switches. The hosts' other cables still matter.
    std::vector<Step> in_use = route.hops;
    for (const Step& step : steps) {
      if ((routing->router.is_adaptive() || !network.joins_relays(step.edge)) &&
          !contains(route.hops, step.edge, &Step::edge))
        in_use.push_back(step);
    }
    result.troubled.clear();
    for (const Step& step : in_use) {
      if (is_amiss(*network.links[step.edge])) result.troubled.push_back(hop_of(step));
    }
    result.weakest.reset();
    if (!route.hops.empty()) result.weakest = hop_of(std::ranges::min(route.hops, {}, strength));
  } else if (routing && !routing->is_known()) {
    result.basis = routing->basis();
  }
  if (!connected) return result;

  // No working path leads over these, and a job would miss them.
  const Paths wired = finder.find(/*working_only=*/false);
  for (const Step& step : wired.paths.steps) {
    const Link& link = *network.links[step.edge];
    if ((network.attachment(step.edge) || network.enters_domain(step.edge)) && is_amiss(link) &&
        !carries_traffic(link))
      result.troubled.push_back(hop_of(step));
  }
  return result;
}

}  // namespace fabscope::query
