#include "health/topology/far_ends.h"

#include <algorithm>

#include "base/ranges.h"
#include "graph/port_aliases.h"
#include "health/topology/wiring.h"

namespace fabscope {
namespace {

bool is_ethernet(const Port& port) { return port.fabric == Fabric::ethernet; }

// A card with one port is at the other end by that port, whatever it was announced as.
const Port* only_port(Kind kind, const std::vector<Port>& ports) {
  return kind == Kind::adapter && std::ranges::count_if(ports, is_ethernet) == 1
             ? first_where(ports, is_ethernet)
             : nullptr;
}

class FarEnds {
 public:
  FarEnds(State& state, Snapshot& snapshot)
      : state_(state), snapshot_(snapshot), previous_(state.view.sources.find(snapshot.source)) {}

  void match() {
    std::set<Interned> abandoned;
    for (Device& device : snapshot_.devices) {
      if (std::ranges::none_of(device.ports, is_ethernet)) continue;
      rename_known_ends(device);
      for (Port& port : device.ports) {
        if (!is_ethernet(port) || !port.remote) continue;
        const Interned announced = port.remote->device;
        match({device.id, port.port}, port, *port.remote);
        if (port.remote && port.remote->device != announced) abandoned.insert(announced);
      }
    }
    if (abandoned.empty()) return;
    for (const Device& device : snapshot_.devices) {
      if (!device.ports.empty()) abandoned.erase(device.id);
      for (const Port& port : device.ports) {
        if (port.remote) abandoned.erase(port.remote->device);
      }
    }
    std::erase_if(snapshot_.devices, [&](const Device& device) { return abandoned.contains(device.id); });
  }

 private:
  // Those of the other sources that have read its ports.
  std::vector<Sighting> readings_of(const Interned& id) const {
    const DeviceEntry* device = value_at(state_.devices, id);
    std::vector<Sighting> readings = device ? device->sightings : std::vector<Sighting>{};
    std::erase_if(readings, [&](const Sighting& seen) {
      const Source& source = seen.source->info;
      return source.id == snapshot_.source || source.count_ports(*seen.device) == 0;
    });
    return readings;
  }

  void match(const PortRef& own, Port& port, PortRef& remote) {
    LinkEntry* entry = state_.link_at(Fabric::ethernet, own);
    const End far_end = entry && entry->link->wire.a == own ? 1 : 0;
    const PortRef* known = entry ? entry->link->end(far_end) : nullptr;
    if (known && *known == remote) return;
    if (const Device* listed = find_device(snapshot_, remote.device.str());
        listed && !listed->ports.empty()) {
      if (is_being_plugged_in(own, port, *listed)) port.remote.reset();
      return;
    }
    const std::vector<Sighting> readings = readings_of(remote.device);
    for (const Sighting& seen : readings) {
      const std::vector<Port> ports = seen.source->info.ports(*seen.device);
      const Port* far = port_known_as(ports, remote.port.str());
      if (!far) far = only_port(seen.device->kind, ports);
      if (far) return rename_far_port(port, far->port);
    }
    if (!known) return;
    // An address is one port's, whether the host's lldpd names that port or only the card's firmware speaks.
    if (known->device == remote.device && remote.device.starts_with(kByAddress) && readings.empty()) {
      if (remote.device.str().ends_with(remote.port.str())) return rename_far_port(port, known->port);
      if (has_signal(port.state)) rename_end(state_, *entry, far_end, remote.port);
      return;
    }
    // Its switch is silent just now, and it announces what it did before.
    const auto old = previous_ ? previous_->port(Fabric::ethernet, own) : nullptr;
    const bool is_as_before =
        old && old->remote == *known && contains(old->details, Detail{kFarPortAnnounced, remote.port});
    // What was announced is nothing that anyone reads, and the known far end still says that it is here.
    if ((known->device == remote.device && is_as_before) || (readings.empty() && leads_to(*known, own))) {
      remote.device = known->device;
      rename_far_port(port, known->port);
    }
  }

  // The ends of a new cable are read seconds apart, so one may still be down. That is a fault only if it
  // lasts.
  bool is_being_plugged_in(const PortRef& own, const Port& port, const Device& far_switch) const {
    const Port* far = find_port(far_switch, Fabric::ethernet, port.remote->port.str());
    const auto old = previous_ && snapshot_.interval ? previous_->port(Fabric::ethernet, own) : nullptr;
    return old && !has_signal(old->state) && far && !has_signal(far->state);
  }

  bool leads_to(const PortRef& from, const PortRef& to) const {
    return std::ranges::any_of(readings_of(from.device), [&](const Sighting& seen) {
      const Source& source = seen.source->info;
      const auto port = source.port(*seen.device, Fabric::ethernet, from.port.str());
      return source.silent_after >= state_.now() && port && port->remote == to;
    });
  }

  // Links that were known from their other end, before this device was read.
  void rename_known_ends(const Device& device) {
    const DeviceEntry* known = value_at(state_.devices, device.id);
    if (!known) return;
    for (LinkEntry* entry : std::vector(known->links)) {
      if (entry->fabric() != Fabric::ethernet || !entry->link->wire.b) continue;
      const End end = entry->end_at(known);
      const std::string& name = entry->link->end(end)->port;
      if (find_port(device, Fabric::ethernet, name)) continue;
      const Port* port = port_known_as(device.ports, name);
      const auto has_it = [&](const Sighting& seen) { return seen.port(*entry, end) != nullptr; };
      if (!port && std::ranges::none_of(known->sightings, has_it) && !entry->reported_by(snapshot_.source))
        port = only_port(device.kind, device.ports);
      if (port) rename_end(state_, *entry, end, port->port);
    }
  }

  State& state_;
  Snapshot& snapshot_;
  const Source* previous_;
};

}  // namespace

bool is_silent_switch(const DeviceEntry& device) {
  return device.is_switch() && std::ranges::any_of(device.sightings, [&](const Sighting& seen) {
           return std::ranges::any_of(seen.source->info.coverage.failures, [&](const Failure& failure) {
             return failure.code == kSwitchUnread && failure.device == device.info.id.str();
           });
         });
}

void match_far_ends(State& state, Snapshot& snapshot) {
  if (!state.links.empty()) FarEnds(state, snapshot).match();
}

}  // namespace fabscope
