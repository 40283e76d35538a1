#include "health/rules/backlog.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "health/incidents/facts.h"
#include "health/rules/verdict.h"

namespace fabscope {
namespace {

bool is_amiss(Status status) { return is_bad(status) || status == Status::disabled; }

// Agents and sweeps overtake each other all the time, and nearly always agree.
bool may_differ(const State& state, const LinkEntry& entry, const Evidence& present) {
  if (!entry.memory->backlog.empty() || !entry.memory->rises.empty() || !entry.memory->outages.empty() ||
      entry.link->state != present.state || entry.link->rate != present.rate)
    return true;
  for (const End end : entry.ends()) {
    for (const Sighting& seen : entry.devices[end]->sightings) {
      if (seen.source != state.step.reporting) continue;
      const auto port = seen.port(entry, end);
      if (!port || port->state != present.state || or_else(port->rate, present.rate) != present.rate ||
          port->driver_status > DriverStatus::healthy)
        return true;
    }
  }
  return false;
}

// The link as it would have been judged, had nothing later been known.
LinkEntry entry_as_of(const State& state, const LinkEntry& entry, const Evidence& then) {
  const Time time = state.now();
  LinkMemory memory = *entry.memory;
  const auto is_later = [&](const auto& item) { return item.time > time; };
  std::erase_if(memory.rises, is_later);
  std::erase_if(memory.outages, is_later);
  std::erase_if(memory.pinned, is_later);
  if (memory.flapping_since > time) memory.flapping_since.reset();
  memory.onset.reset();
  memory.repair_log.clear();
  const bool goes_on = !memory.backlog.empty() && memory.backlog.front().link.state == then.state;
  memory.last_read = then.state;
  memory.last_read_since = goes_on ? memory.backlog.front().link.since : time;
  LinkEntry past{CopyOnWrite(*entry.link), CopyOnWrite(std::move(memory)), entry.devices};
  judge_apart(state, past, then);
  return past;
}

// It is kept as closed from the start, since the backlog may never get to its end.
Incident incident_of(const State& state, LinkEntry& past, Incident incident, Time until) {
  if (is_bad(past.link->status)) {
    if (incident.id.empty())
      incident = {.id = incident_id(IncidentKind::link, past.link->id, state.now()), .opened = state.now()};
    incident.state = IncidentState::open;
    refresh_incident(state, {IncidentKind::link, past.link->id}, {&past}, incident);
  } else if (!incident.id.empty()) {
    add_milestone(incident, state.now(), "recovered");
  }
  incident.recovered = is_bad(past.link->status) ? until : state.now();
  incident.state = IncidentState::closed;
  incident.still_bad.clear();
  incident.in_hindsight = true;
  return incident;
}

}  // namespace

void track_late_state(const State& state, LinkEntry& entry, const Evidence& present) {
  const Time time = state.now();
  if (present.time <= time || !may_differ(state, entry, present)) return;
  const PortState then = gather_evidence(state, entry, time).state;
  std::vector<Outage>& outages = entry.memory.edit().outages;
  const auto known = std::ranges::find_if(outages, [&](const Outage& outage) {
    return outage.time - kSameRound <= time && time < outage.ended.value_or(Time::max());
  });
  if (has_signal(then) && known != outages.end() && known->end_is_guessed && known->time < time) {
    known->ended = time;
    known->end_is_guessed = false;
  } else if (then == PortState::down && known == outages.end() && has_signal(present.state)) {
    outages.insert(
        std::ranges::partition_point(outages, [&](const Outage& other) { return other.time < time; }),
        {.time = time, .ended = present.time, .end_is_guessed = true});
    // Those who did not see it may have counted it.
    std::vector<Rise>& rises = entry.memory.edit().rises;
    for (Rise& rise : rises) {
      if (rise.counter == Counter::link_downs && rise.from < time && time <= rise.time) --rise.amount;
    }
    std::erase_if(rises, [](const Rise& rise) { return rise.amount == 0; });
  }
}

void fill_in_past(State& state, LinkEntry& entry, const Evidence& present, bool is_first_report) {
  const Time time = state.now();
  std::vector<Backlog>& kept = entry.memory.edit().backlog;
  if (!kept.empty() && kept.front().until <= time) kept.clear();
  const Time until = std::max(present.time, entry.link->revised);
  if (until <= time || !(is_first_report || may_differ(state, entry, present))) return;
  const Evidence then = gather_evidence(state, entry, time);
  if (then.state == PortState::unknown || (!kept.empty() && kept.front().link.since >= time)) return;

  LinkEntry past = entry_as_of(state, entry, then);
  const Link& link = *past.link;
  if (kept.empty() && !is_amiss(link.status)) {
    if (is_first_report) state.step.changes.past.push_back({link, until});
    return;
  }
  const bool is_known = kept.empty()
                            ? link.status == entry.link->status && entry.link->since <= time + kSameRound
                            : link.status == kept.front().link.status;
  if (is_known) return;

  const std::optional<Backlog> before = kept.empty() ? std::nullopt : std::optional(kept.front());
  const Backlog now{link, until, incident_of(state, past, before ? before->incident : Incident{}, until)};
  PastVerdict& verdict = state.step.changes.past.emplace_back(PastVerdict{link, until});
  if (before) verdict.follows = before->link.since;
  verdict.event = status_event(state, entry, link.status, link.reasons,
                               before ? before->link.status : entry.link->status);
  // While it may be the start of the present trouble, it is no incident of its own.
  if (!now.incident.id.empty() && (!entry.is_troubled() || !is_bad(link.status)))
    verdict.incident = now.incident;
  kept = is_amiss(link.status) ? std::vector{now} : std::vector<Backlog>{};

  if (entry.link->status == Status::healthy &&
      (entry.link->since < time || (before && entry.link->since == before->until)))
    entry.link.edit().since = kept.empty() ? time : until;
}

}  // namespace fabscope
