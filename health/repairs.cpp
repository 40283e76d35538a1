#include "health/repairs.h"

#include <algorithm>

#include "health/actions.h"
#include "health/reboots.h"

namespace fabscope {
namespace {

// The view still holds the reporting source's previous snapshot.
std::optional<Time> last_seen_well(const State& state, const Link& link) {
  if (link.status == Status::unknown) return link.reasons.empty() ? std::nullopt : std::optional(link.since);
  std::optional<Time> last;
  for (const std::string& id : link.sources) {
    const Source* source = state.view.sources.find(id);
    if (!source) continue;
    if (state.reporting && state.reporting->info.id == id) return source->time;
    last = std::max(last, std::optional(source->time));
  }
  return last;
}

void track_repair(const State& state, const Case& link, Status next, LinkMemory& memory) {
  const Link& before = *link.entry.link;
  const bool was_degraded = before.status == Status::degraded && before.reasons.front().code != "inactive";
  if (has_signal(link.evidence.state)) {
    // A reseat is often over between two sweeps.
    const auto is_new_down = [&](const Rise& rise) {
      return rise.counter == Counter::link_downs && rise.time == link.now;
    };
    if (memory.in_repair ||
        (was_degraded && std::any_of(memory.rises.begin(), memory.rises.end(), is_new_down)))
      memory.repaired = link.now;
    memory.in_repair = false;
  } else if (const Intervention* own = own_switching(memory, link.limits, link.now, link.now);
             (next == Status::failed || next == Status::disabled) && (!own || own->verb != Verb::bounce)) {
    const bool stays_failed =
        before.status == Status::failed && link.now - before.since > link.limits.flap_failed_after;
    memory.in_repair |=
        was_degraded || before.status == Status::flapping || (stays_failed && !dark_end(state, link.entry));
  }
  // The signs of a reboot may come some samples after the link.
  if (link.rebooted && memory.repaired >= link.now - link.limits.reboot_grace) memory.repaired.reset();
}

}  // namespace

void track_trouble(const State& state, const Case& link, Status next, LinkMemory& memory) {
  if (is_bad(next) && !memory.onset) memory.onset = Onset{link.now, last_seen_well(state, *link.entry.link)};
  if (next == Status::healthy || next == Status::disabled) memory.onset.reset();
  if (!is_inside_host(link.entry.link->wire.fabric)) track_repair(state, link, next, memory);
}

Repair repair_of(const State& state, const LinkEntry& entry) {
  const LinkMemory& memory = *entry.memory;
  if (!memory.repaired || !memory.onset ||
      memory.onset->time - *memory.repaired > state.limits(entry).repair_window)
    return Repair::none;
  const auto is_counted = [&](const Finding& reason) {
    return reason.code == "flaps" ||
           (reason.code == "errors" && !(memory.rises.empty() && memory.pinned.empty()));
  };
  // Counts keep a verdict for an hour or two; every other reason is of the present.
  if (!std::all_of(entry.link->reasons.begin(), entry.link->reasons.end(), is_counted)) return Repair::failed;
  const Time repaired = *memory.repaired;
  const bool again = std::any_of(memory.rises.begin(), memory.rises.end(),
                                 [&](const Rise& rise) { return rise.from >= repaired; }) ||
                     std::any_of(memory.outages.begin(), memory.outages.end(), [&](const Outage& outage) {
                       return !outage.excused && outage.time > repaired;
                     });
  return again ? Repair::failed : Repair::holding;
}

const DeviceEntry* dark_end(const State& state, const LinkEntry& entry) {
  for (const DeviceEntry* device : entry.devices) {
    if (!device || !device->sightings.empty()) continue;
    const LinkSet links =
        links_of_unit(state, device->info.host.empty() ? device->info.id : host_unit(device->info.host));
    if (std::none_of(links.begin(), links.end(),
                     [](const LinkEntry* own) { return has_signal(own->link->state); }))
      return device;
  }
  return nullptr;
}

}  // namespace fabscope
