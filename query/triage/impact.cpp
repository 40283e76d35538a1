#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/reach.h"
#include "query/domains.h"
#include "query/lookup.h"
#include "query/network.h"
#include "query/results.h"
#include "query/routing/routing.h"
#include "query/triage/answers.h"

namespace fabscope::query {
namespace {

using EdgeMask = std::vector<bool>;

struct Loss {
  std::set<std::string> cut_off;  // they lose their last path
  std::set<std::string> reduced;  // they lose a cable or a link inside, and keep a path
  std::set<std::string> devices;  // ids of the adapters that lose a path

  bool operator==(const Loss&) const = default;
  auto weight() const { return std::pair(cut_off.size(), reduced.size()); }
};

EdgeMask without(const EdgeMask& working, const EdgeMask& pulled) {
  EdgeMask left(pulled.size());
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) left[edge] = working[edge] && !pulled[edge];
  return left;
}

Loss loss_without(const Network& network, const EdgeMask& pulled, const EdgeMask& working,
                  const KnownDevice* turned_off) {
  const EdgeMask before = cables_that_reach(network, working);
  const EdgeMask after = cables_that_reach(network, without(working, pulled));

  Loss loss;
  Lifelines had;
  Lifelines has;
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
    const Fabric fabric = network.links[edge]->wire.fabric;
    for (const End end : kEnds) {
      const KnownDevice& device = network.device(edge, end);
      if (is_relay(device) || device.id.empty()) continue;
      // Adapters with no host may share a factory description.
      const std::string& owner = device.host.empty() ? device.id : device.host;
      if (is_inside_host(fabric)) {
        if (pulled[edge] && working[edge]) loss.reduced.insert(owner);
        continue;
      }
      had.add(owner, fabric, before[edge], network.links[edge]->expected_gbps);
      has.add(owner, fabric, after[edge], network.links[edge]->expected_gbps);
      if (!before[edge] || after[edge]) continue;
      loss.reduced.insert(owner);
      loss.devices.insert(device.id);
    }
  }
  // A GPU that keeps no way into its domain is of no use to a job that spans it.
  std::map<const KnownDevice*, bool> keeps_a_way;
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
    if (const KnownDevice* gpu = network.enters_domain(edge); gpu && working[edge])
      keeps_a_way[gpu] |= !pulled[edge];
  }
  for (const auto& [gpu, keeps] : keeps_a_way) {
    if (!keeps && gpu != turned_off && loss.reduced.erase(gpu->host) > 0) loss.cut_off.insert(gpu->host);
  }
  std::erase_if(loss.reduced, [&](const std::string& owner) {
    return has.is_cut_off(owner) && !had.is_cut_off(owner) && loss.cut_off.insert(owner).second;
  });
  return loss;
}

// What the main part of each subnet can reach over the `working` edges.
class MainPart {
 public:
  MainPart(const Network& network, const EdgeMask& working)
      : network_(network),
        cables_(cables_that_reach(network, working)),
        part_(components(network.devices.size(), network.edges_where([&](std::size_t edge) {
          return working[edge] && network.joins_relays(edge);
        }))) {}

  bool reaches(const PortRef& port) const {
    const std::size_t* vertex = value_at(network_.vertex, port.device.str());
    if (!vertex) return false;
    for (std::size_t edge = 0; edge < cables_.size(); ++edge) {
      if (!cables_[edge]) continue;
      const Wire& wire = network_.links[edge]->wire;
      const auto ends = network_.attachment(edge);
      if (wire.a == port || wire.b == port || (ends && part_[ends->first] == part_[*vertex])) return true;
    }
    return false;
  }

 private:
  const Network& network_;
  EdgeMask cables_;
  std::vector<std::size_t> part_;
};

struct ManagerLoss {
  api::Names names;
  bool is_last = false;  // of some subnet
};

