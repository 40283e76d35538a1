#include "score.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include "base/text.h"

namespace fabscope::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLag = 2min;  // by when every source has looked again

// Counts may be held against a link for 125 minutes.
Time forgiven_at(const Deed& deed) { return deed.end + kLag + (deed.is_counted ? 125min : 0min); }

const Cable* cable_at(const Cluster& cluster, const Wire& wire) {
  for (const Cable& cable : cluster.cables) {
    for (const Plug& plug : cable.ends) {
      if (cable.fabric == wire.fabric && plug.port == wire.a.port && plug.node->info.id == wire.a.device)
        return &cable;
    }
  }
  return nullptr;
}

struct Tally {
  std::size_t played = 0;
  std::size_t found = 0;
  std::size_t single = 0;
  std::size_t never_split = 0;
  std::size_t named = 0;
  std::vector<double> waits;  // from each fault to its verdict, in seconds

  double wait(double share) const {
    std::vector<double> sorted = waits;
    std::sort(sorted.begin(), sorted.end());
    return sorted.empty() ? NAN
                          : sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size() - 1))];
  }
};

std::string share(std::size_t part, std::size_t whole) {
  return fmt::format("{:.2f}% ({} of {})", 100.0 * static_cast<double>(part) / static_cast<double>(whole),
                     part, whole);
}

}  // namespace

void Score::expect(const Play& play, Deed deed) {
  std::set<const Cable*> cables(deed.cables.begin(), deed.cables.end());
  recent_.push_back(&causes_.emplace_back(Cause{&play, std::move(deed), std::move(cables)}));
}

void Score::false_alarm(Time now, const std::string& text) {
  ++false_alarms_;
  if (verbose_) fmt::print("false alarm at {}: {}\n", format_time(now), text);
}

void Score::tell_events(const std::string& link, Time since) const {
  for (auto [at, end] = events_.equal_range(link); at != end; ++at) {
    if (at->second.time >= since) fmt::print("    {} {}\n", format_time(at->second.time), at->second.text);
  }
}

void Score::note(const Changes& changes) {
  for (const Event& event : changes.events) {
    if (verbose_ && !event.link.empty()) events_.emplace(event.link, event);
  }
  for (const std::string& id : changes.links) {
    const Link* link = changes.view.links.find(id);
    if (link && !cable_of_.contains(id)) cable_of_[id] = cable_at(cluster_, link->wire);
  }
  for (const std::string& id : changes.incidents) {
    if (const Incident* incident = changes.view.incidents.find(id)) note(*incident, changes.view.time);
  }
}

// An incident belongs to the cause that had harmed most of its links when it opened; of equals, to one still
// at work, and then to the smallest.
void Score::note(const Incident& incident, Time now) {
  merged_.insert(incident.merged.begin(), incident.merged.end());
  const auto [found, added] = cause_of_.try_emplace(incident.id);
  Cause*& owner = found->second;
  if (added) {
    std::tuple<std::ptrdiff_t, bool, std::ptrdiff_t> best{0, true, 0};
    for (Cause* cause : recent_) {
      const std::tuple fit(
          std::count_if(incident.links.begin(), incident.links.end(),
                        [&](const std::string& id) { return cause->cables.contains(cable_of_.at(id)); }),
          now <= cause->deed.end + kLag, -std::ssize(cause->cables));
      if (fit <= best) continue;
      best = fit;
      owner = cause;
    }
    for (Cause* cause : incident.kind == IncidentKind::unaccounted ? recent_ : std::list<Cause*>{}) {
      if (!cause->deed.host || cause->deed.host->name != incident.subject) continue;
      owner = cause;
      cause->reason_given = cause->in_an_incident = true;
    }
    if (!owner) false_alarm(now, incident.summary);
  }
  if (verbose_) latest_[incident.id] = incident;
  if (owner) owner->incidents[incident.id].emplace(name_of(incident.kind));
  if (!owner || incident.kind != IncidentKind::outage) return;
  for (const Cause* other : recent_) {
    const auto is_only_its = [&](const std::string& id) {
      return other->cables.contains(cable_of_.at(id)) && !owner->cables.contains(cable_of_.at(id));
    };
    const auto takes_a_unit = [](const Play& play) {
      return is_outage(from_name<IncidentKind>(play.kind).value_or(IncidentKind::link)) ||
             play.kind == "rebooting";
    };
    owner->coincided |= takes_a_unit(*other->play) &&
                        std::chrono::abs(other->deed.start - owner->deed.start) <= kLag &&
                        std::any_of(incident.links.begin(), incident.links.end(), is_only_its);
  }
}

