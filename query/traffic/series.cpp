#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/fabric/past.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"
#include "query/traffic/answers.h"
#include "query/traffic/loads.h"
#include "storage/remote/read.h"

namespace fabscope::query {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kUsualPoints = 400;
constexpr std::int64_t kMostPoints = 100'000;  // for all of a question's counters together

// A port that counts traffic and makes no link, as on AMD's GPUs, stands in for one.
Link link_or_port(const Parameters& asked) {
  const View& view = asked.context().view;
  const std::string& name = asked.id();
  const std::size_t slash = name.rfind('/');
  if (slash != std::string::npos && !find_link(view, name)) {
    for (const KnownDevice* device : devices_called(view, name.substr(0, slash))) {
      std::optional<Link> found;
      const PortRef port{device->id, name.substr(slash + 1)};
      storage::for_each_series(asked.history(), {{device->id}}, traffic_period(asked, 1h),
                               asked.counters("counter"), [&](storage::Series& series) {
                                 if (series.port == port) found = Link{.wire = {series.fabric, port}};
                               });
      if (found) return *found;
    }
  }
  return past_or_present_link(asked, name);
}

// The usual length of a sample: a finer step would only repeat it.
Duration pace_of(const std::vector<storage::Series>& all) {
  std::vector<Duration> lengths;
  for (const storage::Series& series : all) {
    for (const Flow& flow : series.flows) {
      if (!flow.bridged && !flow.is_idle()) lengths.push_back(flow.length());
    }
  }
  if (lengths.empty()) return {};
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::nth_element(lengths.begin(), middle, lengths.end());
  return *middle;
}

Duration step_for(const Parameters& asked, Period period, Duration pace, std::int64_t counters) {
  const Duration window = period.until - period.since;
  if (const auto step = asked.duration("step")) {
    if (*step <= 0s || window / *step * counters > kMostPoints) {
      Parameters::reject("step", asked.text("step"),
                         fmt::format("long enough for this window: the limit is {} points", kMostPoints));
    }
    return *step;
  }
  const Duration least = std::max(window / kUsualPoints, pace * 9 / 10);
  constexpr std::array<Duration, 17> kSteps{1s,    2s,    5s,    10s, 15s, 30s, 1min, 2min, 5min,
                                            10min, 15min, 30min, 1h,  2h,  3h,  6h,   12h};
  const auto* step = std::lower_bound(kSteps.begin(), kSteps.end(), least);
  return step != kSteps.end() ? *step : std::chrono::ceil<std::chrono::days>(least);
}

std::vector<api::Point> points_of(const std::vector<Flow>& flows, Counter counter, Period period,
                                  Duration step) {
  const Time first(period.since.time_since_epoch() / step * step);
  std::vector<Figure> figures((period.until - first + step - 1ms) / step);
  for (const Flow& flow : flows) {
    for (auto index = (std::max(flow.from, period.since) - first) / step;
         index < std::ssize(figures) && first + index * step < flow.to; ++index) {
      const Time start = first + index * step;
      figures[index].add(flow, counter, std::max(start, period.since), std::min(start + step, period.until));
    }
  }
  std::vector<api::Point> points;
  for (std::int64_t index = 0; index < std::ssize(figures); ++index) {
    const Figure& figure = figures[index];
    points.push_back({std::max(first + index * step, period.since), figure.total(),
                      api::rounded(figure.rate()), api::rounded(figure.peak_rate()),
                      api::rounded(figure.share(counter))});
    if (figure.at_least) points.back().at_least = true;
  }
  return points;
}

// Where a counter ran on unread, what it counted meanwhile is known.
std::vector<api::SeriesGap> gaps_of(const std::vector<Flow>& flows, Counter counter, Period period) {
  std::vector<api::SeriesGap> gaps;
  const auto add = [&](Time from, Time to, std::optional<api::Count> amount = {}) {
    from = std::max(from, period.since);
    to = std::min(to, period.until);
    if (from < to) gaps.push_back({from, to, amount});
  };
  Time read_until = period.since;
  for (const Flow& flow : flows) {
    if (!flow.amounts.get(counter)) continue;
    add(read_until, flow.from);
    if (flow.bridged)
      add(flow.from, flow.to,
          flow.tells_of(period.since, period.until) ? std::optional(flow.amounts.value_or_zero(counter))
                                                    : std::nullopt);
    read_until = flow.to;
  }
  add(read_until, period.until);
  return gaps;
}

struct Found {
  std::vector<storage::Series> series;
  api::SeriesStore store = api::SeriesStore::history;
  std::string warning;
};

// Leaves of a local series only what the remote ones do not cover.
void drop_covered(storage::Series& local, std::span<const storage::Series> remote) {
  for (const storage::Series& series : remote) {
    if (series.port != local.port) continue;
    const std::uint64_t others = ~series.flows.front().amounts.present();
    for (Flow& flow : local.flows) {
      if (flow.from >= series.flows.front().from && flow.to <= series.flows.back().to)
        flow.amounts = flow.amounts.only(others);
    }
  }
  std::erase_if(local.flows, [](const Flow& flow) { return flow.amounts.empty(); });
}

// From the remote store where there is one, and from the history for all that it lacks.
Found find_series(const Parameters& asked, const Link& link, Period period, std::uint64_t mask) {
  Found found;
  std::vector<PortRef> ports{link.wire.a};
  if (link.wire.b) ports.push_back(*link.wire.b);
  if (const storage::RemoteReader* remote = asked.context().remote;
      remote && (mask & remote->series.counters) != 0) {
    try {
      for (const PortRef& port : ports)
        std::ranges::move(remote->read(link.wire.fabric, port, period, mask & remote->series.counters),
                          std::back_inserter(found.series));
    } catch (const Error& error) {
      found = {.warning = printable(fmt::format("{}; this is from the local history", error.what()))};
    }
  }
  const std::size_t remote_count = found.series.size();
  if (remote_count > 0) found.store = api::SeriesStore::remote;
  storage::for_each_series(asked.history(), std::set<std::string>{ports.front().device, ports.back().device},
                           period, mask | bit_of(Counter::tx_bytes), [&](storage::Series& series) {
                             if (series.fabric != link.wire.fabric || !contains(ports, series.port)) return;
                             drop_covered(series, std::span(found.series).first(remote_count));
                             found.series.push_back(std::move(series));
                           });
  return found;
}

}  // namespace

