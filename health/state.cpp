#include "health/state.h"

#include <fmt/core.h>

#include <algorithm>

namespace fabscope {

std::shared_ptr<const Port> Sighting::port(const LinkEntry& entry, End end) const {
  return source->info.port(*device, entry.link->wire.fabric, entry.link->end(end)->port);
}

bool LinkEntry::is_cable() const {
  return std::none_of(devices.begin(), devices.end(), [](const DeviceEntry* device) {
    return device && device->info.kind == Kind::aggregation_node;
  });
}

bool LinkEntry::is_troubled() const {
  if (link->status == Status::unknown)
    return !link->has_reason("not_monitored") && !link->has_reason("booting");
  return link->status != Status::healthy && link->status != Status::disabled;
}

bool LinkEntry::reported_by(const std::string& source) const {
  return std::binary_search(link->sources.begin(), link->sources.end(), source);
}

std::string LinkEntry::end_name(End end) const {
  const PortRef* ref = link->end(end);
  return ref ? fmt::format("{}/{}", devices[end]->info.display_name(), ref->port) : "(unknown)";
}

std::string LinkEntry::name() const { return fmt::format("{} - {}", end_name(0), end_name(1)); }

DeviceEntry& State::device(const std::string& id) {
  const auto [found, added] = devices.try_emplace(id);
  if (added) found->second.info.id = id;
  return found->second;
}

void State::set_host(DeviceEntry& device, const std::string& host) {
  if (const auto old = hosts.find(device.info.host); old != hosts.end()) {
    old->second.erase(&device);
    if (old->second.empty()) hosts.erase(old);
  }
  device.info.host = host;
  if (!host.empty()) hosts[host].insert(&device);
}

void State::publish(const DeviceEntry& device) {
  const KnownDevice* published = view.devices.find(device.info.id);
  if (published && *published == device.info) return;
  view.devices.put(device.info);
  changes.devices.insert(device.info.id);
}

void State::follow(const SourceEntry& source) {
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
  view.devices.erase(id);
  changes.devices.insert(id);
  devices.erase(id);
}

LinkEntry& State::add(Draft<Link> link, Draft<LinkMemory> memory) {
  LinkEntry& entry = links[link->id];
  entry.link = std::move(link);
  entry.memory = std::move(memory);
  for (const End end : kEnds) {
    if (const PortRef* ref = entry.link->end(end)) entry.devices[end] = &device(ref->device);
  }
  entry.devices[0]->links.push_back(&entry);
  if (entry.devices[1] && entry.devices[1] != entry.devices[0]) entry.devices[1]->links.push_back(&entry);
  for (const std::string& source : entry.link->sources) sources.at(source).links.insert(&entry);
  return entry;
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
  if (entry.memory.settle(last_memory))
    changes.link_memory.emplace_back(entry.link->id, last_memory = entry.memory.settled());
  if (entry.link.settle()) link_updates.emplace_back(entry.link->id, entry.link.settled());
}

void State::update_view() {
  const auto by_id = [](const auto& a, const auto& b) { return a.first < b.first; };
  std::stable_sort(link_updates.begin(), link_updates.end(), by_id);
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
  timed.erase(&entry);
  disturbed.erase(&entry);
  trouble_changed |= troubled.erase(&entry) > 0;
  link_updates.emplace_back(id, nullptr);
  changes.link_memory.emplace_back(id, nullptr);
  links.erase(id);
}

void State::record(std::string kind, std::string text) {
  changes.events.push_back({.time = now(), .kind = std::move(kind), .text = std::move(text)});
}

void State::record(std::string kind, std::string text, const KnownDevice& device) {
  record(std::move(kind), std::move(text));
  changes.events.back().devices[0] = device.id;
  changes.events.back().hosts[0] = device.host;
}

void State::record(std::string kind, std::string text, const LinkEntry& entry) {
  record(std::move(kind), fmt::format("{}: {}", entry.name(), text));
  Event& event = changes.events.back();
  event.link = entry.link->id;
  event.fabric = entry.link->wire.fabric;
  for (const End end : kEnds) {
    if (!entry.devices[end]) continue;
    event.devices[end] = entry.devices[end]->info.id;
    event.hosts[end] = entry.devices[end]->info.host;
  }
}

}  // namespace fabscope
