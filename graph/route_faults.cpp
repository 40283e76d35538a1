#include "graph/route_faults.h"

#include <bitset>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>

#include "base/ranges.h"

namespace fabscope {
namespace {

// Which channels wait for credits from which. A cycle among them can deadlock.
class Dependencies {
 public:
  explicit Dependencies(const Router& router) : router_(router) {
    for (std::size_t at = 0; at < router.switches().size(); ++at) {
      first_.push_back(channels_.size());
      for (std::size_t port = 0; port < router.switches()[at].exits.size(); ++port)
        channels_.emplace_back(at, port);
    }
    onward_.resize(channels_.size());
  }

  void add(const Turn& from, const Turn& to) { onward_[first_[from.at] + from.port][to.port] = true; }

  std::vector<std::vector<Channel>> cycles() const {
    std::vector<Edge> arcs;
    for (std::size_t from = 0; from < channels_.size(); ++from) {
      for (const std::size_t to : after(from)) arcs.emplace_back(from, to);
    }
    const boost::compressed_sparse_row_graph<> graph(boost::edges_are_sorted, arcs.begin(), arcs.end(),
                                                     channels_.size());
    std::vector<std::size_t> tangle(channels_.size());
    boost::strong_components(
        graph, boost::make_iterator_property_map(tangle.begin(), get(boost::vertex_index, graph)));
    std::map<std::size_t, std::vector<std::size_t>> members;
    for (const auto& [from, to] : arcs) {
      if (tangle[from] == tangle[to]) members[tangle[from]].push_back(from);
    }
    // The two directions of a ring, and its parallel cables, are one cause.
    std::set<std::size_t> named;
    std::vector<std::vector<Channel>> found;
    for (const auto& entry : members) {
      bool is_new = true;
      for (const std::size_t member : entry.second) is_new &= !named.contains(channels_[member].first);
      for (const std::size_t member : entry.second) named.insert(channels_[member].first);
      if (is_new) found.push_back(shortest_cycle(entry.second.front()));
    }
    return found;
  }

 private:
  std::vector<std::size_t> after(std::size_t channel) const {
    std::vector<std::size_t> next;
    if (onward_[channel].none()) return next;
    const std::size_t far = router_.switches()[channels_[channel].first].exit(channels_[channel].second).far;
    for (std::size_t port = 0; port < router_.switches()[far].exits.size(); ++port) {
      if (onward_[channel][port]) next.push_back(first_[far] + port);
    }
    return next;
  }

  std::vector<Channel> shortest_cycle(std::size_t start) const {
    std::map<std::size_t, std::size_t> before;
    std::vector<std::size_t> queue{start};
    for (std::size_t i = 0; !before.contains(start); ++i) {
      for (const std::size_t next : after(queue[i])) {
        if (before.emplace(next, queue[i]).second) queue.push_back(next);
      }
    }
    std::vector<Channel> cycle;
    for (std::size_t at = before.at(start); at != start; at = before.at(at)) cycle.push_back(channels_[at]);
    cycle.push_back(channels_[start]);
    return {cycle.rbegin(), cycle.rend()};
  }

