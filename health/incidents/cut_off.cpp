#include "health/incidents/cut_off.h"

#include <algorithm>
#include <vector>

#include "base/ranges.h"
#include "graph/reach.h"

namespace fabscope {
namespace {

// A link with no reading is given the benefit of the doubt, unless a dead switch or host explains it.
bool may_work(const State& state, const LinkEntry& entry) {
  if (entry.link->state != PortState::unknown)
    return is_lit(&entry) && !entry.link->has_reason(Reason::inactive);
  return std::ranges::none_of(entry.joins(), [&](const DeviceEntry* device) {
    return state.units.away_since(device->info.id).has_value();
  });
}

bool relays(const DeviceEntry* device) { return device && is_relay(device->info); }

Islands find_islands(const State& state) {
  std::vector<const DeviceEntry*> devices;
  std::unordered_map<const DeviceEntry*, std::size_t> number;
  for (const auto& entry : state.devices) {
    if (relays(&entry.second)) number.emplace(devices.emplace_back(&entry.second), number.size());
  }
  std::vector<Relay> all;
  std::vector<Trunk> trunks;
  for (const DeviceEntry* device : devices) {
    Relay& relay = all.emplace_back(Relay{device->info.id});
    for (const LinkEntry* entry : device->links) {
      if (const DeviceEntry* far = entry->far_from(device); !relays(far)) {
        relay.working_cables += entry->is_cable() && may_work(state, *entry) ? 1 : 0;
      } else if (entry->devices[0] == device) {
        trunks.push_back({{all.size() - 1, number.at(far)}, may_work(state, *entry)});
      }
    }
  }
  const std::vector<std::size_t> found = islands_of(all, trunks);
  Islands islands;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (found[i] != kMainPart) islands.emplace(devices[i]->info.id, found[i]);
  }
  return islands;
}

std::size_t island_of(const State& state, const DeviceEntry* device) {
  if (!relays(device)) return kMainPart;
  if (!state.islands) state.islands = find_islands(state);
  const auto found = state.islands->find(device->info.id);
  return found != state.islands->end() ? found->second : kMainPart;
}

}  // namespace

std::set<std::string> hosts_stranded_by(const State& state, const LinkSet& links) {
  std::set<std::size_t> parted;
  for (const LinkEntry* entry : links) {
    if (!relays(entry->devices[0]) || !relays(entry->devices[1]) || may_work(state, *entry)) continue;
    const std::size_t a = island_of(state, entry->devices[0]);
    const std::size_t b = island_of(state, entry->devices[1]);
    if (a != b) parted.insert({a, b});
  }
  std::set<std::string> hosts;
  if (parted.empty()) return hosts;
  for (const auto& [id, island] : *state.islands) {
    const DeviceEntry* relay = value_at(state.devices, id);
    if (!parted.contains(island) || !relay) continue;
    for (const LinkEntry* entry : relay->links) {
      const DeviceEntry* far = entry->far_from(relay);
      if (far && !far->info.host.empty()) hosts.insert(far->info.host);
    }
  }
  return hosts;
}

bool is_cut_off(const State& state, const std::string& host, const LinkSet& links, bool are_dead,
                bool stranded) {
  Lifelines now;
  Lifelines without_them;
  for (const DeviceEntry* device : state.hosts.at(host)) {
    for (LinkEntry* entry : device->links) {
      const Fabric fabric = entry->fabric();
      if (is_inside_host(fabric)) continue;
      const bool is_own = links.contains(entry);
      const bool reaches = may_work(state, *entry) && !(are_dead && is_own) &&
                           island_of(state, entry->far_from(device)) == kMainPart;
      now.add(host, fabric, reaches, entry->link->expected_gbps);
      without_them.add(host, fabric, is_own || stranded, entry->link->expected_gbps);
    }
  }
  return now.is_cut_off(host) && !without_them.is_cut_off(host);
}

}  // namespace fabscope
