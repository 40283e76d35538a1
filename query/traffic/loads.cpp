#include "query/traffic/loads.h"

#include <algorithm>
#include <list>
#include <map>
#include <unordered_map>

#include "base/ranges.h"
#include "query/results.h"
#include "storage/traffic/traffic.h"

namespace fabscope::query {
namespace {

struct Feed {
  Counter counter;
  Figure Direction::*figure;
  bool of_far_end;  // it counts what the other end sends
};
constexpr std::array<Feed, 9> kFeeds{{{Counter::tx_bytes, &Direction::bytes, false},
                                      {Counter::rx_bytes, &Direction::bytes, true},
                                      {Counter::tx_packets, &Direction::packets, false},
                                      {Counter::rx_packets, &Direction::packets, true},
                                      {Counter::xmit_wait, &Direction::waits, false},
                                      {Counter::rx_pauses, &Direction::pauses, false},
                                      {Counter::tx_pauses, &Direction::pauses, true},
                                      {Counter::xmit_discards, &Direction::discards, false},
                                      {Counter::cnp_packets, &Direction::cnps, false}}};

void add_series(Load& load, End end, const std::vector<Flow>& flows, Period period) {
  for (const Feed& feed : kFeeds) {
    Figure figure;
    for (const Flow& flow : flows) {
      // What is dropped as a link goes down is no congestion.
      if (feed.counter != Counter::xmit_discards || flow.amounts.value_or_zero(Counter::link_downs) == 0)
        figure.add(flow, feed.counter, period.since, period.until);
    }
    Figure& kept = load.ways[feed.of_far_end ? 1 - end : end].*feed.figure;
    if (std::pair(figure.amount, figure.seconds) > std::pair(kept.amount, kept.seconds)) kept = figure;
  }
}

// What has been read of one link. Where its ends or sources cover different times, each fills the others'
// holes.
struct Readings {
  Load* load = nullptr;
  std::optional<std::tuple<Time, Time, Duration>> covered;  // by the first series: from, to and for how long
  bool differ = false;
  std::size_t flows = 0;