  const Router& router_;
  std::vector<Channel> channels_;
  std::vector<std::size_t> first_;                 // of each switch's channels
  std::vector<std::bitset<kNoRoute + 1>> onward_;  // the ports taken at the next switch
};

std::vector<Channel> loop_at(std::span<const Turn> turns, std::size_t start) {
  std::vector<Channel> loop;
  for (std::size_t i = start; loop.empty() || i != start; i = turns[i].next)
    loop.emplace_back(turns[i].at, turns[i].port);
  std::rotate(loop.begin(), std::min_element(loop.begin(), loop.end()), loop.end());
  return loop;
}

// Only leaves are judged. Above them, a sound routing engine leaves the spread to chance.
std::optional<RouteFaults::Imbalance> imbalance_at(Router& router, const std::vector<Terminal>& terminals,
                                                   std::size_t leaf, double hosts) {
  const Forwarder& own = router.switches()[leaf];
  std::vector<std::pair<std::size_t, std::uint8_t>> routes;  // to which switch, through which port
  std::array<std::size_t, kNoRoute + 1> counts{};
  for (const Terminal& to : terminals) {
    if (to.at == leaf || router.subnet(to.at) != router.subnet(leaf)) continue;
    const auto port = router.port_for(leaf, to.lid);
    if (!port || !own.exit(*port).is_trunk()) return std::nullopt;
    routes.emplace_back(to.at, *port);
    ++counts[*port];
  }
  const std::size_t busiest = std::ranges::max(counts);
  // A leaf with spare uplinks loses nothing by leaving some idle.
  const bool has_spare = hosts < static_cast<double>(std::ranges::count_if(own.exits, &Exit::is_trunk));
  if (has_spare && static_cast<double>(busiest) * hosts <= 1.5 * static_cast<double>(routes.size()))
    return std::nullopt;

  std::optional<RouteFaults::Imbalance> worst;
  for (std::size_t idle = 0; idle < own.exits.size(); ++idle) {
    const std::size_t too_many = 2 * counts[idle] + 3;
    if (!own.exits[idle].is_trunk() || busiest < too_many) continue;
    std::array<std::size_t, kNoRoute + 1> movable{};
    for (const auto& [to, port] : routes) {
      const std::vector<std::uint16_t>& distances = router.distances(to);
      if (distances[own.exits[idle].far] < distances[leaf]) ++movable[port];
    }
    const auto busy = std::max_element(movable.begin(), movable.end()) - movable.begin();
    if (movable[busy] >= too_many && (!worst || movable[busy] - counts[idle] > worst->most - worst->least))
      worst = {{leaf, busy}, {leaf, idle}, movable[busy], counts[idle]};
  }
  return worst;
}

}  // namespace

RouteFaults find_route_faults(Router& router, const std::vector<Terminal>& terminals) {
  std::map<Channel, std::vector<std::size_t>> dropped;
  std::map<std::set<std::size_t>, RouteFaults::Loss> loops;  // by their switches
  Dependencies dependencies(router);
  for_each_tree(router, terminals, [&](std::size_t to, std::span<const Turn> turns) {
    for (std::size_t i = 0; i < turns.size(); ++i) {
      const Turn& turn = turns[i];
      if (turn.next == kUnreached) {
        if (turn.fate == Fate::dropped) dropped[{turn.at, turn.port}].push_back(to);
      } else if (turn.next >= i) {
        const std::vector<Channel> loop = loop_at(turns, i);
        const auto switches = mapped(loop, &Channel::first);
        loops.try_emplace({switches.begin(), switches.end()}, RouteFaults::Loss{loop})
            .first->second.terminals.push_back(to);
      } else if (turn.fate == Fate::delivered) {
        dependencies.add(turn, turns[turn.next]);
      }
    }
  });

  RouteFaults faults{.loops = mapped(loops, [](const auto& entry) { return entry.second; }),
                     .credit_loops = dependencies.cycles()};
  std::map<std::vector<std::size_t>, std::vector<Channel>> lacking;
  for (const auto& [channel, lost] : dropped) {
    if (channel.second == kNoRoute) {
      lacking[lost].push_back(channel);
    } else {
      faults.holes.push_back({{channel}, lost});
    }
  }
  for (const auto& [lost, where] : lacking) faults.holes.push_back({where, lost});
  // Adaptive routing spreads the load by itself.
  if (router.is_adaptive()) return faults;
  for (const auto& [leaf, hosts] : senders_of(terminals)) {
    if (const auto found = imbalance_at(router, terminals, leaf, hosts)) faults.imbalances.push_back(*found);
  }
  std::ranges::stable_sort(faults.imbalances, std::greater(),
                           [](const auto& item) { return item.most - item.least; });
  return faults;
}

}  // namespace fabscope
