#include "health/topology/wiring.h"
#include "base/ranges.h"
#include "health/topology/moves.h"
#include "health/topology/shared_far_ends.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

namespace fabscope {
namespace {

void insert_sorted(std::vector<Interned>& items, const Interned& item) {
  const auto at = std::lower_bound(items.begin(), items.end(), item);
  if (at == items.end() || *at != item) items.insert(at, item);
}

// What a snapshot leaves out is kept: a rebooting adapter shows its factory description, but is still in
// its host.
template <class Description>
void describe(State& state, DeviceEntry& entry, const Description& device) {
  KnownDevice& info = entry.info;
  if (device.kind != Kind::unknown) info.kind = device.kind;
  if (!device.name.empty()) info.name = device.name;
  if (!device.model.empty()) info.model = device.model;
  if (!device.vendor.empty()) info.vendor = device.vendor;
  info.placement = or_else(device.placement, info.placement);
  if (!device.host.empty() && device.host != info.host) state.set_host(entry, device.host);
  for (const Interned& alias : device.aliases) insert_sorted(info.aliases, alias);
}

// Sources may describe one device differently. The first in order decides, or it would change with every
// report; but a host knows best what is in it.
void describe_from_sightings(State& state, DeviceEntry& entry) {
  std::map<Interned, Interned> details;
  for (const bool has_ports : {false, true}) {  // one that only heard of it knows least
    for (auto seen = entry.sightings.rbegin(); seen != entry.sightings.rend(); ++seen) {
      if ((seen->source->info.count_ports(*seen->device) > 0) != has_ports) continue;
      describe(state, entry, *seen->device);
      for (const Detail& detail : seen->device->details) details[detail.name] = detail.value;
    }
  }
  for (const Sighting& seen : entry.sightings) {
    const std::string& host = seen.device->host;
    if (host != entry.info.host && !host.empty() && host == seen.source->info.host)
      state.set_host(entry, host);
  }
  entry.info.details.clear();
  for (const auto& [name, value] : details) entry.info.details.push_back({name, value});
}

// Points the devices at the new snapshot in place of the old. Returns the ids of both.
std::vector<std::string> replace_sightings(State& state, SourceEntry& source,
                                           std::shared_ptr<const Snapshot> snapshot) {
  std::vector<std::string> touched;
  if (source.info.latest) {
    for (const Device& device : source.info.latest->devices) {
      const auto found = state.devices.find(device.id);
      if (found == state.devices.end()) continue;
      std::erase_if(found->second.sightings, [&](const Sighting& seen) { return seen.source == &source; });
      if (!find_device(*snapshot, device.id)) touched.push_back(device.id);
    }
  }
  source.info.latest = std::move(snapshot);
  source.info.folded.reset();
  for (const Device& device : source.info.latest->devices) {
    auto& sightings = state.device(device.id).sightings;
    const auto at = std::ranges::find_if(
        sightings, [&](const Sighting& seen) { return seen.source->info.id > source.info.id; });
    sightings.insert(at, {&source, &device});
    touched.push_back(device.id);
  }
  return touched;
}

void move_links(State& state, DeviceEntry& from) {
  while (!from.links.empty()) {
    Link link = *from.links.back()->link;
    LinkMemory memory = *from.links.back()->memory;
    state.remove(*from.links.back());
    link.wire.a.device = state.identities.resolve(link.wire.a.device);
    if (link.wire.b) link.wire.b->device = state.identities.resolve(link.wire.b->device);
    const Wire& wire = link.wire;
    if (state.link_at(wire.fabric, wire.a) || (wire.b && state.link_at(wire.fabric, *wire.b))) continue;
    // A switch and a host's agent find a cable one after the other, and its history must stay one.
    if (wire.fabric != Fabric::ethernet || !wire.b) link.id = link_id(wire);
    state.step.disturbed.insert(&state.add(std::move(link), std::move(memory)));
  }
}

void rewrite_ids(State& state, SourceEntry& source) {
  const auto snapshot = std::make_shared<Snapshot>(*source.info.whole());
  state.identities.resolve(*snapshot);
  replace_sightings(state, source, snapshot);
  for (Baseline& baseline : source.baselines)
    baseline.port.device = state.identities.resolve(baseline.port.device);
  std::sort(source.baselines.begin(), source.baselines.end());
  state.resting.wake(source.info.host);
  state.publish(source, FoldedSnapshot(*snapshot));
}

// Returns the devices that lost a link, and may now have none.
std::vector<std::string> retire(State& state, LinkEntry& old, const Wire& successor) {
  const auto devices = mapped(old.joins(), [](const DeviceEntry* device) { return device->info.id.str(); });
  if (old.link->wire.b) {
    const bool keeps_a = successor.a == old.link->wire.a || successor.b == old.link->wire.a;
    const End kept = keeps_a ? 0 : 1;
    const PortRef& partner = successor.a == *old.link->end(kept) ? *successor.b : successor.a;
    const DeviceEntry& former = *old.devices[1 - kept];
    const bool replaced = former.sightings.empty() && !state.view.devices.find(partner.device);
    state.record(replaced ? EventKind::replaced : EventKind::moved,
                 fmt::format("{} now leads to {}{}", old.end_name(kept),
                             state.device(partner.device).info.title(partner.port),
                             replaced ? fmt::format(", a new device in place of {}", former.info.id) : ""),
                 old);
  }
  state.remove(old);
  return devices;
}

// So that naming a far end makes no second event and no second incident.
void hand_over_verdict(State& state, const LinkEntry& old, Link& link) {
  link.state = old.link->state;
  link.status = old.link->status;
  link.since = old.link->since;
  link.reasons = old.link->reasons;
  if (!old.is_troubled()) return;
  SharedMap(state.view.incidents).for_each([&](const Incident& incident) {
    if (incident.subject != old.link->id) return;
    Incident moved = incident;
    moved.subject = link.id;
    state.step.changes.incidents.insert(moved.id);
    state.view.incidents.put(std::move(moved));
  });
}

LinkEntry& add_link(State& state, Link link, LinkMemory memory, std::vector<std::string>& touched) {
  LinkEntry& entry = state.add(std::move(link), std::move(memory));
  for (const DeviceEntry* device : entry.joins()) {
    if (device->sightings.empty()) touched.push_back(device->info.id);
  }
  return entry;
}

LinkEntry& connect(State& state, const Wire& wire, bool announce, std::vector<std::string>& touched,
                   std::set<std::string>& succeeded, MoveFinder& moves) {
  LinkEntry* known = state.link_at(wire.fabric, wire.a);
  // A far end that did not answer this time is not a new partner.
  if (known && (!wire.b || known->link->wire == wire)) return *known;
  std::string id = link_id(wire);
  if (known && link_id(known->link->wire) == id) return *known;
  if (LinkEntry* namesake = state.find_link(id)) {  // it has kept the id of its ends' earlier names
    for (const DeviceEntry* device : namesake->joins()) touched.push_back(device->info.id);
    state.remove(*namesake);
  }

  LinkMemory memory;
  Link link{.id = std::move(id), .wire = wire};
  for (const PortRef* port : {&wire.a, wire.b ? &*wire.b : nullptr}) {
    LinkEntry* old = port ? state.link_at(wire.fabric, *port) : nullptr;
    if (!old) continue;
    if (!old->link->wire.b) {  // the same cable, whose far end now has a name
      memory = *old->memory;
      memory.below_peers.reset();
      memory.also_hears.clear();
      hand_over_verdict(state, *old, link);
      const End end = port == &wire.a ? 0 : 1;
      for (Rise& rise : memory.rises) rise.end = end;
      for (CounterMark& mark : memory.pinned) mark.witness.end = end;
      for (CounterMark& mark : memory.first_totals) mark.witness.end = end;
    }
    // On other ports of the same two devices, it can do what it did before.
    if (wire.b && old->link->wire.b && wire.a.device == old->link->wire.a.device &&
        wire.b->device == old->link->wire.b->device && old->memory->best.gbps() > memory.best.gbps()) {
      memory.best = old->memory->best;
      memory.accepted = old->memory->accepted;
    }
    moves.leave(*old);
    for (std::string& device : retire(state, *old, wire)) {
      if (state.device(device).sightings.empty()) succeeded.insert(device);
      touched.push_back(std::move(device));
    }
  }
  LinkEntry& entry = add_link(state, std::move(link), std::move(memory), touched);
  moves.arrive(entry);
  if (announce) state.record(EventKind::link_added, "first seen", entry);
  return entry;
}

void add_witness(LinkEntry& entry, SourceEntry& source) {
  if (entry.reported_by(source.info.id)) return;
  insert_sorted(entry.link.edit().sources, source.info.id);
  source.links.insert(source.links.end(), &entry);
}

// A port without signal, or with counters alone, makes no wire, but speaks of the link that another source
// has seen there.
void witness_dead_ports(State& state, SourceEntry& source) {
  if (state.sources.size() == 1) return;
  for (const Device& device : source.info.latest->devices) {
    for (const Port& port : device.ports) {
      if (has_signal(port.state) || (port.state == PortState::unknown && port.counters.empty())) continue;
      if (LinkEntry* entry = state.link_at(port.fabric, {device.id, port.port})) add_witness(*entry, source);
    }
  }
}

// A link with an anonymous far end never gets a new partner. So when another card takes the slot of one
// that is gone, such links pass to it: what the old card had, the new one is expected to have.
void pass_to_successor(State& state, DeviceEntry& device) {
  if (!device.sightings.empty()) return;
  const Interned* slot = first_where(device.info.aliases, [&](const std::string& alias) {
    return alias.starts_with("pci:") && state.identities.resolve(alias) != device.info.id &&
           state.devices.contains(state.identities.resolve(alias));
  });
  if (!slot) return;
  const std::string successor = state.identities.resolve(*slot);
  bool passed = false;
  for (LinkEntry* entry : std::vector(device.links)) {
    if (entry->link->wire.b) continue;
    Link link{.wire = {entry->fabric(), {successor, entry->link->wire.a.port}},
              .sources = entry->link->sources};
    link.id = link_id(link.wire);
    state.remove(*entry);
    passed = true;
    if (!state.link_at(link.wire.fabric, link.wire.a))
      state.step.disturbed.insert(&state.add(std::move(link), {}));
  }
  if (passed)
    state.record(EventKind::replaced,
                 fmt::format("{} is a new device, {}, in place of {}", device.info.display_name(), successor,
                             device.info.id),
                 device.info);
}

// A host lists all of a device's ports. One that has gone just as another of its fabric came was renamed.
void retire_renamed_ports(State& state, const SourceEntry& source, const Source& previous) {
  const Snapshot& snapshot = *source.info.latest;
  if (source.info.is_sweep() || !snapshot.complete || !snapshot.lists_down_ports) return;
  const std::shared_ptr<const Snapshot> before = previous.whole();
  for (const Device& old : before->devices) {
    const Device* device = find_device(snapshot, old.id);
    for (const Port& port : old.ports) {
      if (!device || find_port(*device, port.fabric, port.port) || port.fabric == Fabric::pcie) continue;
      const auto is_new = [&](const Port& other) {
        return other.fabric == port.fabric && !find_port(old, other.fabric, other.port);
      };
      LinkEntry* entry = state.link_at(port.fabric, {old.id, port.port});
      if (!entry || std::ranges::none_of(device->ports, is_new)) continue;
      state.record(EventKind::renamed, "its port has a new name, and this link is retired", *entry);
      state.remove(*entry);
    }
  }
}

// A filtered dump knows an adapter only by its description. It is the one of that name which is known at the
// same switch port, and the one which a later, fuller dump gives that name.
void match_names(State& state, Snapshot& snapshot) {
  std::map<std::string, std::string> known;
  for (Device& device : snapshot.devices) {
    if (device.id.starts_with("ib:")) {
      Interned alias = std::string(kByName) + device.name;
      if (state.devices.contains(alias)) device.aliases.push_back(std::move(alias));
    }
    // A GPU that is too broken to give its id still has its number.
    if (const DeviceSet* own =
            device.id.starts_with(kStandIn) ? value_at(state.hosts, device.host) : nullptr) {
      for (const DeviceEntry* other : *own) {
        if (other->info.name == device.name && !other->info.id.starts_with(kStandIn) &&
            !find_device(snapshot, other->info.id))
          known[device.id] = other->info.id;
      }
    }
    for (Port& port : device.ports) {
      if (!port.remote || !port.remote->device.starts_with(kByName)) continue;
      const LinkEntry* entry = state.link_at(port.fabric, {state.identities.resolve(device.id), port.port});
      for (const DeviceEntry* end : entry ? entry->devices : std::array<DeviceEntry*, 2>{}) {
        if (end && end->info.name == port.remote->device.str().substr(kByName.size()))
          known[port.remote->device] = end->info.id;
      }
    }
  }
  if (known.empty()) return;
  rename_devices(snapshot,
                 [&](const Interned& id) { return known.contains(id) ? Interned(known.at(id)) : id; });
}

// Between two devices that were replaced at once, a link has no port left to get a new partner.
void retire_links_among(State& state, const std::set<std::string>& succeeded) {
  for (const std::string& id : succeeded) {
    for (LinkEntry* entry : LinkSet(state.device(id).links.begin(), state.device(id).links.end())) {
      const Wire& wire = entry->link->wire;
      if (!wire.b || !succeeded.contains(wire.a.device) || !succeeded.contains(wire.b->device)) continue;
      state.record(EventKind::replaced, "the devices at both of its ends were replaced", *entry);
      state.remove(*entry);
    }
  }
}

// A replaced switch takes its aggregation node along, and that link's ports never get a new partner.
void drop_if_gone(State& state, DeviceEntry& device) {
  if (!device.sightings.empty() || is_inside_switch(device.info)) return;
  while (device.info.id.starts_with(kStandIn) && !device.links.empty()) state.remove(*device.links.back());
  const auto is_inside = [](const LinkEntry* entry) {
    return !entry->is_cable() && entry->devices[1] && entry->devices[0]->sightings.empty() &&
           entry->devices[1]->sightings.empty();
  };
  if (!std::ranges::all_of(device.links, is_inside)) return;
  while (!device.links.empty()) {
    LinkEntry& entry = *device.links.back();
    DeviceEntry& inner = *entry.far_from(&device);
    state.remove(entry);
    if (inner.links.empty()) state.remove(inner);
  }
}

}  // namespace

void rename_end(State& state, LinkEntry& entry, End end, const Interned& port) {
  Link link = *entry.link;
  LinkMemory memory = *entry.memory;
  PortRef& own = end == 0 ? link.wire.a : link.wire.b.value();
  own.port = port;
  const bool is_known = state.link_at(link.wire.fabric, own) != nullptr;
  state.remove(entry);
  if (!is_known) state.step.disturbed.insert(&state.add(std::move(link), std::move(memory)));
}

void unify_devices(State& state, Snapshot& snapshot) {
  if (!state.links.empty()) match_names(state, snapshot);
  std::vector<std::string> replaced;
  for (const Device& device : snapshot.devices) {
    for (const Interned& alias : device.aliases) {
      // Known only as a far end so far, and now found to be this device.
      if (state.devices.contains(alias)) state.identities.learn(alias, {});
      const Interned owner = state.identities.resolve(alias);
      if (alias.starts_with("pci:") && owner != device.id) state.step.displaced.push_back(owner);
    }
    for (const Interned& id : state.identities.learn(device.id, device.aliases)) replaced.push_back(id);
  }
  state.identities.resolve(snapshot);

  std::set<std::string> outdated_sources;
  std::vector<std::string> merged;
  for (const std::string& id : replaced) {
    const auto found = state.devices.find(id);
    if (found == state.devices.end()) continue;
    DeviceEntry& loser = found->second;
    DeviceEntry& winner = state.device(state.identities.resolve(id));
    const KnownDevice own = winner.info;
    describe(state, winner, loser.info);
    describe(state, winner, own);
    insert_sorted(winner.info.aliases, id);
    merged.push_back(winner.info.id);
    for (const Sighting& seen : loser.sightings) outdated_sources.insert(seen.source->info.id);
    for (const LinkEntry* entry : loser.links) {
      outdated_sources.insert(entry->link->sources.begin(), entry->link->sources.end());
    }
    move_links(state, loser);
    state.remove(loser);
  }
  for (const std::string& source : outdated_sources) rewrite_ids(state, state.sources.at(source));
  for (const std::string& id : merged) state.publish(state.device(id));
}

void rewire(State& state, SourceEntry& source, std::shared_ptr<const Snapshot> snapshot,
            const Source* previous) {
  const bool announce = !source.links.empty();
  std::vector<std::string> touched = replace_sightings(state, source, std::move(snapshot));

  std::set<Interned> regrouped;  // a host's GPUs change their domain together, which is one event
  for (const Device& device : source.info.latest->devices) {
    DeviceEntry& entry = state.device(device.id);
    const std::string old_name = entry.info.name;
    const Interned old_domain = entry.info.placement.domain;
    describe_from_sightings(state, entry);
    // What a source has just read is newer than what another read.
    Placement& placement = entry.info.placement =
        or_else(device.placement, or_else({.domain = old_domain}, entry.info.placement));
    if (!old_domain.empty() && placement.domain != old_domain && regrouped.insert(entry.info.host).second) {
      state.record(EventKind::domain,
                   fmt::format("{} has moved from the NVLink domain {} to {}", entry.owner(), old_domain,
                               placement.domain),
                   entry.info);
    }
    // A further source's word for it is no rename.
    if (!old_name.empty() && old_name != entry.info.name &&
        (entry.sightings.size() == 1 || (previous && find_device(*previous->latest, device.id)))) {
      state.record(EventKind::renamed, fmt::format("{} is now called {}", old_name, entry.info.name),
                   entry.info);
    }
  }

  if (previous) retire_renamed_ports(state, source, *previous);
  std::vector<Wire> wires = join_ports(*source.info.latest);
  std::set<std::string> succeeded;  // gone, and another device has one of their cables
  if (state.links.empty()) {        // no port has a past to look up, and none is in two wires
    state.links.reserve(wires.size());
    for (Wire& wire : wires) {
      std::string id = link_id(wire);
      add_witness(add_link(state, {.id = std::move(id), .wire = std::move(wire)}, {}, touched), source);
    }
  } else {
    MoveFinder moves(state);
    for (const Wire& wire : wires) {
      LinkEntry* unmoved = second_hearer(state, source, wire);
      add_witness(unmoved ? *unmoved : connect(state, wire, announce, touched, succeeded, moves), source);
    }
  }
  retire_links_among(state, succeeded);
  witness_dead_ports(state, source);
  note_second_hearers(state, source);

  for (std::string& id : std::exchange(state.step.displaced, {})) touched.push_back(std::move(id));
  for (const std::string& id : touched) {
    const auto found = state.devices.find(id);
    if (found == state.devices.end()) continue;
    DeviceEntry& device = found->second;
    pass_to_successor(state, device);
    drop_if_gone(state, device);
    device.info.seen = !device.sightings.empty();
    if (device.info.seen || !device.links.empty()) {
      state.publish(device);
    } else {
      state.remove(device);
    }
  }
}

}  // namespace fabscope
