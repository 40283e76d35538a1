#include "health/topology/topology.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"

namespace fabscope {

std::shared_ptr<const Port> Sighting::port(const LinkEntry& entry, End end) const {
  return source->info.port(*device, entry.fabric(), entry.link->end(end)->port);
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

bool LinkEntry::reported_by(const std::string& source) const { return has_sorted(link->sources, source); }

std::string LinkEntry::end_name(End end) const {
  const PortRef* ref = link->end(end);
  return ref ? devices[end]->info.title(ref->port) : "(unknown)";
}

std::string LinkEntry::name() const { return fmt::format("{} - {}", end_name(0), end_name(1)); }

const Source* Topology::sweep_of(const LinkEntry& entry) const {
  for (const std::string& id : entry.link->sources) {
    if (const Source& known = source(id); known.is_sweep()) return &known;
  }
  return nullptr;
}

bool Topology::sees(const DeviceEntry& device) const {
  // A host's last word of its switch outlasts both, if they lose their power together.
  const bool is_for_sweeps =
      device.is_switch() && device.info.host.empty() &&
      std::ranges::any_of(device.links, [&](const LinkEntry* entry) { return sweep_of(*entry); });
  return std::ranges::any_of(device.sightings, [&](const Sighting& seen) {
    const Source& part = seen.source->info;
    if (is_for_sweeps && !part.is_sweep()) return false;
    const auto whole =
        part.coverage.complete ? sources.end() : sources.find(part.id.substr(0, part.id.rfind('-')));
    return whole == sources.end() || !part.is_superseded_by(whole->second.info);
  });
}

Time Topology::read_until(const LinkEntry& entry) const {
  Time time;
  for (const std::string& id : entry.link->sources) time = std::max(time, source(id).time);
  return time;
}

DeviceEntry& Topology::device(const Interned& id) {
  const auto [found, added] = devices.try_emplace(id);
  if (added) found->second.info.id = id;
  return found->second;
}

LinkEntry& Topology::the_link(const std::string& id) const {
  if (LinkEntry* entry = find_link(id)) return *entry;
  throw Error(fmt::format("no link {}", in_quotes(id)), Error::Cause::not_found);
}

LinkEntry* Topology::find_link(std::string_view id) const {
  const auto found = links.find(id);
  return found != links.end() ? found->get() : nullptr;
}

LinkEntry* Topology::link_at(Fabric fabric, const PortRef& port) const {
  const DeviceEntry* known = value_at(devices, port.device);
  if (!known) return nullptr;
  for (LinkEntry* entry : known->links) {
    const Wire& wire = entry->link->wire;
    if (wire.fabric == fabric && (wire.a == port || wire.b == port)) return entry;
  }
  return nullptr;
}

std::vector<const LinkEntry*> Topology::find_links(const std::vector<std::string>& ids) const {
  auto found = mapped(ids, [&](const std::string& id) -> const LinkEntry* { return find_link(id); });
  std::erase(found, nullptr);
  return found;
}

KnownDevice Topology::info_of(const Interned& id) const {
  const DeviceEntry* known = value_at(devices, id);
  return known ? known->info : KnownDevice{id};
}

std::set<std::string> hosts_at(const LinkSet& links) {
  std::set<std::string> hosts;
  for (const LinkEntry* entry : links) {
    for (const DeviceEntry* device : entry->joins()) hosts.insert(device->info.host);
  }
  hosts.erase("");
  return hosts;
}

}  // namespace fabscope
