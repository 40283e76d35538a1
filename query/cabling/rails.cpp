#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/ranges.h"
#include "query/cabling/faults.h"

// An adapter's name stands for its rail only among hosts that name their adapters alike: a cohort. A leaf's
// rails are the names that most of that cohort's hosts bring to it.

namespace fabscope::query::cabling {
namespace {

constexpr std::size_t kFewestOnRail = 3;
constexpr std::size_t kMostCohorts = 64;

using RailNames = std::set<std::string, ByNumber>;

// The adapters' ends of its cables, by rail.
using Host = std::map<std::string, const Plug*, ByNumber>;

struct Cohort {
  RailNames rails;
  std::vector<const Host*> hosts;
};

struct Leaf {
  std::map<std::string, std::vector<const Plug*>> plugs;
  std::set<const Host*> hosts;
  std::size_t most = 0;  // on one rail

  bool has_rails() const { return most >= kFewestOnRail && most * 3 >= hosts.size() * 2; }
  std::size_t count(const std::string& rail) const {
    return plugs.contains(rail) ? plugs.at(rail).size() : 0;
  }
  bool carries(const std::string& rail) const { return has_rails() && count(rail) * 2 > most; }
};
using Leaves = std::unordered_map<const Node*, Leaf>;

const Node* leaf_of(const Plug* plug) { return plug->far->node; }

// An Ethernet adapter has another name where an agent runs, and its interface has not.
std::string rail_of(const Plug& plug, const std::string& adapter) {
  if (!plug.is_infiniband()) return plug.port();
  return plug.port() == "1" ? adapter : adapter + "/" + plug.port();
}

// A name that comes twice is that of several machines, so their host is left with no adapters.
std::map<std::string_view, Host> hosts_of(const Wiring& wiring, const InPattern& in_pattern,
                                          api::Count& nameless) {
  std::map<std::string_view, Host> hosts;
  std::set<std::string_view> shared;
  for (const Node& node : wiring.nodes()) {
    for (const Plug& plug : node.plugs) {
      if (!node.is_adapter() || !in_pattern(plug) || !plug.is_live() || !plug.far ||
          !leaf_of(&plug)->is_switch())
        continue;
      const std::string& host = node.device->host;
      if (host.empty()) {
        ++nameless;
        continue;
      }
      if (!hosts[host].emplace(rail_of(plug, adapter_name(*node.device)), &plug).second) shared.insert(host);
    }
  }
  for (const std::string_view name : shared) hosts[name].clear();
  return hosts;
}

// A host with a few cables down still belongs with its like. One with half of them is another kind of host.
std::vector<Cohort> cohorts_of(const std::map<std::string_view, Host>& hosts) {
  std::map<std::vector<std::string>, std::vector<const Host*>> alike;
  for (const auto& [name, host] : hosts) {
    if (host.size() > 1) alike[mapped(host, &Host::value_type::first)].push_back(&host);
  }
  std::vector<Cohort> kinds;
  for (auto& [rails, members] : alike) kinds.push_back({{rails.begin(), rails.end()}, std::move(members)});
  sort_by(kinds, [](const Cohort& kind) { return -std::ssize(kind.hosts); });
  std::vector<Cohort> cohorts;
  for (Cohort& kind : kinds) {
    Cohort* whole = first_where(cohorts, [&](const Cohort& cohort) {
      return kind.rails.size() * 2 > cohort.rails.size() &&
             std::ranges::includes(cohort.rails, kind.rails, ByNumber());
    });
    if (whole) {
      append(whole->hosts, kind.hosts);
    } else if (cohorts.size() < kMostCohorts) {
      cohorts.push_back(std::move(kind));
    }
  }
  return cohorts;
}

Leaves leaves_of(const Cohort& cohort) {
  Leaves leaves;
  for (const Host* host : cohort.hosts) {
    for (const auto& [rail, plug] : *host) {
      Leaf& leaf = leaves[leaf_of(plug)];
      leaf.plugs[rail].push_back(plug);
      leaf.hosts.insert(host);
      leaf.most = std::max(leaf.most, leaf.count(rail));
    }
  }
  return leaves;
}

// Where cables went to any free port, a few leaves look like rails by chance.
bool is_built_in_rails(const Cohort& cohort, const Leaves& leaves) {
  std::size_t all = 0;
  std::size_t on_rails = 0;
  for (const Host* host : cohort.hosts) {
    for (const auto& [rail, plug] : *host) {
      const Leaf& leaf = leaves.at(leaf_of(plug));
      if (leaf.hosts.size() < kFewestOnRail) continue;
      ++all;
      if (leaf.carries(rail)) ++on_rails;
    }
  }
  return on_rails > 0 && on_rails * 3 >= all * 2;
}

// The leaf on which this host's neighbours have that rail. Null if they have none.
const Node* home_of(const Host& host, const std::string& rail, const Leaves& leaves) {
  std::map<const Node*, std::size_t> votes;
  for (const auto& [own, plug] : host) {
    for (const Host* neighbour : leaves.at(leaf_of(plug)).hosts) {
      const auto found = neighbour->find(rail);
      if (found != neighbour->end() && leaves.at(leaf_of(found->second)).carries(rail))
        ++votes[leaf_of(found->second)];
    }
  }
  const auto best = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return best != votes.end() ? best->first : nullptr;
}

struct Stray {
  const Plug* plug = nullptr;
  const Node* home = nullptr;
  const Host* host = nullptr;
};

// When a card drops off the bus, those after it take the names before theirs, and no cable has moved.
bool is_renumbered(const Host& host, const Cohort& cohort, const Leaves& leaves) {
  if (host.contains(*cohort.rails.rbegin())) return false;
  auto next = cohort.rails.begin();
  for (const auto& entry : host) {
    const Leaf& leaf = leaves.at(leaf_of(entry.second));
    next = std::find_if(next, cohort.rails.end(), [&](const std::string& rail) {
      return leaf.carries(rail) && !natural_less(rail, entry.first);
    });
    if (next == cohort.rails.end()) return false;
    ++next;
  }
  return true;
}

void find_strays(const Host& host, const Leaves& leaves, std::vector<Stray>& strays) {
  for (const auto& [rail, plug] : host) {
    const Node* node = leaf_of(plug);
    const Leaf& leaf = leaves.at(node);
    if (!leaf.has_rails() || leaf.carries(rail)) continue;
    const Node* home = home_of(host, rail, leaves);
    // On a leaf that takes whole hosts, a name is rare only because the others' cables are down.
    const auto is_here = [&](const auto& entry) { return leaf_of(entry.second) == node; };
    const std::size_t here = std::ranges::count_if(host, is_here);
    const bool takes_whole_hosts = here * 2 > host.size() && leaf.plugs.size() > 2;
    if (!takes_whole_hosts && (home || here == 1)) strays.push_back({plug, home, &host});
  }
}

std::string move_for(const Stray& stray, const std::multimap<const Node*, const Stray*>& by_leaf) {
  if (!stray.home)
    return fmt::format("move the cable at {} to a leaf of its own rail", to_text(*stray.plug->far));
  const Stray* in_its_place = nullptr;
  for (auto [at, end] = by_leaf.equal_range(stray.home); at != end; ++at) {
    if (at->second->host == stray.host || (!in_its_place && at->second->home == leaf_of(stray.plug)))
      in_its_place = at->second;
  }
  if (!in_its_place)
    return fmt::format("move the cable at {} to {}", to_text(*stray.plug->far),
                       to_text(spot_of(*stray.home, "")));
  if (in_its_place->host != stray.host) return swap_text(*stray.plug->far, *in_its_place->plug->far);
  if (in_its_place->home == leaf_of(stray.plug)) return swap_text(*stray.plug, *in_its_place->plug);
  return fmt::format("move the cable at {} to {}", to_text(*in_its_place->plug), to_text(*stray.plug));
}

std::string text_for(const Stray& stray, const Leaf& leaf) {
  std::vector<std::string> usual;
  for (const auto& [rail, plugs] : leaf.plugs) {
    const std::string& name = plugs.front()->node->device->name;
    if (leaf.carries(rail)) usual.push_back(rail_of(*plugs.front(), name.substr(name.find(' ') + 1)));
  }
  return fmt::format("{} is on {}, where {} of {} hosts have {}", to_text(*stray.plug),
                     to_text(*stray.plug->far), leaf.most, leaf.hosts.size(), fmt::join(usual, " and "));
}

}  // namespace

void check_rails(const Wiring& wiring, const InPattern& in_pattern, Pattern& result) {
  const std::map<std::string_view, Host> hosts = hosts_of(wiring, in_pattern, result.nameless_adapters);
  result.hosts = hosts.size();
  for (const Cohort& cohort : cohorts_of(hosts)) {
    const Leaves leaves = leaves_of(cohort);
    if (!is_built_in_rails(cohort, leaves)) continue;
    std::vector<Stray> strays;
    for (const Host* host : cohort.hosts) {
      const auto is_on_rail = [&](const auto& entry) {
        const Leaf& leaf = leaves.at(leaf_of(entry.second));
        return leaf.has_rails() && !std::ranges::all_of(cohort.rails, [&](const std::string& rail) {
                 return leaf.carries(rail);
               });
      };
      if (std::ranges::none_of(*host, is_on_rail)) continue;
      ++result.hosts_on_rails;
      if (!is_renumbered(*host, cohort, leaves)) find_strays(*host, leaves, strays);
    }
    std::multimap<const Node*, const Stray*> by_leaf;
    for (const Stray& stray : strays) by_leaf.emplace(leaf_of(stray.plug), &stray);
    for (const Stray& stray : strays) {
      result.faults.push_back({FaultKind::wrong_rail,
                               {spot_of(*stray.plug), spot_of(*stray.plug->far)},
                               text_for(stray, leaves.at(leaf_of(stray.plug))),
                               move_for(stray, by_leaf)});
    }
  }
}

}  // namespace fabscope::query::cabling
