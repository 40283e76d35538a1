#include "health/topology/evidence.h"

#include <algorithm>

#include "base/ranges.h"
#include "graph/combine.h"

namespace fabscope {
namespace {

bool is_silent(const State& state, const Source& source) { return source.silent_at(state.now()); }

// A link has signal at both ends or at neither, so a late report of a down is over if the far end has had
// signal since.
// So is a down that was read before this cable was put there.
void drop_overtaken_down(const State& state, const LinkEntry& entry, Evidence& evidence) {
  for (const End end : kEnds) {
    EndReading& own = evidence.ends[end];
    const EndReading& far = evidence.ends[1 - end];
    if (!own.source || has_signal(own.state) || !has_signal(far.state) || far.time <= own.time) continue;
    const bool is_late =
        state.step.reporting && own.source == &state.step.reporting->info && far.time - own.time > kSameRound;
    if (is_late || (entry.fabric() == Fabric::ethernet && !entry.reported_by(own.source->id))) own = {};
  }
}

// A link has one state, so what a partial snapshot read at one end also outdates a different one at the
// other.
void take_spot(const State& state, const LinkEntry& entry, Time until, Evidence& evidence) {
  for (const Spot& spot : entry.memory->spot) {
    const SourceEntry* source = value_at(state.sources, spot.source);
    if (!source || spot.time > until || spot.time <= source->info.time || is_silent(state, source->info))
      continue;
    if (EndReading& far = evidence.ends[1 - spot.end]; far.time < spot.time && far.state != spot.port.state)
      far = {};
    EndReading& own = evidence.ends[spot.end];
    if (own.time >= spot.time) continue;
    const auto port = std::make_shared<Port>(spot.port);
    if (own.port) complete_port(*port, *own.port);
    own = {port->state, port, &source->info, spot.time};
  }
}

// A whole dump of live links that has this end's device, and neither port.
bool is_missing_from(const Source& source, const LinkEntry& entry, End end) {
  const Snapshot& dump = *source.latest;
  const PortRef* far = entry.link->end(1 - end);
  return dump.complete && !dump.lists_down_ports && entry.reported_by(source.id) &&
         !(far && source.port(entry.fabric(), *far));
}

// A host's agent does not know what its port has enabled, nor the PCIe probe whether a GPU is busy. Without
// the others' part, a verdict would come and go as the sources take turns.
void complete_from_others(const State& state, const LinkEntry& entry, End end, Time until,
                          EndReading& reading) {
  for (const Sighting& seen : entry.devices[end]->sightings) {
    const Source& source = seen.source->info;
    if (&source == reading.source || source.time > until || is_silent(state, source)) continue;
    const auto other = seen.port(entry, end);
    if (!other) continue;
    auto completed = std::make_shared<Port>(*reading.port);
    const bool current = source.silent_after || reading.source->time - source.time <= kSameRound;
    complete_port(*completed,
                  current ? *other : Port{.enabled = other->enabled, .supported = other->supported});
    reading.port = std::move(completed);
  }
}

bool is_superseded(const State& state, const LinkEntry& entry, const Source& source, Time until) {
  const std::vector<Interned>& others = entry.link->sources;
  return !source.silent_after && others.size() > 1 && std::ranges::any_of(others, [&](const std::string& id) {
    return state.source(id).time <= until && source.is_superseded_by(state.source(id));
  });
}

EndReading read_end(const State& state, const LinkEntry& entry, End end, Time until, bool superseded_too,
                    const Source*& silent) {
  EndReading freshest;
  if (!entry.devices[end]) return freshest;
  for (const Sighting& seen : entry.devices[end]->sightings) {
    const Source& source = seen.source->info;
    if (source.time > until) continue;
    EndReading reading{.port = seen.port(entry, end), .source = &source, .time = source.time};
    if (reading.port) {
      reading.state = reading.port->state;
    } else if (is_missing_from(source, entry, end)) {
      reading.state = PortState::down;
    }
    if (reading.state == PortState::unknown ||
        (!superseded_too && is_superseded(state, entry, source, until)))
      continue;
    if (is_silent(state, source)) {
      silent = &source;
    } else if (!freshest.source || source.time > freshest.source->time) {
      freshest = reading;
    }
  }
  if (freshest.port && entry.devices[end]->sightings.size() > 1)
    complete_from_others(state, entry, end, until, freshest);
  return freshest;
}

// Where no source gives a state, a saved output may still give a module, an error rate or a pinned counter.
EndReading read_stateless_end(const State& state, const LinkEntry& entry, End end, Time until) {
  EndReading freshest;
  if (!entry.devices[end]) return freshest;
  for (const Sighting& seen : entry.devices[end]->sightings) {
    const Source& source = seen.source->info;
    if (source.time > until || source.silent_after || is_superseded(state, entry, source, until)) continue;
    const auto port = seen.port(entry, end);
    const bool has_news = port && port->state == PortState::unknown &&
                          (!port->module.empty() || !port->gauges.empty() || port->counters.any_saturated());
    if (has_news && (!freshest.source || source.time > freshest.time))
      freshest = {PortState::unknown, port, &source, source.time};
  }
  return freshest;
}

}  // namespace

std::optional<End> Evidence::only_end(PortState wanted) const {
  if ((ends[0].state == wanted) == (ends[1].state == wanted)) return std::nullopt;
  return ends[0].state == wanted ? 0 : 1;
}

Evidence gather_evidence(const State& state, const LinkEntry& entry, Time until) {
  Evidence evidence;
  for (const End end : kEnds) evidence.ends[end] = read_end(state, entry, end, until, false, evidence.silent);
  take_spot(state, entry, until, evidence);
  drop_overtaken_down(state, entry, evidence);
  for (const EndReading& reading : evidence.ends) {
    // The states are declared in the order in which one end overrules the other.
    evidence.state = std::max(evidence.state, reading.state);
    if (reading.source) evidence.time = std::max(evidence.time, reading.time);
  }
  for (const End end : kEnds) {
    if (evidence.state == PortState::unknown)
      evidence.ends[end] = read_stateless_end(state, entry, end, until);
  }
  if (!has_signal(evidence.state)) return evidence;

  // With the link known to be up, an old reading of the far end still says what that end can do.
  for (const End end : kEnds) {
    if (evidence.ends[end].source || entry.link->sources.size() < 2) continue;
    if (EndReading old = read_end(state, entry, end, until, true, evidence.silent); has_signal(old.state))
      evidence.ends[end] = std::move(old);
  }
  for (const EndReading& reading : evidence.ends) {
    if (!reading.port) continue;
    const Port& port = *reading.port;
    const Rate rate = lowest(port.rate, port.tx_rate);
    evidence.rate = reading.time == evidence.time ? lowest(evidence.rate, rate) : evidence.rate;
    evidence.supported = lowest(evidence.supported, or_else(port.supported, port.enabled));
  }
  for (const EndReading& reading : evidence.ends) {
    if (reading.port) evidence.rate = or_else(evidence.rate, reading.port->rate);
  }

  // One end's capability alone proves nothing: the other may be a slower card.
  const Port* a = evidence.ends[0].port.get();
  const Port* b = evidence.ends[1].port.get();
  if (a && b) {
    evidence.enabled = {std::min(a->enabled.width, b->enabled.width),
                        std::min(a->enabled.lane_gbps, b->enabled.lane_gbps)};
  } else if (a && !entry.link->wire.b && is_inside_host(entry.fabric())) {
    evidence.enabled = a->enabled;  // inside a host, an anonymous far end is built to match
  }
  return evidence;
}

}  // namespace fabscope
