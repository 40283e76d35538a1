#include "query/report/tolls.h"

#include <algorithm>

#include "base/ranges.h"

namespace fabscope::query {
namespace {

// The shortest round length that gives no more bars than a month has days.
Duration step_of(Duration length) {
  using namespace std::chrono;
  constexpr int kMostSteps = 31;
  for (const Duration step :
       {Duration{minutes{1}}, Duration{minutes{10}}, Duration{hours{1}}, Duration{days{1}}}) {
    if (length <= kMostSteps * step) return step;
  }
  return ceil<weeks>(length / kMostSteps);
}

// The times from `from` to `to` that lie in none of the gaps.
std::vector<Gap> outside(const std::vector<Gap>& gaps, Time from, Time to) {
  std::vector<Gap> rest;
  for (const Gap& gap : gaps) {
    if (from < gap.from && from < to) rest.push_back({from, std::min(gap.from, to)});
    from = std::max(from, gap.to);
  }
  if (from < to) rest.push_back({from, to});
  return rest;
}

// Faults may overlap, and count once.
std::vector<Gap> united(std::vector<Gap> times) {
  sort_by(times, &Gap::from);
  std::vector<Gap> apart;
  for (const Gap& time : times) {
    if (apart.empty() || apart.back().to < time.from) apart.push_back(time);
    apart.back().to = std::max(apart.back().to, time.to);
  }
  return apart;
}

}  // namespace

Tolls::Tolls(const View& known, Period period, Coverages& coverages)
    : known_(known), period_(period), coverages_(coverages) {
  known.devices.for_each([&](const KnownDevice& device) {
    if (device.kind == Kind::gpu) gpus_[device.host].insert(device.display_name());
  });
}

void Tolls::add(const storage::LinkVersion& version) {
  if (!counts(version.link.status)) return;
  for (const End end : kEnds) {
    const PortRef* port = version.link.end(end);
    const KnownDevice* device = port ? known_.devices.find(port->device) : nullptr;
    if (!device || device->host.empty()) continue;
    if (version.link.status == Status::unknown) {
      unread_.emplace(version.from, version.to);
    } else {
      faults_[device->host].push_back({version.from, version.to, version.link.sources});
    }
  }
}

void Tolls::sum_up() {
  for (const auto& [host, faults] : faults_) {
    std::vector<Gap> watched;
    for (const Fault& fault : faults)
      append(watched, outside(coverages_.unwatched(fault.sources), fault.from, fault.to));
    exposed_[host] = united(std::move(watched));
  }
}

api::Toll Tolls::during(Period part, const std::vector<Time>& openings) const {
  constexpr double kSecondsAnHour = 3600;
  api::Toll toll{{part.since, part.until}};
  toll.opened = std::ranges::count_if(openings, [&](Time time) {
    return time >= part.since && (time < part.until || part.until == period_.until);
  });
  double gpu_hours = 0;
  for (const auto& [host, times] : exposed_) {
    const Duration exposed = time_in(times, part.since, part.until);
    if (exposed == Duration{0}) continue;
    const double hours = seconds(exposed) / kSecondsAnHour;
    const auto* gpus = value_at(gpus_, host);
    ++toll.hosts;
    toll.host_hours += hours;
    if (gpus) gpu_hours += hours * static_cast<double>(gpus->size());
    if (!gpus) ++toll.hosts_of_unknown_gpus;
  }
  if (!gpus_.empty() && (toll.hosts == 0 || toll.hosts > toll.hosts_of_unknown_gpus))
    toll.gpu_hours = api::rounded(gpu_hours);
  toll.host_hours = *api::rounded(toll.host_hours);
  bool has_gap = false;
  toll.is_blind = true;
  for (const auto& [source, coverage] : coverages_.all()) {
    const Duration unwatched = time_in(coverage.gaps, part.since, part.until);
    has_gap |= unwatched > Duration{0};
    toll.is_blind &= unwatched > Duration{0} && unwatched == part.until - part.since;
  }
  toll.is_watched = !has_gap && !toll.is_blind;
  toll.is_watched &= std::ranges::none_of(
      unread_, [&](const auto& span) { return span.first < part.until && span.second > part.since; });
  return toll;
}

std::vector<api::Toll> Tolls::in_steps(const std::vector<Time>& openings) const {
  std::vector<api::Toll> steps;
  const Duration step = step_of(period_.until - period_.since);
  for (Time from = period_.since; from < period_.until; from = steps.back().until) {
    // A sliver at the end would look like a quiet step of its own.
    const bool is_last = period_.until - from <= step + step / 10;
    steps.push_back(during({from, is_last ? period_.until : from + step}, openings));
  }
  return steps;
}

std::optional<api::Toll> toll_before(const Parameters& asked, Period period) {
  const storage::History& history = asked.history();
  const Period before{period.since - (period.until - period.since), period.since};
  if (before.since < storage::history_begins(history).value_or(Time::max())) return std::nullopt;
  const View known{.devices = storage::devices_during(history, before, asked.context().view.devices)};
  Coverages coverages(history, before);
  for (const std::string& source : storage::sources_at(history, before.until)) coverages.of(source);
  Tolls tolls(known, before, coverages);
  storage::for_each_version(history, before, Tolls::counts,
                            [&](const storage::LinkVersion& version) { tolls.add(version); });
  tolls.sum_up();
  std::vector<Time> openings = mapped(incidents_during(asked, before), &Incident::opened);
  std::erase(openings, before.until);  // the next period has those
  return tolls.during(before, openings);
}

}  // namespace fabscope::query