// One that is silent or inactive would not take over.
ManagerLoss managers_lost(const View& view, const Network& network, const EdgeMask& pulled,
                          const EdgeMask& working) {
  const auto sweeps =
      all_where(view.sources, [](const Source& source) { return !source.coverage.subnets.empty(); });
  if (sweeps.empty()) return {};
  const MainPart before(network, working);
  const MainPart after(network, without(working, pulled));
  ManagerLoss loss;
  for (const Source* source : sweeps) {
    for (const Management& known : source->coverage.subnets) {
      bool loses = false;
      bool keeps = false;
      for (const Manager& manager : known.subnet.managers) {
        if (manager.state == ManagerState::silent || manager.state == ManagerState::inactive) continue;
        if (after.reaches(manager.port)) {
          keeps = true;
        } else if (before.reaches(manager.port)) {
          loses = true;
          loss.names.push_back(view.devices.find(manager.port.device)->title());
        }
      }
      loss.is_last |= loses && !keeps;
    }
  }
  sort_unique(loss.names);
  return loss;
}

// The subnets of the pulled edges that were read, and had no master.
std::vector<const Management*> without_master(const View& view, const Network& network,
                                              const EdgeMask& pulled) {
  std::vector<const Management*> found;
  for (const Source* source :
       all_where(view.sources, [](const Source& one) { return !one.coverage.subnets.empty(); })) {
    for (const Management& known : source->coverage.subnets) {
      if (!known.is_read || !known.masters().empty()) continue;
      const auto is_of_it = [&](std::size_t edge) {
        return has_tables(*network.links[edge]) && contains(network.links[edge]->sources, source->id);
      };
      const std::vector<std::size_t> part = components(network.devices.size(), network.edges_where(is_of_it));
      const std::size_t* from = value_at(network.vertex, known.subnet.seen_from.device.str());
      for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
        if (pulled[edge] && is_of_it(edge) && carries_traffic(*network.links[edge]) &&
            (!from || part[*from] == part[network.edges[edge].first]))
          found.push_back(&known);
      }
    }
  }
  return found;
}

// An Ethernet host need not announce itself, and a switch that is not read hides those behind it. This names
// what would lose its way with hosts unknown, or is empty.
std::string unknown_losses(const View& view, const Network& network, const EdgeMask& pulled,
                           const EdgeMask& working) {
  if (!contains(network.links, Fabric::ethernet, [](const Link* link) { return link->wire.fabric; }))
    return "";
  const EdgeMask left = without(working, pulled);
  const EdgeMask before = cables_that_reach(network, working);
  const EdgeMask after = cables_that_reach(network, left);
  const auto unread = unread_switches(view);
  std::size_t anonymous = 0;
  std::set<const KnownDevice*> hiding;
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
    if (has_tables(*network.links[edge])) continue;
    anonymous += network.attachment(edge) && !network.links[edge]->wire.b && before[edge] && !after[edge];
    for (const End end : kEnds) {
      if (network.joins_relays(edge) && unread.contains(&network.device(edge, end)))
        hiding.insert(&network.device(edge, end));
    }
  }
  api::Names losses;
  if (!hiding.empty()) {
    const std::vector<std::size_t> had = islands_of(network, working);
    const std::vector<std::size_t> has = islands_of(network, left);
    for (const KnownDevice* device : hiding) {
      const std::size_t vertex = network.vertex.at(device->id.str());
      if (had[vertex] == kMainPart && has[vertex] != kMainPart)
        losses.push_back(fmt::format("whatever is on {}, whose ports are not read", device->title()));
    }
    sort_unique(losses);
  }
  if (anonymous > 0) losses.push_back(counted(anonymous, "far end") + " that did not announce a name");
  return joined(losses, ", and ");
}

// Other subnets have no route on these edges, and their tables may be out of reach.
std::uint64_t routes_on(Routing& routing, const EdgeMask& edges) {
  Router& router = routing.router;
  std::set<std::size_t> subnets;
  for (std::size_t at = 0; at < router.switches().size(); ++at) {
    for (const Exit& exit : router.switches()[at].exits) {
      if (exit.edge != kUnreached && edges[exit.edge]) subnets.insert(router.subnet(at));
    }
  }
  std::vector<Terminal> terminals = routing.terminals;
  std::erase_if(terminals, [&](const Terminal& end) { return !subnets.contains(router.subnet(end.at)); });
  return count_routes(router, terminals, edges);
}

