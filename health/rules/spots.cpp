#include "health/rules/spots.h"

#include "base/ranges.h"

namespace fabscope {
namespace {

bool is_news(const State& state, const LinkEntry& entry, const Spot& spot) {
  const Evidence known = gather_evidence(state, entry);
  const Port& port = spot.port;
  if (port.state == PortState::unknown || spot.time <= known.time) return false;
  // A port whose far end is switched off reads down.
  if (!has_signal(port.state)) return known.state < port.state;
  // The cable may have been put elsewhere, which only a sweep can tell.
  const PortRef* far = entry.link->end(1 - spot.end);
  return far && port.remote == *far &&
         (known.state != port.state || or_else(port.rate, known.rate) != known.rate);
}

}  // namespace

Spots find_spots(const State& state, const Snapshot& partial) {
  Spots spots;
  for (const Device& device : partial.devices) {
    for (const Port& port : device.ports) {
      const PortRef ref{device.id, port.port};
      LinkEntry* entry = state.link_at(port.fabric, ref);
      if (!entry || !entry->reported_by(partial.source)) continue;
      Spot spot{partial.source, partial.time, entry->link->wire.a == ref ? End{0} : End{1}, port};
      spot.port.counters = {};
      // As in a sweep, the end with the worse state speaks for the link.
      if (const Spot* other = value_at(spots, entry);
          is_news(state, *entry, spot) && (!other || other->port.state < port.state))
        spots[entry] = std::move(spot);
    }
  }
  return spots;
}

std::vector<Sample> take_spots(State& state, const SourceEntry& source, const Spots& spots) {
  LinkSet near;
  std::set<std::string> units;
  for (const auto& [entry, spot] : spots) {
    entry->memory.edit().spot = {spot};
    for (const DeviceEntry* device : entry->joins()) units.insert(unit_of(*device));
  }
  for (const std::string& unit : units) near.merge(links_of_unit(state, unit));
  std::vector<Sample> samples;
  for (LinkEntry* entry : near) {
    if (!source.links.contains(entry)) continue;
    Sample& sample = samples.emplace_back(Sample{entry, gather_evidence(state, *entry)});
    track_state(state, *entry, sample.evidence, &sample);
  }
  return samples;
}

void expire_spot(const Topology& topology, LinkEntry& entry) {
  if (entry.memory->spot.empty()) return;
  const SourceEntry* source = value_at(topology.sources, entry.memory->spot.front().source);
  if (!source || source->info.time >= entry.memory->spot.front().time) entry.memory.edit().spot.clear();
}

}  // namespace fabscope
