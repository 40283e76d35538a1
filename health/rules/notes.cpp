#include <fmt/format.h>

#include <map>

#include "graph/counter_change.h"
#include "health/rules/modules.h"
#include "health/rules/verdict.h"
#include "health/topology/far_ends.h"
#include "health/topology/moves.h"

namespace fabscope {
namespace {

void note_past_errors(const Case& link, End end, std::vector<Finding>& notes) {
  std::map<Counter, std::uint64_t> largest;
  for (const CounterMark& mark : link.entry.memory->first_totals) {
    if (mark.witness.end == end) largest[mark.counter] = std::max(largest[mark.counter], mark.value);
  }
  if (largest.empty()) return;
  std::vector<std::string> totals;
  for (const auto& [counter, value] : largest)
    totals.push_back(fmt::format("{} {}", name_of(counter), value));
  notes.push_back({Reason::past_errors,
                   fmt::format("{} had {} when first read; totals of unknown age are no verdict",
                               link.entry.end_name(end), fmt::join(totals, ", ")),
                   end});
}

void note_counters(const Case& link, End end, std::vector<Finding>& notes) {
  const EndReading& reading = link.evidence.ends[end];
  if (!reading.port) return;
  const Counters& counters = reading.port->counters;
  if (counters.any_saturated()) {
    notes.push_back({Reason::saturated,
                     fmt::format("{} cannot count further until cleared: {}", link.entry.end_name(end),
                                 counter_names(counters.saturated())),
                     end});
  }
  const bool others_have_some = reading.source->coverage.ports_with_counters > 0;
  const bool any_misread = (countable(counters) | counters.saturated()) != counters.present();
  if (has_signal(link.evidence.state) &&
      (reading.port->counters_unread || any_misread || (counters.empty() && others_have_some))) {
    notes.push_back({Reason::counters_unread,
                     fmt::format("the counters of {} could not be read", link.entry.end_name(end)), end});
  }
}

// It was built so, and the link has all that both ends can give. But the card would do better elsewhere.
void note_narrow_slot(const Case& link, std::vector<Finding>& notes) {
  if (link.entry.fabric() != Fabric::pcie) return;
  for (const End end : kEnds) {
    const Port* card = link.evidence.ends[end].port.get();
    const Port* slot = link.evidence.ends[1 - end].port.get();
    if (!card || !slot || !slot->enabled.width || slot->enabled.width >= card->enabled.width) continue;
    if (const Kind kind = link.entry.devices[end]->info.kind; kind != Kind::gpu && kind != Kind::adapter)
      continue;
    notes.push_back(
        {Reason::narrow_slot,
         fmt::format("{} has {} lanes, and its slot only {}", link.entry.devices[end]->info.display_name(),
                     *card->enabled.width, *slot->enabled.width),
         static_cast<End>(1 - end)});
  }
}

void note_unread_end(const Case& link, End end, std::vector<Finding>& notes) {
  const DeviceEntry* device = link.entry.devices[end];
  if (!has_signal(link.evidence.state) || link.evidence.ends[end].port) return;
  if (!device) {
    if (is_inside_host(link.entry.fabric())) return;  // NVSwitches often never do
    notes.push_back({Reason::far_end_unread, "the far end did not say who it is"});
  } else if (device->sightings.empty() || is_silent_switch(*device)) {
    notes.push_back(
        {Reason::far_end_unread,
         fmt::format("{} was not read; the verdict rests on the other end", link.entry.end_name(end)), end});
  }
}

}  // namespace

const std::string& rebooted_name(const Case& link) {
  const KnownDevice& device = link.entry.devices[*link.rebooted]->info;
  return device.host.empty() ? device.display_name() : device.host.str();
}

std::vector<Finding> notes_on(const Case& link) {
  const LinkMemory& memory = *link.entry.memory;
  std::vector<Finding> notes;
  for (const End end : kEnds) {
    note_past_errors(link, end, notes);
    note_counters(link, end, notes);
    note_unread_end(link, end, notes);
  }
  for (const HeldNote& held : memory.held_notes) notes.push_back(held.note);
  for (ModuleFinding& finding : examine_modules(link.entry)) notes.push_back(std::move(finding.note));
  if (link.rebooted) {
    notes.push_back({Reason::rebooted,
                     fmt::format("{} has just rebooted: errors, a low rate and Init are excused for {}",
                                 rebooted_name(link), format_duration(link.limits.reboot_grace)),
                     link.rebooted});
  }
  if (link.evidence.state == PortState::init &&
      link.evidence.time - memory.last_read_since < link.limits.inactive_after) {
    notes.push_back(
        {Reason::initializing, fmt::format("has signal but is not activated; a fault if it lasts {}",
                                           format_duration(link.limits.inactive_after))});
  }
  note_narrow_slot(link, notes);
  if (auto note = mild_errors_note(link)) notes.push_back(std::move(*note));
  if (!memory.move.empty()) notes.push_back({Reason::moved, describe_move(link.state, link.entry)});
  if (memory.accepted) {
    notes.push_back({Reason::accepted, fmt::format("{} was accepted as its normal rate",
                                                   describe_rate(link.entry.fabric(), *memory.accepted))});
  }
  return notes;
}

}  // namespace fabscope