// The planes of an XDR cable are at one port number of several chips.
bool is_same_cable(const View& view, const Link& link, const Link& other) {
  if (&link == &other) return true;
  if (link.rate.width != 1 || other.rate.width != 1 || !link.wire.b || !other.wire.b) return false;
  const auto chassis = [&](const PortRef* end) {
    const KnownDevice* device = view.devices.find(end->device);
    return device && device->kind == Kind::network_switch ? chassis_of(device->name) : "";
  };
  for (const End a : kEnds) {
    for (const End b : kEnds) {
      if (link.end(a)->port == other.end(b)->port && !chassis(link.end(a)).empty() &&
          chassis(link.end(a)) == chassis(other.end(b)))
        return link.rate.lane_gbps == infiniband_lane_gbps("XDR") ||
               other.rate.lane_gbps == infiniband_lane_gbps("XDR");
    }
  }
  return false;
}

// A filtered dump leaves out the hosts that would suffer.
bool is_seen_only_in_part(const View& view, const Network& network, const EdgeMask& pulled) {
  const auto is_part = [&](const std::string& id) {
    const Source* source = view.sources.find(id);
    return source && source->host.empty() && !source->silent_after && !source->coverage.complete;
  };
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
    if (pulled[edge] && std::ranges::all_of(network.links[edge]->sources, is_part)) return true;
  }
  return false;
}

// For the switches that lose an uplink, those left with the least first.
std::vector<api::UplinksLeft> uplinks_left(const Network& network, const Outages& outages,
                                           const std::vector<Uplinks>& uplinks, const EdgeMask& pulled,
                                           const KnownDevice* turned_off) {
  std::multimap<double, api::UplinksLeft> order;
  for (std::size_t vertex = 0; vertex < uplinks.size(); ++vertex) {
    const std::vector<std::size_t>& edges = uplinks[vertex].edges;
    if (network.devices[vertex] == turned_off ||
        std::ranges::none_of(edges, [&](std::size_t edge) { return pulled[edge]; }))
      continue;
    api::UplinksLeft item = count_uplinks(network, outages, vertex, uplinks[vertex], pulled);
    const double share = static_cast<double>(item.left.links) / static_cast<double>(edges.size());
    order.emplace(share, std::move(item));
  }
  return mapped(order, [](const auto& entry) { return entry.second; });
}

// At the end that is nearer the core, which can still be reached to undo it.
std::optional<api::PortCommands> commands_for(const Network& network, const std::vector<Uplinks>& uplinks,
                                              std::size_t edge) {
  const Link& link = *network.links[edge];
  const bool first_is_lower =
      !is_relay(network.device(edge, 0)) || contains(uplinks[network.edges[edge].first].edges, edge);
  const End end = first_is_lower ? 1 : 0;
  const KnownDevice& device = network.device(edge, end);
  if (!has_tables(link) || device.kind != Kind::network_switch || !device.id.starts_with("ib:")) return {};
  // Only numbers go into a command.
  const auto guid = parse_hex(device.id.str().substr(3));
  const auto port = parse_number(link.end(end)->port);
  if (!guid || !port) return {};
  const std::string command = fmt::format("ibportstate -G 0x{:016x} {}", *guid, *port);
  return api::PortCommands{command + " disable", command + " enable"};
}

}  // namespace

