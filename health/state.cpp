#include "health/topology/state.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace fabscope {

std::shared_ptr<const Port> Sighting::port(const LinkEntry& entry, End end) const {
  return source->info.port(*device, entry.link->wire.fabric, entry.link->end(end)->port);
}

bool LinkEntry::is_cable() const {
  return std::ranges::none_of(
      devices, [](const DeviceEntry* device) { return device && is_inside_switch(device->info); });
}

bool LinkEntry::is_troubled() const {
  if (link->status == Status::unknown)
    return !link->has_reason(Reason::not_monitored) && !link->is_starting();
  return link->status != Status::healthy && link->status != Status::disabled;
}

bool LinkEntry::reported_by(const std::string& source) const {
  return std::binary_search(link->sources.begin(), link->sources.end(), source);
}

std::string LinkEntry::end_name(End end) const {
  const PortRef* ref = link->end(end);
  return ref ? devices[end]->info.title(ref->port) : "(unknown)";
}

std::string LinkEntry::name() const { return fmt::format("{} - {}", end_name(0), end_name(1)); }

const Source* State::sweep_of(const LinkEntry& entry) const {
  for (const std::string& id : entry.link->sources) {
    if (const Source& known = source(id); known.host.empty()) return &known;
  }
  return nullptr;
}

bool State::sees(const DeviceEntry& device) const {
  return std::ranges::any_of(device.sightings, [&](const Sighting& seen) {
    const Source& part = seen.source->info;
    const auto whole =
        part.coverage.complete ? sources.end() : sources.find(part.id.substr(0, part.id.rfind('-')));
    return whole == sources.end() || !part.is_superseded_by(whole->second.info);
  });
}

Time State::read_until(const LinkEntry& entry) const {
  Time time;
  for (const std::string& id : entry.link->sources) time = std::max(time, source(id).time);
  return time;
}

DeviceEntry& State::device(const Interned& id) {
  const auto [found, added] = devices.try_emplace(id);
  if (added) found->second.info.id = id;
  return found->second;
}

void State::set_host(DeviceEntry& device, const std::string& host) {
  if (const auto old = hosts.find(device.info.host); old != hosts.end()) {
    old->second.erase(&device);
    if (old->second.empty()) hosts.erase(old);
  }
  resting.wake(std::exchange(device.info.host, host));
  if (!host.empty()) hosts[host].insert(&device);
}

void State::publish(DeviceEntry& device) {
  const KnownDevice* published = view.devices.find(device.info.id);
  if (published && *published == device.info) return;
  resting.wake(device.info.host);
  const Interned before = published ? hostless_name(*published) : Interned();
  const Interned name = hostless_name(device.info);
  if (name != before) {
    device.info.has_namesake = !name.empty() && by_name.contains(name);
    if (!name.empty()) by_name[name].insert(&device);
    if (!before.empty()) by_name[before].erase(&device);
  }
  view.devices.put(device.info);
  changes.devices.insert(device.info.id);
  if (name == before) return;
  for (const std::string& other : {before, name}) {
    // One more or fewer among many changes nothing.
    if (!other.empty() && by_name.at(other).size() <= 2) mark_namesakes(other);
  }
}

void State::mark_namesakes(const std::string& name) {
  const DeviceSet& all = by_name.at(name);
  for (DeviceEntry* device : all) {
    const bool has_namesake = all.size() > 1;
    if (std::exchange(device->info.has_namesake, has_namesake) == has_namesake) continue;
    KnownDevice published = *view.devices.find(device->info.id);
    published.has_namesake = has_namesake;
    view.devices.put(std::move(published));
    changes.devices.insert(device->info.id);
  }
  if (all.empty()) by_name.erase(name);
}

void State::publish(SourceEntry& source, FoldedSnapshot snapshot) {
  const std::shared_ptr<const Snapshot> sighted = source.info.latest;
  const Source* published = view.sources.find(source.info.id);
  if (!published || !snapshot.shares_outline(*published->folded)) changes.outlines.insert(source.info.id);
  changes.baselines[source.info.id] = source.baselines;
  source.info.take(std::move(snapshot));
  view.sources.put(source.info);
  if (sighted == source.info.latest) return;
  for (const Device& listed : source.info.latest->devices) {
    for (Sighting& seen : device(listed.id).sightings) {
      if (seen.source == &source) seen.device = &listed;
    }
  }
}

void State::remove(DeviceEntry& device) {
  const std::string id = device.info.id;
  set_host(device, "");
  identities.forget(id, device.info.aliases);
  if (const KnownDevice* published = view.devices.find(id); published && !hostless_name(*published).empty()) {
    const std::string name = published->name;
    by_name.at(name).erase(&device);
    mark_namesakes(name);
  }
  view.devices.erase(id);
  changes.devices.insert(id);
  devices.erase(id);
}