api::CounterHistory counter_history(const Parameters& asked) {
  if (!asked.text("cursor").empty()) throw Error("counters come in one page, and take no cursor");
  const std::uint64_t mask = asked.counters("counter");
  if (mask == 0) Parameters::reject("counter", asked.text("counter"), "one of: " + all_names<Counter>());
  const Link link = link_or_port(asked);
  const Period period = traffic_period(asked, 1h);
  const Found found = find_series(asked, link, period, mask);
  const std::vector<storage::Series>& all = found.series;
  const Duration step = step_for(asked, period, pace_of(all), std::popcount(mask));

  api::CounterHistory result{
      {period.since, period.until}, link.id, seconds(step), found.store, found.warning};
  for (const End end : kEnds) {
    for (const Counter counter : link.end(end) ? counters_in(mask) : std::vector<Counter>{}) {
      std::vector<Testimony> witnesses;
      for (const storage::Series& series : all) {
        if (series.port == *link.end(end)) witnesses.push_back({&series.flows, counter, series.source});
      }
      const std::vector<Flow> flows = piece_together(witnesses, counter, period.since, period.until);
      Figure sum;
      for (const Flow& flow : flows) sum.add(flow, counter, period.since, period.until);
      result.items.push_back({.end = *to_api(asked.context().view, link, end),
                              .counter = counter,
                              .source = std::string(sum.rate() ? witnesses.front().source : ""),
                              .total = sum.total(),
                              .at_least = sum.at_least,
                              .mean = api::rounded(sum.rate()),
                              .peak = api::rounded(sum.peak_rate()),
                              .share = api::rounded(sum.share(counter)),
                              .gaps = gaps_of(flows, counter, period),
                              .points = points_of(flows, counter, period, step)});
    }
  }
  return result;
}

}  // namespace fabscope::query
