#include <algorithm>
#include <cmath>
#include <map>

#include "api/report.h"
#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "health/thresholds.h"
#include "query/link_history.h"
#include "query/parameters.h"
#include "query/period.h"
#include "query/report/cables.h"
#include "query/report/tolls.h"
#include "query/results.h"
#include "query/watchlist/ranking.h"
#include "render/report.h"

namespace fabscope::query {
namespace {

constexpr std::size_t kMostIncidents = 1000;
constexpr std::size_t kMostOffenders = 100;
constexpr std::size_t kMostWatched = 50;

// Link-seconds in each status. Time in which nobody watched is unknown, whatever was last stored.
struct Availability {
  using Stretch = std::tuple<Status, bool, Time, Time>;  // with whether it was inactive

  std::size_t links = 0;
  std::map<std::vector<Interned>, std::map<Stretch, double>> stretches;  // how many, by their sources
  // By the time when they were first seen. If that ends a gap, they may have been there throughout it.
  std::map<std::vector<Interned>, std::map<Time, double>> unborn;
  std::map<Status, double> spent;
  double inactive = 0;  // of the degraded time: with signal, and carrying nothing

  double& in(Status status) { return spent[status]; }

  void add(std::span<const storage::LinkVersion> versions, Period period) {
    ++links;
    const storage::LinkVersion& first = versions.front();
    if (first.from > period.since) ++unborn[first.link.sources][std::min(first.from, period.until)];
    for (const storage::LinkVersion& version : versions) {
      ++stretches[version.link.sources]
                 [{version.link.status, version.link.has_reason(Reason::inactive),
                   std::max(version.from, period.since), std::min(version.to, period.until)}];
    }
  }

