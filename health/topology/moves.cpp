#include "health/topology/moves.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ranges.h"
#include "health/incidents/together.h"
#include "health/rules/reboots.h"

namespace fabscope {
namespace {

// Of a cable between a host and a switch.
std::optional<End> host_end(const LinkEntry& entry) {
  for (const End end : kEnds) {
    const DeviceEntry* own = entry.devices[end];
    const DeviceEntry* far = entry.devices[1 - end];
    if (own && far && own->info.kind == Kind::adapter && far->is_switch()) return end;
  }
  return std::nullopt;
}

// Hosts are recabled while they are down, and that is for `verify` to check.
bool kept_running(const State& state, const LinkEntry& old, const DeviceEntry& adapter) {
  const std::string key = unit_of(adapter);
  if (state.units.away_since(key) || state.in_grace(key, state.now())) return false;
  return state.now() - old.memory->last_read_since <= state.limits(old).recovering ||
         std::ranges::any_of(links_of_unit(state, key), is_lit);
}

}  // namespace

MoveFinder::MoveFinder(State& state) : state_(state) {
  const Time oldest = state.now() - state.thresholds.of(Fabric::ethernet).recovering;
  std::erase_if(state.unplugged, [&](const auto& entry) { return entry.second.time < oldest; });
}

void MoveFinder::leave(const LinkEntry& old) {
  const std::optional<End> end = host_end(old);
  if (!end) return;
  const PortRef& own = *old.link->end(*end);
  if (!old.memory->move.empty()) {
    former_.try_emplace(own, old.memory->move.front().from);
  } else if (!old.devices[1 - *end]->sightings.empty() && kept_running(state_, old, *old.devices[*end])) {
    former_.try_emplace(own, *old.link->end(1 - *end));
  }
  // Each host of a swap reports its own new place, and the first takes away the other's old link.
  if (old.fabric() == Fabric::ethernet && former_.contains(own))
    state_.unplugged[own] = {state_.now(), former_.at(own)};
}

void MoveFinder::arrive(LinkEntry& entry) {
  const std::optional<End> end = former_.empty() && state_.unplugged.empty() ? std::nullopt : host_end(entry);
  if (!end) return;
  const PortRef& own = *entry.link->end(*end);
  if (const auto earlier = state_.unplugged.extract(own)) former_.try_emplace(own, earlier.mapped().from);
  const PortRef* former = value_at(former_, own);
  if (!former || *former == *entry.link->end(1 - *end)) return;
  entry.memory.edit().move = {{state_.now(), *former}};
  state_.moved.insert(&entry);
  state_.step.trouble_changed = true;
}

void track_move(State& state, LinkEntry& entry) {
  if (!state.moved.contains(&entry)) return;
  std::vector<Move>& move = entry.memory.edit().move;
  // Another port of the same switch leaves the host on its rail.
  const auto is_same_switch = [&](const DeviceEntry* device) {
    return device && device->info.id == move.front().from.device;
  };
  if (!move.empty() && std::ranges::any_of(entry.devices, is_same_switch) &&
      state.now() - move.front().time >= state.limits(entry).error_window)
    move.clear();
  if (move.empty()) state.step.trouble_changed |= state.moved.erase(&entry) > 0;
}

void add_moves(const State& state, Causes& causes) {
  if (state.moved.empty()) return;
  std::map<std::string_view, const Incident*> known;  // by link
  state.view.incidents.for_each([&](const Incident& incident) {
    if (incident.kind != IncidentKind::moved || incident.state != IncidentState::open) return;
    for (const std::string& id : incident.links) known[id] = &incident;
  });
  std::vector<LinkEntry*> links(state.moved.begin(), state.moved.end());
  const auto time_of = [](const LinkEntry* entry) { return entry->memory->move.front().time; };
  std::ranges::stable_sort(links, [&](auto a, auto b) { return time_of(a) < time_of(b); });
  for (auto first = links.begin(); first != links.end();) {
    const auto end = std::find_if_not(first + 1, links.end(), [&](const LinkEntry* entry) {
      return is_together(time_of(*first), {time_of(entry)}, state.limits(*entry));
    });
    const auto named =
        std::find_if(first, end, [&](const LinkEntry* entry) { return known.contains(entry->link->id); });
    causes[{IncidentKind::moved, named != end ? known.at((*named)->link->id)->subject : (*first)->link->id}]
        .insert(first, end);
    first = end;
  }
}

std::string describe_move(const State& state, const LinkEntry& entry) {
  const Move& move = entry.memory->move.front();
  const End end = host_end(entry).value_or(0);
  return fmt::format("{} was moved from {} to {} at {}", entry.end_name(end),
                     state.info_of(move.from.device).title(move.from.port), entry.end_name(1 - end),
                     format_second(move.time));
}

}  // namespace fabscope
