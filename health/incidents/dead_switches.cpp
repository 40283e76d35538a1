#include "health/incidents/dead_switches.h"

#include <algorithm>
#include <tuple>

#include "graph/connectivity.h"
#include "health/incidents/together.h"

namespace fabscope {
namespace {

struct DarkSwitch {
  const DeviceEntry* device = nullptr;
  Time since;
  std::ptrdiff_t downs = 0;  // as surviving neighbours see them
  bool named = false;        // an open incident is about it
  bool proven = false;       // else it may only be out of reach

  auto claim_to_lead() const { return std::tuple(named, proven, downs); }
};

DarkSwitch examine(const State& state, const DeviceEntry* device, const std::set<std::string>& named) {
  DarkSwitch gone{.device = device,

                  .named = named.contains(device->info.id)};
  for (const LinkEntry* entry : device->links) {
    if (is_lost(entry)) gone.since = std::max(gone.since, onset_of(*entry).time);
  }
  const std::optional<Time> away = state.units.away_since(device->info.id);
  if (away) gone.since = *away;
  // A cable that was down already says nothing of this loss. An Ethernet switch is asked over another
  // network, and may fall silent for reasons of its own a moment after.
  gone.downs = std::ranges::count_if(device->links, [&](const LinkEntry* entry) {
    const Duration lead = entry->fabric() == Fabric::ethernet ? Duration{0} : state.limits(*entry).recovering;
    return is_down(entry) && entry->memory->last_read_since >= gone.since - lead;
  });
  gone.proven = gone.downs > 0 || gone.named || away;
  return gone;
}

// Neighbours that went together are one loss. What is only out of reach belongs to one loss next to it.
std::vector<std::size_t> losses(const State& state, const std::vector<DarkSwitch>& switches,
                                const std::vector<Edge>& neighbours) {
  const Duration moment = state.thresholds.of(Fabric::infiniband).together_within;
  std::vector<Edge> edges;
  for (const auto& [a, b] : neighbours) {
    const DarkSwitch& x = switches[a];
    const DarkSwitch& y = switches[b];
    if (std::chrono::abs(x.since - y.since) <= moment || (!x.proven && !y.proven)) edges.emplace_back(a, b);
  }
  const std::vector<std::size_t> loss = components(switches.size(), edges);
  std::set<std::size_t> explained;
  for (std::size_t i = 0; i < switches.size(); ++i) {
    if (switches[i].proven) explained.insert(loss[i]);
  }
  for (const auto& [a, b] : neighbours) {
    if (switches[a].proven != switches[b].proven && explained.insert(loss[switches[a].proven ? b : a]).second)
      edges.emplace_back(a, b);
  }
  return components(switches.size(), edges);
}

}  // namespace

bool is_gone(const State& state, const DeviceEntry* device, const LinkEntry* entry) {
  if (!device->is_switch() || device->links.size() < 2) return false;
  if (state.units.away_since(device->info.id)) return true;
  return !state.sees(*device) &&
         (entry->link->state == PortState::unknown || std::ranges::all_of(device->links, is_lost));
}

void group_by_dead_switch(const State& state, LinkSet& links, Causes& causes) {
  std::set<std::string> named;
  state.view.incidents.for_each([&](const Incident& incident) {
    if (is_outage(incident.kind) && incident.state == IncidentState::open) named.insert(incident.subject);
  });
  std::map<const DeviceEntry*, std::size_t> number;
  std::vector<DarkSwitch> switches;
  std::vector<Edge> neighbours;
  std::vector<std::pair<LinkEntry*, std::size_t>> members;
  for (LinkEntry* entry : links) {
    std::vector<std::size_t> ends;
    for (const DeviceEntry* device : entry->joins()) {
      if (!is_lost(entry) || !is_gone(state, device, entry)) continue;
      const auto [found, added] = number.try_emplace(device, switches.size());
      if (added) switches.push_back(examine(state, device, named));
      ends.push_back(found->second);
    }
    if (ends.empty()) continue;
    if (ends.size() == 2) neighbours.emplace_back(ends[0], ends[1]);
    members.emplace_back(entry,
                         switches[ends.back()].since < switches[ends[0]].since ? ends.back() : ends[0]);
  }
  if (switches.empty()) return;

  const std::vector<std::size_t> loss = losses(state, switches, neighbours);
  std::map<std::size_t, const DarkSwitch*> leaders;
  for (std::size_t i = 0; i < switches.size(); ++i) {
    const DarkSwitch& rival = switches[i];
    const DarkSwitch*& leader = leaders.try_emplace(loss[i], &rival).first->second;
    if (std::pair(rival.claim_to_lead(), leader->device->info.id) >
        std::pair(leader->claim_to_lead(), rival.device->info.id))
      leader = &rival;
  }
  for (const auto& [entry, index] : members) {
    const DarkSwitch& leader = *leaders.at(loss[index]);
    causes[{leader.proven ? IncidentKind::switch_down : IncidentKind::unseen, leader.device->info.id}].insert(
        entry);
    links.erase(entry);
  }
}

}  // namespace fabscope
