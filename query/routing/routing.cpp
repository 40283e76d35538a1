#include "query/routing/routing.h"

#include "base/text.h"
#include "query/lookup.h"

namespace fabscope::query {

std::map<PortRef, std::uint16_t> lids_in(const View& view) {
  auto sources = all_where(view.sources, [](const Source& source) { return source.latest != nullptr; });
  sort_by(sources, &Source::time);
  const Interned own_port = std::string("0");
  std::map<PortRef, std::uint16_t> lids;
  for (const Source* source : sources) {
    for (const Device& device : source->latest->devices) {
      const bool is_switch = device.kind == Kind::network_switch;
      if (!is_switch && device.kind != Kind::adapter) continue;
      for (const Port& port : source->ports(device)) {
        if (!port.lid) continue;
        lids[{device.id, is_switch ? own_port : port.port}] = *port.lid;
        if (is_switch) break;
      }
    }
  }
  return lids;
}

std::optional<Time> last_recabling(const Network& network) {
  Time first = Time::max();
  Time last = Time::min();
  for (const Link* link : network.links) {
    if (!has_tables(*link)) continue;
    first = std::min(first, link->since);
    // The other statuses begin while the link stays as it was.
    if (link->status != Status::degraded && link->status != Status::unknown)
      last = std::max(last, link->since);
  }
  return last > first ? std::optional(last) : std::nullopt;
}

std::unique_ptr<Routing> Routing::of(const Parameters& asked, const Network& network) {
  static const TableReader kOutdated{
      [](const WantedBlocks&) -> Tables { throw Error("links have changed since they were saved"); }};
  const TableReader* reader = asked.context().tables;
  if (asked.choice("basis", {"routes", "wiring"}) == "wiring" || !reader || !asked.text("at").empty())
    return nullptr;
  if (std::ranges::none_of(network.links, [](const Link* link) { return has_tables(*link); })) return nullptr;
  const std::optional<Time> changed = last_recabling(network);
  const bool is_outdated = reader->read && reader->saved && changed > reader->saved;
  auto routing = std::make_unique<Routing>(asked.view(), network, is_outdated ? kOutdated : *reader);
  routing->is_settling = !reader->saved && changed > asked.present() - std::chrono::minutes{1};
  return routing;
}

Routing::Routing(const View& view, const Network& network, const TableReader& reader)
    : network(network),
      router(forwarders(view), reader),
      terminals(mapped(by_edge_, [](const auto& entry) { return entry.second; })) {
  sort_by(terminals, &Terminal::lid);
}

std::vector<Forwarder> Routing::forwarders(const View& view) {
  using State = Exit::State;
  const std::map<PortRef, std::uint16_t> lids = lids_in(view);
  const Outages outages(view);
  const auto is_whole = [&](const std::string& id) {
    const Source* source = view.sources.find(id);
    return source && source->is_sweep() && source->coverage.complete;
  };
  std::vector<Forwarder> switches;
  std::vector<std::size_t> places(network.devices.size(), kUnreached);
  const auto place_of = [&](std::size_t vertex) {
    const KnownDevice& device = *network.devices[vertex];
    if (device.kind != Kind::network_switch || places[vertex] != kUnreached) return places[vertex];
    if (const auto* lid = value_at(lids, PortRef{device.id, std::string("0")}))
      by_vertex_[vertex] = {*lid, switches.size()};
    vertices_.push_back(vertex);
    switches.push_back({device.id, {}, {State::unread}});
    return places[vertex] = switches.size() - 1;
  };
  for (std::size_t edge = 0; edge < network.edges.size(); ++edge) {
    const Link& link = *network.links[edge];
    if (!has_tables(link)) continue;
    const std::array ends{place_of(network.edges[edge].first), place_of(network.edges[edge].second)};
    for (const End end : kEnds) {
      const auto port = ends[end] != kUnreached ? parse_number(link.end(end)->port) : std::nullopt;
      if (!port || *port >= kNoRoute) continue;
      Forwarder& own = switches[ends[end]];
      // A port with no link is dead only if the sweep would have seen one.
      if (std::ranges::any_of(link.sources, is_whole)) own.elsewhere.state = State::dead;
      own.exits.resize(std::max<std::size_t>(own.exits.size(), *port + 1));
      const bool works = carries_traffic(link);
      if (own.exits[*port].state == State::works && !works) continue;
      const bool is_unread = outages.leave_unread(link) || (works && !link.wire.b);
      own.exits[*port] = {is_unread ? State::unread
                          : works   ? State::works
                                    : State::dead,
                          edge, ends[1 - end]};
      if (!works || network.device(edge, 1 - end).kind != Kind::adapter) continue;
      if (const auto* lid = value_at(lids, *link.end(1 - end)))
        by_edge_[edge] = {*lid, ends[end], static_cast<std::uint8_t>(*port)};
    }
  }
  for (Forwarder& own : switches) {
    std::ranges::replace(own.exits, kUnreached, own.elsewhere, &Exit::edge);
  }
  return switches;
}

std::optional<Terminal> Routing::terminal_in(std::size_t vertex) const {
  const Terminal* found = value_at(by_vertex_, vertex);
  return found ? std::optional(*found) : std::nullopt;
}

std::optional<Terminal> Routing::terminal_on(std::size_t edge) const {
  const Terminal* found = value_at(by_edge_, edge);
  return found ? std::optional(*found) : std::nullopt;
}

const KnownDevice& Routing::adapter_of(const Terminal& terminal) const {
  const std::size_t edge = cable_of(terminal);
  return network.device(edge, network.device(edge, 0).kind == Kind::adapter ? 0 : 1);
}

const PortRef& Routing::port_of(const Terminal& terminal) const {
  const std::size_t edge = cable_of(terminal);
  return *network.links[edge]->end(network.device(edge, 0).kind == Kind::adapter ? 0 : 1);
}

std::string Routing::gap() const {
  if (!router.failure().empty()) return "The tables could not be used: " + router.failure() + ".";
  if (!router.has_tables() || router.unread().empty())
    return "The part of the tables that this needs was not read.";
  const std::size_t more = router.unread().size() - 1;
  return fmt::format("A link or a part of the table of {} was not read{}.",
                     switch_at(*router.unread().begin()).title(),
                     more > 0 ? fmt::format(", and the same holds for {} more", more) : "");
}

std::string Routing::basis() const {
  if (!is_known()) return router.has_asked() ? fmt::format("{} {}", kByWiring, gap()) : kByWiring;
  return router.is_adaptive() ? "The forwarding tables give only the default routes: under adaptive routing, "
                                "any equal path may be taken."
                              : "This follows the forwarding tables.";
}

}  // namespace fabscope::query
