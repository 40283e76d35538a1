#include "query/period.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::query {
namespace {

SourceCoverage coverage_from(const std::vector<Report>& reports, Period period) {
  SourceCoverage coverage{.host = reports.empty() ? "" : reports.back().host};
  const auto add = [&](Time from, Time to, std::string_view cause) {
    from = std::max(from, period.since);
    to = std::min(to, period.until);
    if (from >= to) return;
    if (!coverage.gaps.empty() && coverage.gaps.back().to == from && coverage.gaps.back().cause == cause) {
      coverage.gaps.back().to = to;
    } else {
      coverage.gaps.push_back({from, to, cause});
    }
  };
  add(period.since, reports.empty() ? period.until : reports.front().time, "had not begun to report");
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const Report& report = reports[i];
    const Time next = i + 1 < reports.size() ? reports[i + 1].time : Time::max();
    if (report.time > period.until) {
      coverage.next = report.time;
    } else if (report.time >= period.since) {
      ++coverage.samples;
      coverage.incomplete += report.complete ? 0 : 1;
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
  return coverage;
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
  // Files that are read for one question come with no clock, and a client's may be a little ahead.
  const bool has_clock = asked.context().now != Time{};
  if (has_clock && since > asked.moment() + kSameRound)
    Parameters::reject("since", asked.text("since"), "in the past");
  if (since && until && *since > *until) Parameters::reject("since", asked.text("since"), "before until");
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
  std::ranges::sort(incidents, more_harmful);
  return incidents;
}

const SourceCoverage& Coverages::of(const std::string& source) {
  const auto [found, added] = by_source_.try_emplace(source);
  if (added) found->second = coverage_from(storage::reports_around(history_, source, period_), period_);
  return found->second;
}

const std::vector<Gap>& Coverages::unwatched(const std::vector<Interned>& sources) {
  const auto [found, added] = by_sources_.try_emplace(sources);
  if (!added) return found->second;
  found->second = {{period_.since, period_.until}};
  for (const std::string& source : sources) found->second = common_gaps(of(source).gaps, found->second);
  return found->second;
}

std::vector<api::Gap> Coverages::gaps() const {
  constexpr std::size_t kMostListed = 100;
  // Agents that lose one server fall silent within moments of each other.
  using Key = std::tuple<Time, Time, std::string_view>;
  struct Shared {
    Gap gap;
    std::set<std::string> reporters;
    std::string named;  // a sweep, where there is one: it hides more than an agent
  };
  std::map<Key, Shared> by_minute;
  for (const auto& [source, coverage] : by_source_) {
    for (const Gap& gap : coverage.gaps) {
      using std::chrono::floor, std::chrono::minutes;
      const Key key{floor<minutes>(gap.from), floor<minutes>(gap.to), gap.cause};
      Shared& shared = by_minute.try_emplace(key, Shared{gap}).first->second;
      shared.gap = {std::min(shared.gap.from, gap.from), std::max(shared.gap.to, gap.to), gap.cause};
      const std::string& reporter = coverage.host.empty() ? source : coverage.host;
      shared.reporters.insert(reporter);
      if (shared.named.empty() || coverage.host.empty()) shared.named = reporter;
    }
  }
  auto order = mapped(by_minute, [](const auto& entry) { return &entry.second; });
  sort_by(order, [](const Shared* shared) { return -(shared->gap.to - shared->gap.from); });
  std::vector<api::Gap> items;
  for (const Shared* shared : api::first_of(order, kMostListed)) {
    const Gap& gap = shared->gap;
    const std::size_t others = shared->reporters.size() - 1;
    items.push_back(
        {gap.from, gap.to, seconds(gap.to - gap.from), api::list_of(shared->reporters),
         fmt::format("{}{} {} for {}, from {} to {}", shared->named,
                     others > 0 ? " and " + counted(others, "other") : "", gap.cause,
                     format_duration(gap.to - gap.from), format_second(gap.from), format_second(gap.to))});
  }
  return items;
}

Duration time_in(const std::vector<Gap>& gaps, Time from, Time to) {
  Duration sum{0};
  auto gap = std::ranges::partition_point(gaps, [&](const Gap& other) { return other.to <= from; });
  for (; gap != gaps.end() && gap->from < to; ++gap) sum += std::min(gap->to, to) - std::max(gap->from, from);
  return sum;
}

}  // namespace fabscope::query