  void add(const std::vector<Flow>& series) {
    std::tuple own{series.front().from, series.back().to, Duration{0}};
    for (const Flow& flow : series)
      std::get<2>(own) += flow.amounts.get(Counter::tx_bytes) ? flow.length() : Duration{0};
    differ |= covered && covered != own;
    covered = covered.value_or(own);
    flows += series.size();
  }
};

void merge_sources(const storage::History& history, Period period, std::uint64_t counters,
                   const std::vector<Load*>& loads) {
  std::set<std::string> devices;
  std::map<std::pair<Fabric, PortRef>, std::list<std::vector<Flow>>> series;
  for (const Load* load : loads) {
    for (const End end : kEnds) {
      if (!load->link->end(end)) continue;
      devices.insert(load->link->end(end)->device);
      series[{load->link->wire.fabric, *load->link->end(end)}];
    }
  }
  storage::for_each_series(history, devices, period, counters, [&](storage::Series& one) {
    if (auto* port = value_at(series, std::pair(one.fabric, one.port))) port->push_back(std::move(one.flows));
  });
  for (Load* load : loads) {
    for (const End from : kEnds) {
      for (const Feed& own : kFeeds) {
        if (own.of_far_end || own.counter == Counter::xmit_discards) continue;
        std::vector<Testimony> all;
        for (const Feed& feed : kFeeds) {
          const PortRef* port = load->link->end(feed.of_far_end ? 1 - from : from);
          if (!port || feed.figure != own.figure) continue;
          for (const std::vector<Flow>& flows : series.at({load->link->wire.fabric, *port}))
            all.push_back({&flows, feed.counter});
        }
        Figure& figure = load->ways[from].*own.figure = {};
        for (const Flow& flow : piece_together(all, own.counter, period.since, period.until))
          figure.add(flow, own.counter, period.since, period.until);
      }
    }
  }
}

}  // namespace

Period traffic_period(const Parameters& asked, Duration usual) {
  const std::optional<Time> since = asked.time("since");
  const std::optional<Time> until = asked.time("until") ? asked.time("until") : asked.time("at");
  if (since && until && *since >= *until) Parameters::reject("since", asked.text("since"), "before until");
  const Time newest = asked.context().view.time;
  const Time end = until.value_or(since >= newest ? std::max(asked.moment(), *since + Duration{1}) : newest);
  return {since.value_or(std::max(end - usual, Time{})), end};
}

void Figure::add(const Flow& flow, Counter counter, Time since, Time until) {
  const auto count = flow.amounts.get(counter);
  const Duration overlap = std::min(flow.to, until) - std::max(flow.from, since);
  if (!count || overlap <= Duration{0} || !flow.tells_of(since, until)) return;
  const double time = fabscope::seconds(overlap) * fabscope::seconds(flow.length() + flow.skew) /
                      fabscope::seconds(flow.length());
  amount = capped_sum(amount, flow.part(counter, since, until));
  largest = std::max(largest, flow.part(counter, since, until));
  seconds += time;
  peak = std::max(peak, flow.peak(counter));
  rate_unread_ |= flow.mbps == 0;
  megabits = rate_unread_ ? 0 : megabits + static_cast<double>(flow.mbps) * time;
  at_least |= count->saturated;
}

std::optional<double> Figure::rate() const {
  return seconds > 0 ? std::optional(static_cast<double>(amount) / seconds) : std::nullopt;
}

std::optional<double> Figure::share(Counter counter) const {
  return rate() ? share_of_capacity(counter, *rate(), megabits / seconds) : std::nullopt;
}

bool Direction::is_congested(const Limits& limits) const {
  return std::max({waits.peak, pauses.peak, cnps.peak}) >= limits.congested_wait_per_second ||
         discards.largest >= static_cast<std::uint64_t>(limits.congested_discards);
}

Loads::Loads(const Parameters& asked, Period period, const Filter* filter) {
  struct Attached {
    const Link* link;
    End end;
  };
  const View& view = asked.view();
  const auto admits = [&](const Link& link) { return !filter || filter->admits(link); };
  std::unordered_map<std::string_view, std::vector<Attached>> by_device;
  std::optional<std::set<std::string>> devices = filter ? filter->devices : std::nullopt;
  view.links.for_each([&](const Link& link) {
    for (const End end : kEnds) {
      if (!link.end(end)) continue;
      by_device[link.end(end)->device].push_back({&link, end});
      if (devices && admits(link)) devices->insert(link.end(end)->device);
    }
    unread += admits(link) && link.state == PortState::up && link.wire.fabric != Fabric::pcie;
  });

  std::uint64_t counters = bit_of(Counter::link_downs);
  for (const Feed& feed : kFeeds) counters |= bit_of(feed.counter);
  std::unordered_map<const Link*, Readings> readings;
  storage::for_each_series(asked.history(), devices, period, counters, [&](storage::Series& series) {
    const KnownDevice* device = view.devices.find(series.port.device);
    if (!device) return;
    std::vector<Attached>& own = by_device[device->id];
    auto at = std::ranges::find_if(own, [&](const Attached& other) {
      return other.link->wire.fabric == series.fabric && other.link->end(other.end)->port == series.port.port;
    });
    if (at == own.end())
      at = own.insert(at, {&unlinked_.emplace_back(Link{.wire = {series.fabric, series.port}}), 0});
    if (!admits(*at->link)) return;
    Readings& of_link = readings[at->link];
    if (!of_link.load) of_link.load = &read.emplace_back(Load{at->link});
    of_link.add(series.flows);
    add_series(*of_link.load, at->end, series.flows, period);
  });
  // Those are read again a few at a time, since all samples of a long period would not fit in memory.
  constexpr std::size_t kFlowsAtOnce = 500'000;
  std::vector<Load*> batch;
  std::size_t flows = 0;
  for (Load& load : read) {
    if (const Readings& of_link = readings.at(load.link); of_link.differ) {
      batch.push_back(&load);
      flows += of_link.flows;
    }
    if (batch.empty() || (flows < kFlowsAtOnce && &load != &read.back())) continue;
    merge_sources(asked.history(), period, counters, std::exchange(batch, {}));
    flows = 0;
  }
  for (const Load& load : read) {
    const Fabric fabric = load.link->wire.fabric;
    if (load.link->state != PortState::up || fabric == Fabric::pcie ||
        !(load.ways[0].bytes.rate() || load.ways[1].bytes.rate()))
      continue;
    --unread;
    if (is_inside_host(fabric) || std::ranges::all_of(load.ways, &Direction::is_pressure_read)) continue;
    ++waits_unread;
    pauses_unread += fabric == Fabric::ethernet;
  }
}

api::Flow flow_of(const View& view, const Load& load, End from) {
  using api::rounded;
  const Direction& way = load.ways[from];
  return {.from = to_api(view, *load.link, from),
          .to = to_api(view, *load.link, 1 - from),
          .bytes = way.bytes.total(),
          .bytes_per_s = rounded(way.bytes.rate()),
          .peak_bytes_per_s = rounded(way.bytes.peak_rate()),
          .share = rounded(way.bytes.share(Counter::tx_bytes)),
          .packets_per_s = rounded(way.packets.rate()),
          .waits_per_s = rounded(way.waits.rate()),
          .wait_share = rounded(way.waits.share(Counter::xmit_wait)),
          .pauses_per_s = rounded(way.pauses.rate()),
          .discards_per_s = rounded(way.discards.rate()),
          .cnps_per_s = rounded(way.cnps.rate()),
          .at_least = way.bytes.at_least || way.waits.at_least,
          .covered_s = rounded(way.bytes.seconds)};
}

}  // namespace fabscope::query
