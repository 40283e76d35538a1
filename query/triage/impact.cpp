#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "graph/text.h"
#include "query/lookup.h"
#include "query/shapes.h"
#include "query/triage/answers.h"
#include "query/triage/uplinks.h"

namespace fabscope::query {
namespace {

using Edges = std::vector<bool>;

// Which hosts' cables lead into the main part of their subnet, the part that has the most of them, when
// only the `working` links do.
Edges cables_that_reach(const Network& network, const std::vector<std::size_t>& subnet,
                        const Edges& working) {
  const std::vector<std::size_t> part = components(
      network.devices.size(),
      network.edges_where([&](std::size_t edge) { return working[edge] && network.joins_relays(edge); }));
  std::vector<std::size_t> cables(part.size());
  std::vector<std::size_t> main_part(part.size(), kUnreached);
  for (std::size_t edge = 0; edge < working.size(); ++edge) {
    const auto ends = network.attachment(edge);
    if (!ends || !working[edge]) continue;
    const std::size_t own = part[ends->first];
    std::size_t& main = main_part[subnet[ends->first]];
    if (++cables[own] > (main == kUnreached ? 0 : cables[main])) main = own;
  }
  Edges reach(working.size());
  for (std::size_t edge = 0; edge < working.size(); ++edge) {
    const Link& link = *network.links[edge];
    if (const auto ends = network.attachment(edge)) {
      reach[edge] = working[edge] && part[ends->first] == main_part[subnet[ends->first]];
    } else if (!is_relay(network.device(edge, 0)) && !is_relay(network.device(edge, 1))) {
      reach[edge] =
          working[edge] && !is_inside_host(link.wire.fabric);  // back to back, or to an unknown switch
    }
  }
  return reach;
}

struct Loss {
  std::set<std::string> cut_off;  // no path is left on a fabric where they had one
  std::set<std::string> reduced;  // they lose a cable or a link inside, and keep a path
  std::set<std::string> devices;  // ids of the adapters that lose a path

  bool operator==(const Loss&) const = default;
};

Loss loss_without(const Network& network, const Edges& pulled, bool unknown_works) {
  Edges working(pulled.size());
  Edges left(pulled.size());
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
    const Link& link = *network.links[edge];
    working[edge] =
        carries_traffic(link) || (link.state == PortState::unknown && (unknown_works || pulled[edge]));
    left[edge] = working[edge] && !pulled[edge];
  }
  const std::vector<std::size_t> subnet = network.subnets();
  const Edges before = cables_that_reach(network, subnet, working);
  const Edges after = cables_that_reach(network, subnet, left);

  using Presence = std::pair<std::string_view, Fabric>;
  std::set<Presence> losing;
  const auto for_each_owner = [&](std::size_t edge, const auto& visit) {
    for (const End end : kEnds) {
      const KnownDevice& device = network.device(edge, end);
      // Adapters with no host may share a factory description.
      if (!is_relay(device) && !device.id.empty())
        visit(device,
              Presence(device.host.empty() ? device.id : device.host, network.links[edge]->wire.fabric));
    }
  };
  Loss loss;
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
    const bool inside = pulled[edge] && working[edge] && is_inside_host(network.links[edge]->wire.fabric);
    if (!inside && (!before[edge] || after[edge])) continue;
    for_each_owner(edge, [&](const KnownDevice& device, const Presence& presence) {
      loss.reduced.emplace(presence.first);
      if (inside) return;
      losing.insert(presence);
      loss.devices.insert(device.id);
    });
  }
  for (std::size_t edge = 0; edge < pulled.size() && !losing.empty(); ++edge) {
    if (after[edge])
      for_each_owner(edge, [&](const KnownDevice&, const Presence& presence) { losing.erase(presence); });
  }
  for (const Presence& presence : losing) {
    loss.cut_off.emplace(presence.first);
    loss.reduced.erase(std::string(presence.first));
  }
  return loss;
}

