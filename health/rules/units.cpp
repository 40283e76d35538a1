#include "health/rules/units.h"

#include "base/ranges.h"

namespace fabscope {

constexpr std::string_view kHostPrefix = "host:";

std::string host_unit(const std::string& host) { return std::string(kHostPrefix) + host; }

std::string unit_of(const DeviceEntry& device) {
  return device.info.host.empty() ? device.info.id.str() : host_unit(device.info.host);
}

std::string unit_of_subject(const Topology& topology, const std::string& subject) {
  return topology.devices.contains(subject) ? subject : host_unit(subject);
}

std::string host_of_unit(const std::string& unit) {
  return unit.starts_with(kHostPrefix) ? unit.substr(kHostPrefix.size()) : "";
}

std::string unit_name(const Topology& topology, const std::string& unit) {
  const DeviceEntry* device = value_at(topology.devices, unit);
  return device ? device->info.title() : host_of_unit(unit);
}

LinkSet links_of_unit(const Topology& topology, const std::string& unit) {
  if (const DeviceEntry* device = value_at(topology.devices, unit))
    return {device->links.begin(), device->links.end()};
  LinkSet links;
  if (const DeviceSet* host = value_at(topology.hosts, host_of_unit(unit))) {
    for (const DeviceEntry* member : *host) links.insert(member->links.begin(), member->links.end());
  }
  return links;
}

Units::Units(std::map<std::string, Unit> stored) : all_(std::move(stored)) {
  for (const auto& [key, unit] : all_) {
    if (!unit.is_settled()) unsettled_.insert(key);
  }
}

std::optional<Time> Units::away_since(const std::string& key) const {
  const Unit* unit = find(key);
  return unit ? unit->away_since : std::nullopt;
}

bool Units::in_grace(const std::string& key, Time now, const Thresholds& thresholds) const {
  const Unit* unit = find(key);
  return unit && !unit->away_since && unit->back_at &&
         now < *unit->back_at + thresholds.of(unit->fabric).reboot_grace;
}

Unit& Units::edit(const std::string& key, Changes& changes) {
  unsettled_.insert(key);
  changes.units[key];
  return all_[key];
}

void Units::expire(const std::string& key, const Topology& topology, const Thresholds& thresholds, Time now,
                   Changes& changes) {
  Unit& unit = all_.at(key);
  const Unit old = unit;
  const Limits& limits = thresholds.of(unit.fabric);
  std::erase_if(unit.reboots, [&](Time time) { return time <= now - limits.reboot_window; });
  if (unit.away_since && links_of_unit(topology, key).empty()) unit.away_since.reset();
  if (unit.back_at <= now - std::max(limits.reboot_window, limits.reboot_grace)) unit.back_at.reset();
  if (unit.clashes_until <= now) unit.clashes_until.reset();
  if (unit != old || changes.units.contains(key)) changes.units[key] = unit;
  if (!unit.is_settled()) return;
  unsettled_.erase(key);
  if (unit.boot_id.empty()) forget(key, changes);
}

void Units::forget(const std::string& key, Changes& changes) {
  unsettled_.erase(key);
  if (all_.erase(key) > 0) changes.units[key].reset();
}

}  // namespace fabscope
