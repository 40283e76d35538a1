#include "health/topology/shared_far_ends.h"

#include <algorithm>

namespace fabscope {
namespace {

const Port* read_now(const SourceEntry& source, const PortRef& port) {
  const Device* device = find_device(*source.info.latest, port.device);
  return device ? find_port(*device, Fabric::ethernet, port.port) : nullptr;
}

// The switch's port on the link that has this far end, which must be known by hearsay alone.
const Port* first_hearer(State& state, const SourceEntry& source, const PortRef& far) {
  const LinkEntry* first = state.link_at(Fabric::ethernet, far);
  if (!first || !first->link->wire.b || first->link->sources.size() > 1 || read_now(source, far))
    return nullptr;
  const Wire& wire = first->link->wire;
  return read_now(source, wire.a == far ? *wire.b : wire.a);
}

}  // namespace

void note_second_hearers(State& state, const SourceEntry& source) {
  if (!source.info.is_sweep()) return;
  for (LinkEntry* entry : source.links) {
    const Wire& wire = entry->link->wire;
    const Port* port = wire.fabric == Fabric::ethernet && !wire.b ? read_now(source, wire.a) : nullptr;
    if (!port || !port->remote || !has_signal(port->state)) continue;
    const Port* first = first_hearer(state, source, *port->remote);
    const std::vector<PortRef> heard{*port->remote};
    if (first && has_signal(first->state) && entry->memory->also_hears != heard)
      entry->memory.edit().also_hears = heard;
  }
}

LinkEntry* second_hearer(State& state, const SourceEntry& source, const Wire& wire) {
  if (wire.fabric != Fabric::ethernet || !wire.b || !source.info.is_sweep()) return nullptr;
  for (const bool is_a_near : {true, false}) {
    const PortRef& far = is_a_near ? *wire.b : wire.a;
    const auto is_far = [&](const PortRef& heard) {
      return heard.port == far.port && state.identities.resolve(heard.device) == far.device;
    };
    LinkEntry* second = state.link_at(wire.fabric, is_a_near ? wire.a : *wire.b);
    if (!second || second->link->wire.b || std::ranges::none_of(second->memory->also_hears, is_far)) continue;
    const Port* first = first_hearer(state, source, far);
    if (first && !has_signal(first->state)) return second;
  }
  return nullptr;
}

}  // namespace fabscope