void Score::inspect(const View& view, Time now) {
  std::erase_if(recent_, [&](const Cause* cause) { return now > forgiven_at(cause->deed); });
  std::set<std::string_view> in_incidents;
  view.incidents.for_each([&](const Incident& incident) {
    note(incident, now);
    if (incident.state == IncidentState::open)
      in_incidents.insert(incident.still_bad.begin(), incident.still_bad.end());
  });
  view.links.for_each([&](const Link& link) {
    const bool alarming =
        (link.status != Status::healthy && link.status != Status::disabled && !link.is_starting()) ||
        link.has_note(Reason::moved);
    const bool damaged = link.status == Status::degraded || link.status == Status::flapping;
    bool deserved = !alarming;
    for (Cause* cause : recent_) {
      if (!alarming || !cause->cables.contains(cable_of_.at(link.id)) ||
          (damaged && cause->deed.only_darkens))
        continue;
      deserved = true;
      cause->in_an_incident |= in_incidents.contains(link.id);
      cause->reason_given |=
          cause->play->reason == "any" ||
          std::any_of(link.reasons.begin(), link.reasons.end(),
                      [&](const Finding& reason) { return name_of(reason.code) == cause->play->reason; }) ||
          (cause->play->reason == "moved" && link.has_note(Reason::moved));
    }
    if (deserved) {
      wrongly_bad_.erase(link.id);
    } else if (wrongly_bad_.insert(link.id).second) {
      false_alarm(now, fmt::format("{}/{} is {}: {}", view.devices.find(link.wire.a.device)->name,
                                   link.wire.a.port, name_of(link.status),
                                   (link.reasons.empty() ? link.notes : link.reasons).front().text));
      tell_events(link.id, now - 1h);
    }
  });
  for (Cause* cause : recent_) {
    if (!cause->found && cause->reason_given && cause->in_an_incident) cause->found = now;
  }
}

// With the timeline of each incident that had one of its links at the time.
void Score::tell(const char* what, const Cause& cause) const {
  if (!verbose_) return;
  const Deed& deed = cause.deed;
  fmt::print("{}: {}, {} to {}\n", what, cause.play->name, format_time(deed.start), format_time(deed.end));
  for (const auto& [link, cable] : cable_of_) {
    if (deed.cables.size() == 1 && cable == deed.cables.front() && !cause.found)
      tell_events(link, deed.start - 10min);
  }
  for (const auto& [id, incident] : latest_) {
    if ((incident.opened > deed.end + kLag && !cause.incidents.contains(id)) ||
        incident.recovered.value_or(incident.timeline.back().time + 1h) < deed.start ||
        std::none_of(incident.links.begin(), incident.links.end(),
                     [&](const std::string& link) { return cause.cables.contains(cable_of_.at(link)); }))
      continue;
    fmt::print("  {} {}{}\n", id, name_of(incident.kind),
               cause.incidents.contains(id) ? "" : ", of another cause");
    if (merged_.contains(id)) fmt::print("    was merged\n");
    for (const Milestone& line : incident.timeline)
      fmt::print("    {} {}\n", format_time(line.time), line.text);
  }
}

bool Score::print() {
  std::map<std::string, Tally> by_play;
  Tally all;
  std::size_t everyday = 0;
  std::size_t coincidences = 0;
  for (const Cause& cause : causes_) {
    const Play& play = *cause.play;
    std::size_t kept = 0;
    bool named = false;
    for (const auto& [id, kinds] : cause.incidents) {
      kept += merged_.contains(id) ? 0 : 1;
      named |= kinds.contains(std::string(play.kind));
    }
    // A reboot or a move is a real outage, which may be told once, as what it is.
    if (play.reason.empty()) {
      ++everyday;
      coincidences += !named && cause.coincided ? 1 : 0;
      const std::size_t extra = kept - std::min<std::size_t>(kept, named || cause.coincided ? 1 : 0);
      false_alarms_ += extra;
      if (extra > 0) tell("false alarm", cause);
      continue;
    }
    const bool found = cause.reason_given && cause.in_an_incident;
    for (Tally* tally : {&by_play[play.name], &all}) {
      ++tally->played;
      tally->found += found ? 1 : 0;
      tally->single += kept == 1 ? 1 : 0;
      tally->never_split += cause.incidents.size() == 1 ? 1 : 0;
      tally->named += named ? 1 : 0;
      if (cause.found) tally->waits.push_back(seconds(*cause.found - cause.deed.start));
    }
    if (!(found && cause.incidents.size() == 1 && named)) tell(found ? "misgrouped" : "missed", cause);
  }
  constexpr const char* kRow = "{:<34}{:>8}{:>8}{:>14}{:>12}{:>12}\n";
  fmt::print(kRow, "FAULT", "PLAYED", "FOUND", "ONE INCIDENT", "RIGHT KIND", "MEDIAN S");
  for (const auto& [name, tally] : by_play)
    fmt::print(kRow, name, tally.played, tally.found, tally.never_split, tally.named,
               std::round(tally.wait(0.5)));
  fmt::print("\nSimulated: {} faults of {} kinds among {} everyday events\n", all.played, by_play.size(),
             everyday);
  fmt::print("recall: {}\nfalse alarms: {}\n", share(all.found, all.played), false_alarms_);
  fmt::print("  not counting {} in which two real ones fell together\n", counted(coincidences, "outage"));
  fmt::print("exactly one incident: {}\n", share(all.never_split, all.played));
  fmt::print("  once its first signs are merged: {}\n", share(all.single, all.played));
  fmt::print(
      "time to verdict: median {:.0f} s, 90th percentile {:.0f} s, longest {:.0f} s, with a sample every "
      "{:.0f} s\n",
      all.wait(0.5), all.wait(0.9), all.wait(1), seconds(kInterval));
  fmt::print("of the right kind: {}\n", share(all.named, all.played));
  return all.found == all.played && false_alarms_ == 0;
}

}  // namespace fabscope::bench