  void sum_up(Coverages& coverages) {
    for (const auto& [sources, counts] : unborn) {
      for (const Gap& gap : coverages.unwatched(sources)) {
        for (auto seen = counts.upper_bound(gap.from); seen != counts.end() && seen->first <= gap.to; ++seen)
          in(Status::unknown) += seen->second * seconds(seen->first - gap.from);
      }
    }
    for (const auto& [sources, counts] : stretches) {
      for (const auto& [stretch, count] : counts) {
        const auto [status, is_inactive, from, to] = stretch;
        const Duration unwatched = time_in(coverages.unwatched(sources), from, to);
        in(status) += count * seconds(to - from - unwatched);
        if (is_inactive && status == Status::degraded) inactive += count * seconds(to - from - unwatched);
        in(Status::unknown) += count * seconds(unwatched);
      }
    }
  }
};

// Rounded down, so that 100% means no fault at all.
api::Number percent(double part, double whole) {
  return whole > 0 ? api::Number(part == whole ? 100 : std::floor(part / whole * 1e6) / 1e4) : std::nullopt;
}

api::Availability figures_of(Fabric fabric, Availability& time) {
  using enum Status;
  const double judged = time.in(healthy) + time.in(degraded) + time.in(flapping) + time.in(failed);
  const double watched = judged + time.in(disabled);
  const double whole = watched + time.in(unknown);
  return {fabric,
          time.links,
          percent(time.in(healthy) + time.in(degraded)-time.inactive, judged),
          percent(time.in(healthy), judged),
          percent(watched, whole),
          time.spent};
}

struct Offender {
  std::size_t episodes = 0;
  Duration bad{0};
  LinkHistory history;
};

// Times that the link itself went bad: not with its switch or host, and not from one bad status to another.
Offender offence_of(LinkHistory history, Period period, const std::vector<const Incident*>& shared_causes,
                    const Limits& limits) {
  Offender offender;
  Time last_end = Time::min();
  for (const Spell& spell : history.spells) {
    const auto explains = [&](const Incident* incident) {
      return incident->opened - kSameRound <= spell.from &&
             spell.from <= incident->recovered.value_or(Time::max());
    };
    if (!is_bad(spell.status) || std::ranges::any_of(shared_causes, explains)) continue;
    // A reboot hides a standing fault, and excuses it for a while after.
    const auto interrupted = [&](const Incident* incident) {
      return incident->recovered && incident->opened - kSameRound <= last_end &&
             last_end <= *incident->recovered &&
             spell.from <= *incident->recovered + limits.reboot_grace + limits.recovering;
    };
    if (spell.from != last_end && std::ranges::none_of(shared_causes, interrupted)) ++offender.episodes;
    last_end = spell.to;
    offender.bad += std::min(spell.to, period.until) - std::max(spell.from, period.since);
  }
  offender.history = std::move(history);
  return offender;
}

std::vector<api::Offender> worst_offenders(const View& known, const View& at_end, Period period,
                                           std::vector<Offender> offenders) {
  std::ranges::stable_sort(offenders, [](const Offender& a, const Offender& b) {
    return std::tie(a.episodes, a.history.downs, a.bad) > std::tie(b.episodes, b.history.downs, b.bad);
  });
  return mapped(api::first_of(offenders, kMostOffenders), [&](const Offender& offender) {
    const Link* last = at_end.links.find(offender.history.worst.id);
    return api::Offender{to_api(known, offender.history, period, last), offender.episodes,
                         seconds(offender.bad)};
  });
}

// A sweep cannot always prove that a host restarted, but one that is back so soon was not repaired.
bool is_ordinary_reboot(const Incident& incident) {
  constexpr Duration kLongest = std::chrono::minutes{30};
  return is_outage(incident.kind) && (incident.rebooted || incident.kind == IncidentKind::host_down) &&
         *incident.recovered - incident.opened <= kLongest;
}

// From an incident's opening to its recovery. The monitor's own blindness is no repair.
api::RepairTimes repair_times(const std::vector<Incident>& recovered) {
  std::vector<double> times;
  for (const Incident& incident : recovered) {
    if (!is_blind_spot(incident.kind) && !is_ordinary_reboot(incident))
      times.push_back(seconds(*incident.recovered - incident.opened));
  }
  std::sort(times.begin(), times.end());
  const std::size_t count = times.size();
  return count > 0 ? api::RepairTimes{count, (times[(count - 1) / 2] + times[count / 2]) / 2, times.back()}
                   : api::RepairTimes{};
}

std::vector<api::Incident> first_incidents(const Parameters& asked, const std::vector<Incident>& incidents) {
  return mapped(api::first_of(incidents, kMostIncidents),
                [&](const Incident& incident) { return to_api(asked, incident); });
}

api::Report report(const Parameters& asked) {
  const storage::History& history = asked.history();
  const Period period = period_asked(asked, std::chrono::hours{24});
  const auto begins = storage::history_begins(history);
  if (!begins) throw Error("nothing to report: no snapshot has been applied yet", Error::Cause::not_found);
  const View at_end = asked.view_at(period.until);

  const std::vector<Incident> incidents = incidents_during(asked, period);
  std::multimap<std::string_view, const Incident*> by_link;
  for (const Incident& incident : incidents) {
    for (const std::string& id : incident.links) by_link.emplace(id, &incident);
  }
  // One that was live at the end is taken as it was then: it may have reopened since.
  std::vector<Incident> open;
  std::vector<Incident> recovered;
  at_end.incidents.for_each([&](const Incident& incident) {
    if (incident.state == IncidentState::open) open.push_back(incident);
    if (incident.recovered >= period.since) recovered.push_back(incident);
  });
  std::ranges::copy_if(incidents, std::back_inserter(recovered), [&](const Incident& incident) {
    return incident.recovered && *incident.recovered <= period.until && !at_end.incidents.find(incident.id);
  });
  for (auto* list : {&open, &recovered}) std::ranges::sort(*list, more_harmful);

  Coverages coverages(history, period);
  bool simulated = false;
  at_end.sources.for_each([&](const Source& source) {
    coverages.of(source.id);
    simulated |= source.coverage.simulated;
  });
  const auto rises = storage::rises_during(history, period);
  const View known{.devices = storage::devices_during(history, period, asked.context().view.devices)};
  Tolls tolls(known, period, coverages);
  std::map<Fabric, Availability> availability;
  std::vector<Offender> offenders;
  storage::for_each_link(history, period, [&](std::span<storage::LinkVersion> versions) {
    const std::string id = versions.front().link.id;
    availability[versions.front().link.wire.fabric].add(versions, period);
    for (const storage::LinkVersion& version : versions) tolls.add(version);
    std::vector<const Incident*> shared_causes;
    for (auto [entry, end] = by_link.equal_range(id); entry != end; ++entry) {
      if (entry->second->kind != IncidentKind::link) shared_causes.push_back(entry->second);
    }
    const Limits& limits = asked.context().thresholds.of(versions.front().link.wire.fabric);
    Offender offender =
        offence_of(history_of(versions, value_at(rises, id), period), period, shared_causes, limits);
    const bool flapped = contains(offender.history.spells, Status::flapping, &Spell::status);
    if (offender.episodes > (flapped ? 0 : 1)) offenders.push_back(std::move(offender));
  });

  for (auto& entry : availability) entry.second.sum_up(coverages);
  tolls.sum_up();

  const auto is_new = [&](const Incident& incident) { return incident.opened >= period.since; };
  api::Report result{{period.since, period.until}, simulated};
  const api::Count opened = std::ranges::count_if(open, is_new) + std::ranges::count_if(recovered, is_new);
  const Ranking ranking(asked, at_end, period.until);
  result.summary = {opened, recovered.size(), open.size(), offenders.size(), ranking.entries.size()};
  for (std::size_t place = 0; place < std::min(ranking.entries.size(), kMostWatched); ++place)
    result.watchlist.push_back(ranking.to_api(place));
  result.time_to_repair = repair_times(recovered);
  for (auto& [fabric, time] : availability) result.availability.push_back(figures_of(fabric, time));
  result.blind = coverages.gaps();
  result.open = first_incidents(asked, open);
  result.recovered = first_incidents(asked, recovered);
  result.cluster = printable(asked.context().cluster);
  std::vector<Time> openings = mapped(open, &Incident::opened);
  append(openings, mapped(recovered, &Incident::opened));
  result.trend =
      api::Trend{tolls.during(period, openings), toll_before(asked, period), tolls.in_steps(openings)};
  result.repeat_offenders = worst_offenders(known, at_end, period, std::move(offenders));
  result.cables = cables_to_work_on(asked, at_end);
  return result;
}

api::Document report_document(const Parameters& asked) { return render::document_of(report(asked)); }

api::CableList cable_work(const Parameters& asked) {
  return {{cables_to_work_on(asked, asked.view())}, asked.moment()};
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::report>() {
  const std::map<std::string_view, std::string_view> descriptions{
      {"since", "When the period starts; a day before its end by default"},
      {"until", "When the period ends; now by default"}};
  return {{.path = "report",
           .summary = "Sum up the fabric's health over a period; as CSV, list the cables that need work",
           .parameters = {"since", "until"},
           .handler = handler<report, Format::table, Format::markdown, Format::html, Format::csv>(),
           .command = "report",
           .descriptions = descriptions},
          {.path = "report/document",
           .summary = "The sections and words of a report, as the page shows it and as it is saved",
           .parameters = {"since", "until"},
           .handler = handler<report_document>(),
           .descriptions = descriptions},
          {.path = "work",
           .summary = "The technicians' list: the cables that need a hand",
           .parameters = {"at"},
           .handler = handler<cable_work, Format::csv>()}};
}

}  // namespace fabscope::query
