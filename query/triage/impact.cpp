#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "graph/error.h"
#include "graph/text.h"
#include "query/lookup.h"
#include "query/shapes.h"
#include "query/triage/answers.h"
#include "query/triage/uplinks.h"

namespace fabscope::query {
namespace {

using Edges = std::vector<bool>;

struct Loss {
  std::set<std::string> cut_off;  // no path is left on a fabric where they had one
  std::set<std::string> reduced;  // they lose a cable or a link inside, and keep a path
  std::set<std::string> devices;  // ids of the adapters that lose a path

  bool operator==(const Loss&) const = default;
  auto weight() const { return std::pair(cut_off.size(), reduced.size()); }
};

Loss loss_without(const Network& network, const std::vector<std::size_t>& subnet, const Edges& pulled,
                  const Edges& working) {
  Edges left(pulled.size());
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) left[edge] = working[edge] && !pulled[edge];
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
Json uplinks_left_json(const Network& network, const Outages& outages, const std::vector<Uplinks>& uplinks,
                       const Edges& pulled, const KnownDevice* turned_off) {
  std::multimap<double, Json> order;
  for (std::size_t vertex = 0; vertex < uplinks.size(); ++vertex) {
    const std::vector<std::size_t>& edges = uplinks[vertex].edges;
    if (network.devices[vertex] == turned_off ||
        std::none_of(edges.begin(), edges.end(), [&](std::size_t edge) { return pulled[edge]; }))
      continue;
    Json item = uplinks_json(network, outages, vertex, uplinks[vertex], pulled);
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
  const bool names_a_device = !devices_called(view, thing).empty();
  const bool is_device = names_a_device || (thing.find('/') == std::string::npos && !view.links.find(thing));
  if (is_device && !names_a_device && !devices_of_host(view, thing).empty())
    throw Error(in_quotes(thing) + " is a host: name one of its ports or devices, which show lists");
  const KnownDevice* device = is_device ? &the_device(view, thing) : nullptr;
  const Link* link = is_device ? nullptr : &the_link(view, thing);

  const Network network(view);
  const Outages outages(view);
  Edges pulled(network.edges.size());
  Edges surely(pulled.size());  // working, or about to be pulled and perhaps so
  Edges perhaps(pulled.size());
  std::size_t working = 0;
  bool pulls_unread = false;
  for (std::size_t edge = 0; edge < pulled.size(); ++edge) {
    const Link& other = *network.links[edge];
    pulled[edge] = &other == link || &network.device(edge, 0) == device || &network.device(edge, 1) == device;
    perhaps[edge] = carries_traffic(other) || outages.leave_unread(other);
    surely[edge] = pulled[edge] ? perhaps[edge] : carries_traffic(other) && other.status != Status::flapping;
    working += pulled[edge] && carries_traffic(other);
    pulls_unread |= pulled[edge] && outages.leave_unread(other);
  }
  const std::vector<std::size_t> subnet = network.subnets();
  // A doubtful link may be the one that saves a host, or the one that gives it something to lose.
  const Loss feared = loss_without(network, subnet, pulled, surely);
  const Loss hoped = perhaps != surely ? loss_without(network, subnet, pulled, perhaps) : feared;
  const Loss& shown = pulls_unread || hoped.weight() > feared.weight() ? hoped : feared;
  const bool certain = !pulls_unread && feared == hoped;
  const char* risk = !shown.cut_off.empty()   ? "cut_off"
                     : !shown.reduced.empty() ? "reduced"
                     : certain                ? "none"
                                              : "unknown";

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
          {"certain", certain},
          {"working_links", working},
          {"cut_off", shown.cut_off},
          {"reduced", shown.reduced},
          {"blinds_monitor", blinds},
          {"uplinks", uplinks_left_json(network, outages, uplinks, pulled, device)},
          {"commands", link ? commands_json(network, uplinks, edge) : Json()},
          {"basis", kByWiring}};
}

}  // namespace fabscope::query
