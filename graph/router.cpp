#include "graph/router.h"

#include "base/error.h"
#include "base/ranges.h"

namespace fabscope {
namespace {

std::vector<Edge> trunks_between(const std::vector<Forwarder>& switches) {
  std::vector<Edge> trunks;
  for (std::size_t at = 0; at < switches.size(); ++at) {
    for (const Exit& exit : switches[at].exits) {
      if (exit.is_trunk() && at < exit.far) trunks.emplace_back(at, exit.far);
    }
  }
  return trunks;
}

// For each of a host's adapters, what the other hosts' adapters send to it.
std::vector<Senders> senders_to(Router& router, const std::vector<Terminal>& host, const Senders& all,
                                bool to_nearest) {
  const auto distances = mapped(host, [&](const Terminal& to) { return router.distances(to.at).data(); });
  std::vector<Senders> senders(host.size());
  std::vector<std::size_t> chosen;
  for (auto [leaf, count] : all) {
    chosen.clear();
    for (std::size_t i = 0; i < host.size(); ++i) {
      if (host[i].at == leaf) --count;
      if (router.subnet(host[i].at) != router.subnet(leaf)) continue;
      if (to_nearest && !chosen.empty()) {
        if (distances[i][leaf] > distances[chosen.front()][leaf]) continue;
        if (distances[i][leaf] < distances[chosen.front()][leaf]) chosen.clear();
      }
      chosen.push_back(i);
    }
    for (const std::size_t i : chosen)
      senders[i].emplace_back(leaf, count / static_cast<double>(chosen.size()));
  }
  return senders;
}

}  // namespace

Router::Router(std::vector<Forwarder> switches, const TableReader& reader)
    : switches_(std::move(switches)),
      reader_(reader),
      subnets_(components(switches_.size(), trunks_between(switches_))),
      trunks_(switches_.size(), trunks_between(switches_)),
      distances_(switches_.size()),
      places_(switches_.size(), kUnreached) {}

const std::vector<std::uint16_t>& Router::distances(std::size_t to) {
  if (distances_[to].empty())
    distances_[to] = mapped(trunks_.paths_from({to}).distance,
                            [](std::size_t hops) { return static_cast<std::uint16_t>(hops); });
  return distances_[to];
}

Router::Block& Router::block(std::size_t at, std::size_t number) {
  if (blocks_.size() <= number) blocks_.resize(number + 1);
  if (blocks_[number].empty()) blocks_[number].resize(switches_.size());
  return blocks_[number][at];
}

void Router::want(std::size_t at, std::size_t number) {
  if (!std::exchange(block(at, number).is_asked, true))
    wanted_[at].insert(static_cast<std::uint16_t>(number));
}

std::optional<std::uint8_t> Router::port_for(std::size_t at, std::uint16_t lid) {
  if (const std::uint8_t* ports = block(at, lid / kLidsInBlock).ports) return ports[lid % kLidsInBlock];
  want(at, lid / kLidsInBlock);
  return std::nullopt;
}

void Router::read_wanted() {
  WantedBlocks by_id;
  for (auto& [at, numbers] : wanted_) by_id[switches_[at].id] = std::move(numbers);
  if (reader_.read == nullptr || by_id.empty()) return wanted_.clear();
  has_asked_ = true;
  Tables tables;
  try {
    tables = reader_.read(by_id);
  } catch (const Error& error) {
    failure_ = error.what();
  }
  bool has_any = false;
  for (const auto& entry : std::exchange(wanted_, {})) {
    const SwitchTable* table = value_at(tables, switches_[entry.first].id);
    if (!table) continue;
    is_adaptive_ |= table->is_adaptive;
    has_any |= !table->blocks.empty();
    for (const auto& [number, ports] : table->blocks) block(entry.first, number) = {ports.data(), true};
  }
  if (has_any) read_.push_back(std::move(tables));
}

void Router::on_demand(const std::function<void()>& work) {
  const std::set<std::size_t> before = unread_;
  for (work(); !wanted_.empty(); work()) {
    read_wanted();
    unread_ = before;
  }
}

void Router::read_all(const std::vector<Terminal>& terminals) {
  std::map<std::size_t, std::set<std::size_t>> numbers;  // by subnet
  for (const Terminal& terminal : terminals) numbers[subnet(terminal.at)].insert(terminal.lid / kLidsInBlock);
  for (std::size_t at = 0; at < switches_.size(); ++at) {
    for (const std::size_t number : numbers[subnet(at)]) want(at, number);
  }
  read_wanted();
}

std::span<const Turn> Router::follow(const Terminal& to, const Senders& senders) {
  for (const Turn& turn : turns_) places_[turn.at] = kUnreached;
  turns_.clear();
  for (const auto& [start, load] : senders) {
    if (load <= 0 || subnet(start) != subnet(to.at)) continue;
    // Walk until the packet ends, or meets a switch that is known.
    const std::size_t first = turns_.size();
    Fate fate = Fate::unread;
    std::size_t at = start;
    while (at != kUnreached && places_[at] == kUnreached) {
      places_[at] = turns_.size();
      const auto port = port_for(at, to.lid);
      const Exit& out = exit(turns_.emplace_back(Turn{at, port.value_or(kNoRoute)}));
      const bool leaves = port && *port != kNoRoute && *port != 0;
      if (port && at == to.at && *port == to.port) {
        fate = Fate::delivered;
      } else if (leaves && out.is_trunk()) {
        at = out.far;
        continue;
      } else if (!port || (leaves && out.state == Exit::State::unread)) {
        unread_.insert(at);
      } else {
        fate = Fate::dropped;
      }
      at = kUnreached;
    }
    if (at != kUnreached) fate = places_[at] >= first ? Fate::loops : turns_[places_[at]].fate;
    has_lost_ |= fate == Fate::dropped || fate == Fate::loops;
    std::reverse(turns_.begin() + static_cast<std::ptrdiff_t>(first), turns_.end());
    for (std::size_t i = first; i < turns_.size(); ++i) {
      places_[turns_[i].at] = i;
      turns_[i].fate = fate;
      if (i > first) turns_[i].next = i - 1;
    }
    if (at != kUnreached && first < turns_.size()) turns_[first].next = places_[at];
    turns_[places_[start]].load += load;
  }
  for (std::size_t i = turns_.size(); i-- > 0;) {
    if (turns_[i].next < i) turns_[turns_[i].next].load += turns_[i].load;
  }
  return turns_;
}

Senders senders_of(const std::vector<Terminal>& terminals) {
  std::map<std::size_t, double> counts;
  for (const Terminal& terminal : terminals) ++counts[terminal.at];
  return {counts.begin(), counts.end()};
}

void for_each_tree(Router& router, const std::vector<Terminal>& terminals,
                   const std::function<void(std::size_t, std::span<const Turn>)>& take) {
  router.read_all(terminals);
  if (!router.has_tables()) return;
  Senders senders = senders_of(terminals);
  for (std::size_t to = 0; to < terminals.size(); ++to) {
    double& beside = first_with(senders, terminals[to].at, &Senders::value_type::first)->second;
    --beside;
    take(to, router.follow(terminals[to], senders));
    ++beside;
  }
}

std::uint64_t count_routes(Router& router, const std::vector<Terminal>& terminals,
                           const std::vector<bool>& edges) {
  const auto is_marked = [&](const Terminal& end) {
    return edges[router.switches()[end.at].exit(end.port).edge];
  };
  std::vector<std::uint64_t> all(router.switches().size());
  std::vector<std::uint64_t> marked(all.size());  // whose own cable is among the edges
  for (const Terminal& terminal : terminals) {
    ++all[terminal.at];
    if (is_marked(terminal)) ++marked[terminal.at];
  }
  std::uint64_t count = 0;
  std::vector<std::uint8_t> crosses(all.size());
  for_each_tree(router, terminals, [&](std::size_t to, std::span<const Turn> turns) {
    for (std::size_t i = 0; i < turns.size(); ++i) {
      const Turn& turn = turns[i];
      if (turn.fate != Fate::delivered) continue;
      const bool does = edges[router.exit(turn).edge] || (turn.next != kUnreached && crosses[turn.next] != 0);
      crosses[i] = does ? 1 : 0;
      count += does ? all[turn.at] - (turn.at == terminals[to].at ? 1 : 0) : marked[turn.at];
    }
  });
  return count;
}

std::vector<double> routed_shares(Router& router, const std::vector<std::vector<Terminal>>& hosts,
                                  bool to_nearest, std::size_t edges) {
  std::vector<Terminal> terminals;
  for (const std::vector<Terminal>& host : hosts) append(terminals, host);
  const Senders all = senders_of(terminals);
  const double whole = static_cast<double>(terminals.size()) * (static_cast<double>(hosts.size()) - 1);
  std::vector<double> shares;
  router.on_demand([&] {
    shares.assign(edges, 0);
    for (const std::vector<Terminal>& host : hosts) {
      const std::vector<Senders> senders = senders_to(router, host, all, to_nearest);
      for (std::size_t i = 0; i < host.size(); ++i) {
        for (const Turn& turn : router.follow(host[i], senders[i])) {
          if (const Exit& out = router.exit(turn); out.far != kUnreached)
            shares[out.edge] += turn.load / whole;
        }
      }
    }
  });
  return shares;
}

}  // namespace fabscope