// For the switches that lose an uplink, those left with the least first.
Json uplinks_left_json(const Network& network, const std::vector<Uplinks>& uplinks, const Edges& pulled,
                       const KnownDevice* turned_off) {
  std::multimap<double, Json> order;
  for (std::size_t vertex = 0; vertex < uplinks.size(); ++vertex) {
    const std::vector<std::size_t>& edges = uplinks[vertex].edges;
    if (network.devices[vertex] == turned_off ||
        std::none_of(edges.begin(), edges.end(), [&](std::size_t edge) { return pulled[edge]; }))
      continue;
    Json item = uplinks_json(network, vertex, uplinks[vertex], pulled);
    const double share = item["left"]["links"].get<double>() / static_cast<double>(edges.size());
    order.emplace(share, std::move(item));
  }
  Json items = Json::array();
  for (auto& entry : order) items.push_back(std::move(entry.second));
  return items;
}

// At the end that is nearer the core, which can still be reached to undo it.
Json commands_json(const Network& network, const std::vector<Uplinks>& uplinks, std::size_t edge) {
  const Link& link = *network.links[edge];
  const std::vector<std::size_t>& first = uplinks[network.edges[edge].first].edges;
  const bool first_is_lower =
      !is_relay(network.device(edge, 0)) || std::count(first.begin(), first.end(), edge) != 0;
  const End end = first_is_lower ? 1 : 0;
  const KnownDevice& device = network.device(edge, end);
  if (link.wire.fabric != Fabric::infiniband || device.kind != Kind::network_switch ||
      !device.id.starts_with("ib:"))
    return {};
  // Only numbers go into a command.
  const auto guid = parse_hex(device.id.substr(3));
  const auto port = parse_number(link.end(end)->port);
  if (!guid || !port) return {};
  const std::string command = fmt::format("ibportstate -G 0x{:016x} {}", *guid, *port);
  return {{"disable", command + " disable"}, {"enable", command + " enable"}};
}

}  // namespace

Json impact(const Parameters& asked) {
  const View& view = asked.view();
  const std::string thing = asked.required("thing");
  const bool is_device = !devices_called(view, thing).empty() ||
                         (thing.find('/') == std::string::npos && !view.links.find(thing));
  const KnownDevice* device = is_device ? &the_device(view, thing) : nullptr;
  const Link* link = is_device ? nullptr : &the_link(view, thing);

  const Network network(view);
  Edges pulled(network.edges.size());
  std::size_t working = 0;
  std::size_t unknown = 0;
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
    const Link& other = *network.links[edge];
    pulled[edge] = &other == link || &network.device(edge, 0) == device || &network.device(edge, 1) == device;
    working += pulled[edge] && carries_traffic(other);
    unknown += !carries_traffic(other) && other.state == PortState::unknown;
  }
  // An answer that depends on links which could not be read is no answer.
  const Loss loss = loss_without(network, pulled, /*unknown_works=*/false);
  const Loss hoped = unknown > 0 ? loss_without(network, pulled, /*unknown_works=*/true) : loss;
  bool stale = false;
  for (std::size_t edge = 0; edge < pulled.size(); ++edge)
    stale |= pulled[edge] && network.links[edge]->has_reason("stale");
  const Loss& shown = stale ? hoped : loss;
  const char* risk = !shown.cut_off.empty()   ? "cut_off"
                     : !shown.reduced.empty() ? "reduced"
                     : stale                  ? "unknown"
                                              : "none";

  bool blinds = false;
  view.sources.for_each([&](const Source& source) {
    for (const PortRef& port : source.coverage.seen_from) blinds |= shown.devices.contains(port.device);
  });
  const std::vector<Uplinks> uplinks = uplinks_of(network);
  const auto edge = static_cast<std::size_t>(std::find(pulled.begin(), pulled.end(), true) - pulled.begin());
  return {{"time", format_time(view.time)},
          {"link", link ? link_json(view, *link) : Json()},
          {"device", device ? device_json(*device) : Json()},
          {"risk", risk},
          {"safe", risk == std::string_view("none")},
          {"certain", !stale && loss == hoped},
          {"working_links", working},
          {"cut_off", shown.cut_off},
          {"reduced", shown.reduced},
          {"blinds_monitor", blinds},
          {"uplinks", uplinks_left_json(network, uplinks, pulled, device)},
          {"commands", link ? commands_json(network, uplinks, edge) : Json()},
          {"basis", kByWiring}};
}

}  // namespace fabscope::query
