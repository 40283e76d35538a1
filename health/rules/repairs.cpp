#include "health/rules/repairs.h"

#include <algorithm>

#include "health/rules/reboots.h"

namespace fabscope {
namespace {

// The view still holds the reporting source's previous snapshot.
std::optional<Time> last_seen_well(const State& state, const Link& link) {
  if (link.status == Status::unknown) return link.reasons.empty() ? std::nullopt : std::optional(link.since);
  std::optional<Time> last;
  for (const std::string& id : link.sources) {
    const Source* source = state.view.sources.find(id);
    if (!source) continue;
    if (state.step.reporting && state.step.reporting->info.id == id) return source->time;
    last = std::max(last, std::optional(source->time));
  }
  return last;
}

// The advice goes by the last, and a reboot may yet take that back.
void prune(LinkMemory& memory, const Link& link, const Limits& limits, Time now) {
  std::vector<Repair>& repairs = memory.repair_log.front().repairs;
  if (repairs.size() > 2) repairs.erase(repairs.begin());
  if (link.status == Status::healthy && (repairs.empty() || now - repairs.back().time > limits.repair_window))
    memory.repair_log.clear();
}

}  // namespace

void track_trouble(const State& state, const Case& link, Status next, LinkMemory& memory) {
  if (is_bad(next) && !memory.onset) memory.onset = Onset{link.now, last_seen_well(state, *link.entry.link)};
  if (next == Status::healthy || next == Status::disabled) memory.onset.reset();
}

void track_repairs(const State& state, LinkEntry& entry, std::span<const Rise> rises) {
  const Link& link = *entry.link;
  const Link* before = entry.link.settled().get();
  LinkMemory& memory = entry.memory.edit();
  const bool is_quiet = link.status == Status::healthy && (!before || before->modules == link.modules);
  if (is_inside_host(link.wire.fabric) || (memory.repair_log.empty() && is_quiet)) return;

  std::vector<Time> bounces;
  for (const Intervention& action : memory.interventions) {
    if (action.verb == Verb::bounce) bounces.push_back(action.time);
  }
  const bool is_new = memory.repair_log.empty();
  RepairLog& log = is_new ? memory.repair_log.emplace_back() : memory.repair_log.front();
  RepairFinder finder(log, state.limits(entry), std::move(bounces));
  if (is_new && before) finder.see(before->since, nullptr, *before);
  if (link.state == PortState::down) log.was_dark = dark_end(state, entry) != nullptr;
  if (entry.link.has_changed()) finder.see(state.now(), before, link);
  for (const Rise& rise : rises) finder.see(rise);
  prune(memory, link, state.limits(entry), state.now());
}

std::optional<Repair> recent_repair(const State& state, const LinkEntry& entry) {
  const LinkMemory& memory = *entry.memory;
  if (memory.repair_log.empty() || !memory.onset) return std::nullopt;
  const std::vector<Repair> repairs = memory.repair_log.front().outcome();
  if (repairs.empty()) return std::nullopt;
  const Repair& last = repairs.back();
  if (!last.of_fault || last.with_reboot ||
      memory.onset->time - last.time > state.limits(entry).repair_window)
    return std::nullopt;
  // Only counts outlast their cause. A gauge is of the present, and must not be left alone.
  const bool is_counted = !memory.rises.empty() || !memory.pinned.empty() || !memory.outages.empty();
  return last.relapsed || is_counted ? std::optional(last) : std::nullopt;
}

const DeviceEntry* dark_end(const State& state, const LinkEntry& entry) {
  for (const DeviceEntry* device : entry.joins()) {
    if (device->sightings.empty() && std::ranges::none_of(links_of_unit(state, unit_of(*device)), is_lit))
      return device;
  }
  return nullptr;
}

}  // namespace fabscope