LinkEntry& State::add(CopyOnWrite<Link> link, CopyOnWrite<LinkMemory> memory) {
  LinkEntry& entry =
      **links.insert(std::make_unique<LinkEntry>(LinkEntry{std::move(link), std::move(memory)})).first;
  for (const End end : kEnds) {
    if (const PortRef* ref = entry.link->end(end)) entry.devices[end] = &device(ref->device);
  }
  if (!entry.memory->move.empty()) moved.insert(&entry);
  entry.devices[0]->links.push_back(&entry);
  if (entry.devices[1] && entry.devices[1] != entry.devices[0]) entry.devices[1]->links.push_back(&entry);
  for (const std::string& source : entry.link->sources) sources.at(source).links.insert(&entry);
  return entry;
}

LinkEntry& State::the_link(const std::string& id) const {
  if (LinkEntry* entry = find_link(id)) return *entry;
  throw Error(fmt::format("no link {}", in_quotes(id)), Error::Cause::not_found);
}

LinkEntry* State::find_link(std::string_view id) const {
  const auto found = links.find(id);
  return found != links.end() ? found->get() : nullptr;
}

LinkEntry* State::link_at(Fabric fabric, const PortRef& port) {
  const auto found = devices.find(port.device);
  if (found == devices.end()) return nullptr;
  const auto is_port = [&](const PortRef& end) { return end.port == port.port && end.device == port.device; };
  for (LinkEntry* entry : found->second.links) {
    const Wire& wire = entry->link->wire;
    if (wire.fabric == fabric && (is_port(wire.a) || (wire.b && is_port(*wire.b)))) return entry;
  }
  return nullptr;
}

void State::publish(LinkEntry& entry) {
  if (entry.memory.settle(last_memory)) {
    changes.link_memory.emplace_back(entry.link->id, last_memory = entry.memory.settled());
    wake_hosts(entry);
  }
  if (entry.link->revised < now() && entry.link.has_changed()) entry.link.edit().revised = now();
  if (!entry.link.settle()) return;
  link_updates.emplace_back(entry.link->id, entry.link.settled());
  wake_hosts(entry);
}

void State::wake_hosts(const LinkEntry& entry) {
  for (const DeviceEntry* device : entry.devices) {
    if (device) resting.wake(device->info.host);
  }
}

void State::update_view() {
  const auto by_id = [](const auto& a, const auto& b) { return a.first < b.first; };
  std::ranges::stable_sort(link_updates, by_id);
  std::vector<std::shared_ptr<const Link>> changed;
  for (auto update = link_updates.begin(); update != link_updates.end(); ++update) {
    if (update + 1 != link_updates.end() && update[1].first == update->first) continue;
    if (update->second) {
      changed.push_back(update->second);
    } else {
      view.links.erase(update->first);
    }
    changes.links.insert(changes.links.end(), update->first);
  }
  view.links.put_all(std::move(changed));
  link_updates = {};
}

void State::remove(LinkEntry& entry) {
  const std::string id = entry.link->id;
  for (DeviceEntry* device : entry.devices) {
    if (device) std::erase(device->links, &entry);
  }
  for (const std::string& source : entry.link->sources) sources.at(source).links.erase(&entry);

  wake_hosts(entry);
  disturbed.erase(&entry);
  islands.reset();
  trouble_changed |= troubled.erase(&entry) + moved.erase(&entry) > 0;
  link_updates.emplace_back(id, nullptr);
  changes.link_memory.emplace_back(id, nullptr);
  links.erase(links.find(std::string_view(id)));
}

void State::record(EventKind kind, std::string text) {
  changes.events.push_back({.time = now(), .kind = kind, .text = std::move(text)});
}

void State::record(EventKind kind, std::string text, const KnownDevice& device) {
  record(kind, std::move(text));
  changes.events.back().devices[0] = device.id;
  changes.events.back().hosts[0] = device.host;
}

void State::record(EventKind kind, const std::string& text, const LinkEntry& entry) {
  changes.events.push_back(event_of(kind, text, entry));
}

Event State::event_of(EventKind kind, const std::string& text, const LinkEntry& entry) const {
  Event event{.time = now(), .kind = kind, .text = fmt::format("{}: {}", entry.name(), text)};
  event.link = entry.link->id;
  event.fabric = entry.link->wire.fabric;
  for (const End end : kEnds) {
    if (!entry.devices[end]) continue;
    event.devices[end] = entry.devices[end]->info.id;
    event.hosts[end] = entry.devices[end]->info.host;
  }
  return event;
}

}  // namespace fabscope
