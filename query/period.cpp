#include "query/period.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "graph/text.h"
#include "health/staleness.h"

namespace fabscope::query {
namespace {

Watch watch_from(const std::vector<Report>& reports, Period period) {
  Watch watch;
  const auto add = [&](Time from, Time to, std::string_view cause) {
    from = std::max(from, period.since);
    to = std::min(to, period.until);
    if (from >= to) return;
    if (!watch.gaps.empty() && watch.gaps.back().to == from && watch.gaps.back().cause == cause) {
      watch.gaps.back().to = to;
    } else {
      watch.gaps.push_back({from, to, cause});
    }
  };
  add(period.since, reports.empty() ? period.until : reports.front().time, "had not begun to report");
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const Report& report = reports[i];
    const Time next = i + 1 < reports.size() ? reports[i + 1].time : Time::max();
    if (report.time > period.until) {
      watch.next = report.time;
    } else if (report.time >= period.since) {
      ++watch.samples;
      watch.incomplete += report.complete ? 0 : 1;
    }
    if (report.devices == 0 && !report.complete) {
      add(report.time, next, "could not see its fabric");
    } else if (report.silent_after) {
      if (*report.silent_after < (next == Time::max() ? period.until : next))
        add(report.time, next, "did not report");
    } else if (next == Time::max() || (report.time < period.since && next > period.until)) {
      add(report.time, next, "took no sample");  // a dump or a scan promises no next one
    }
  }
  return watch;
}

std::vector<Gap> common_gaps(const std::vector<Gap>& first, const std::vector<Gap>& second) {
  std::vector<Gap> both;
  for (auto a = first.begin(), b = second.begin(); a != first.end() && b != second.end();
       a->to < b->to ? ++a : ++b) {
    const Gap gap{std::max(a->from, b->from), std::min(a->to, b->to), a->cause};
    if (gap.from < gap.to) both.push_back(gap);
  }
  return both;
}

}  // namespace

Period period_asked(const Parameters& asked, Duration usual) {
  const std::optional<Time> since = asked.time("since");
  const std::optional<Time> until = asked.time("until");
  if (since && until && *since > *until) Parameters::reject("since", asked.text("since"), "before until");
  // Files that are read for one question come with no clock, and a client's may be a little ahead.
  const bool has_clock = asked.context().now != Time{};
  if (has_clock && since > asked.moment() + kSameRound)
    Parameters::reject("since", asked.text("since"), "in the past");
  const Time end = std::min(until.value_or(Time::max()), std::max(asked.moment(), since.value_or(Time{})));
  return {since.value_or(end - usual), end};
}

std::vector<Incident> incidents_during(const Parameters& asked, Period period) {
  std::vector<Incident> incidents = asked.history().closed_incidents(period.since, Time::max());
  // One that closed a moment ago may still be in the view.
  std::erase_if(incidents,
                [&](const Incident& incident) { return asked.view().incidents.find(incident.id); });
  asked.view().incidents.for_each([&](const Incident& incident) { incidents.push_back(incident); });
  std::erase_if(incidents, [&](const Incident& incident) {
    return incident.opened > period.until || incident.recovered.value_or(Time::max()) < period.since;
  });
  std::sort(incidents.begin(), incidents.end(), more_harmful);
  return incidents;
}

const Watch& Watches::of(const std::string& source) {
  const auto [found, added] = by_source_.try_emplace(source);
  if (added) found->second = watch_from(storage::reports_around(history_, source, period_), period_);
  return found->second;
}

const std::vector<Gap>& Watches::unwatched(const std::vector<std::string>& sources) {
  const auto [found, added] = by_sources_.try_emplace(sources);
  if (!added) return found->second;
  found->second = {{period_.since, period_.until}};
  for (const std::string& source : sources) found->second = common_gaps(of(source).gaps, found->second);
  return found->second;
}

Json Watches::gaps_json() const {
  constexpr std::size_t kMostListed = 100;
  // Agents that lose one server fall silent within moments of each other.
  using Key = std::tuple<Time, Time, std::string_view>;
  struct Shared {
    Gap gap;
    std::set<std::string> reporters;
    std::string named;  // a sweep, where there is one: it hides more than an agent
  };
  std::map<Key, Shared> by_minute;
  for (const auto& [source, watch] : by_source_) {
    for (const Gap& gap : watch.gaps) {
      using std::chrono::floor, std::chrono::minutes;
      const Key key{floor<minutes>(gap.from), floor<minutes>(gap.to), gap.cause};
      Shared& shared = by_minute.try_emplace(key, Shared{gap}).first->second;
      shared.gap = {std::min(shared.gap.from, gap.from), std::max(shared.gap.to, gap.to), gap.cause};
      shared.reporters.insert(reporter_of(source));
      if (shared.named.empty() || reporter_of(source) == source) shared.named = reporter_of(source);
    }
  }
  std::vector<const Shared*> order;
  for (const auto& entry : by_minute) order.push_back(&entry.second);
  std::stable_sort(order.begin(), order.end(), [](const Shared* a, const Shared* b) {
    return a->gap.to - a->gap.from > b->gap.to - b->gap.from;
  });
  order.resize(std::min(order.size(), kMostListed));
  Json items = Json::array();
  for (const Shared* shared : order) {
    const Gap& gap = shared->gap;
    const std::size_t others = shared->reporters.size() - 1;
    items.push_back({{"from", format_time(gap.from)},
                     {"to", format_time(gap.to)},
                     {"seconds", seconds(gap.to - gap.from)},
                     {"sources", shared->reporters},
                     {"text", fmt::format("{}{} {} for {}, from {} to {}", shared->named,
                                          others > 0 ? " and " + counted(others, "other") : "", gap.cause,
                                          format_duration(gap.to - gap.from), format_time(gap.from),
                                          format_time(gap.to))}});
  }
  return items;
}

Duration time_in(const std::vector<Gap>& gaps, Time from, Time to) {
  Duration sum{0};
  auto gap =
      std::partition_point(gaps.begin(), gaps.end(), [&](const Gap& other) { return other.to <= from; });
  for (; gap != gaps.end() && gap->from < to; ++gap) sum += std::min(gap->to, to) - std::max(gap->from, from);
  return sum;
}

}  // namespace fabscope::query