api::Impact impact(const Parameters& asked) {
  const View& view = asked.view();
  const std::string thing = asked.required("thing");
  const bool names_a_device = !devices_called(view, thing).empty();
  const Domains domains = domains_in(view);
  // All of its switch trays.
  const KnownDevice whole_domain{
      .id = thing, .kind = Kind::gpu_switch, .name = "the NVLink domain " + thing, .seen = true};
  const bool is_domain = domains.contains(thing) && domains.at(thing).front()->placement.domain == thing;
  const bool is_device =
      ports_with_lid(view, thing).size() != 1 &&
      (names_a_device || (thing.find('/') == std::string::npos && !view.links.find(thing)));
  if (is_device && !names_a_device && !devices_of_host(view, thing).empty())
    throw Error(in_quotes(thing) + " is a host: name one of its ports or devices, which show lists");
  const KnownDevice* device = is_domain ? &whole_domain : is_device ? &the_device(view, thing) : nullptr;
  const Link* link = device ? nullptr : &the_link(view, thing);

  const Network network(view);
  const Outages outages(view);
  EdgeMask pulled(network.edges.size());
  EdgeMask surely(pulled.size());  // working, or about to be pulled and perhaps so
  EdgeMask perhaps(pulled.size());
  std::size_t working = 0;
  bool pulls_unread = false;
  bool pulls_routes = false;
  Interned domain;
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
    const Link& other = *network.links[edge];
    const KnownDevice* gpu = network.enters_domain(edge);
    pulled[edge] = link        ? is_same_cable(view, *link, other)
                   : is_domain ? gpu && gpu->placement.domain == thing
                               : other.wire.a.device == device->id ||
                                     (other.wire.b && other.wire.b->device == device->id);
    if (pulled[edge] && gpu) domain = gpu->placement.domain;
    perhaps[edge] = carries_traffic(other) || outages.leave_unread(other);
    surely[edge] = pulled[edge] ? perhaps[edge] : carries_traffic(other) && other.status != Status::flapping;
    working += pulled[edge] && carries_traffic(other);
    pulls_routes |= pulled[edge] && has_tables(other);
    pulls_unread |= pulled[edge] && outages.leave_unread(other);
  }

  // A doubtful link may be the one that saves a host, or the one that gives it something to lose.
  const Loss feared = loss_without(network, pulled, surely, device);
  const Loss hoped = perhaps != surely ? loss_without(network, pulled, perhaps, device) : feared;
  const Loss& shown = pulls_unread || hoped.weight() > feared.weight() ? hoped : feared;
  std::string unknown = unknown_losses(view, network, pulled, surely);
  if (!unknown.empty()) {
    const bool is_sure = unknown == unknown_losses(view, network, pulled, perhaps);
    unknown = fmt::format(" It {} off {}.", is_sure ? "cuts" : "may cut", unknown);
  }
  // One reading without a master may be of a failover.
  const auto masterless = without_master(view, network, pulled);
  const bool is_unmanaged = contains(masterless, true, &Management::is_fault);
  const bool certain = !pulls_unread && unknown.empty() && feared == hoped &&
                       (masterless.empty() || is_unmanaged) && !(link && link->status == Status::unknown) &&
                       !is_seen_only_in_part(view, network, pulled);
  const bool can_be_pulled = !link || is_cable(view, *link);
  const ManagerLoss managers = managers_lost(view, network, pulled, surely);
  const std::unique_ptr<Routing> routing =
      domain.empty() && pulls_routes ? Routing::of(asked, network) : nullptr;
  const std::uint64_t routes = routing ? routes_on(*routing, pulled) : 0;
  using api::Risk;
  const Risk risk = !shown.cut_off.empty()                      ? Risk::cut_off
                    : managers.is_last || is_unmanaged          ? Risk::unmanaged
                    : !shown.reduced.empty() && unknown.empty() ? Risk::reduced
                    : certain && can_be_pulled                  ? Risk::none
                                                                : Risk::unknown;

  bool blinds = false;
  view.sources.for_each([&](const Source& source) {
    for (const PortRef& port : source.coverage.seen_from) blinds |= shown.devices.contains(port.device);
  });
  const std::vector<Uplinks> uplinks = uplinks_of(network);
  const auto edge = static_cast<std::size_t>(std::find(pulled.begin(), pulled.end(), true) - pulled.begin());
  return {.time = view.time,
          .link = link ? std::optional(to_api(view, *link)) : std::nullopt,
          .device = device ? std::optional(to_api(*device)) : std::nullopt,
          .risk = risk,
          .safe = risk == Risk::none,
          .certain = certain,
          .is_cable = link && can_be_pulled,
          .working_links = working,
          .cut_off = api::list_of(shown.cut_off),
          .reduced = api::list_of(shown.reduced),
          .domain = domain.str(),
          .in_domain = {domain.empty() ? std::nullopt : std::optional(hosts_of(domains.at(domain)))},
          .blinds_monitor = blinds,
          .managers_lost = managers.names,
          .loses_last_manager = managers.is_last,
          .has_no_master = !masterless.empty(),
          .routes = routing && routing->is_known() ? std::optional(routes) : std::nullopt,
          .uplinks = uplinks_left(network, outages, uplinks, pulled, device),
          .commands = link ? commands_for(network, uplinks, edge) : std::nullopt,
          .basis = routing ? routing->basis()
                   : domain.empty()
                       ? wiring_basis(network, [&](std::size_t other) { return pulled[other]; }) + unknown
                       : kThroughDomain};
}

}  // namespace fabscope::query
