#include "health/traffic/flow.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace fabscope {
namespace {

constexpr double kPeakSeconds = 60;

bool can_join(const Flow& first, const Flow& next, Duration step) {
  if (first.to != next.from || first.bridged || next.bridged || first.mbps != next.mbps ||
      first.amounts.present() != next.amounts.present())
    return false;
  if (first.is_idle() && next.is_idle()) return true;
  if (step == Duration{0}) return false;
  const auto slot = [&](Time end) { return (end.time_since_epoch() - Duration{1}) / step; };
  // A long idle time must stay apart, or a burst would be spread over it.
  return slot(first.to) == slot(next.to) && first.length() < 2 * step;
}

void join(Flow& flow, const Flow& next) {
  Counters amounts;
  Counters peaks;
  flow.amounts.for_each([&](Counter counter, Count own) {
    const Count more = *next.amounts.get(counter);
    amounts.set(counter, {capped_sum(own.value, more.value), own.saturated || more.saturated});
    if (own.value == 0 && more.value == 0) return;
    const double peak = std::max(flow.peak(counter), next.peak(counter)) * kPeakSeconds;
    peaks.set(counter, {static_cast<std::uint64_t>(std::min(std::round(peak), 1e19))});
  });
  flow = {flow.from, next.to, flow.skew + next.skew, flow.mbps, false, std::move(amounts), std::move(peaks)};
}

Flow piece_of(const Flow& flow, Counter counter, Counter as, Time from, Time to) {
  Flow piece{from, to, from == flow.from && to == flow.to ? flow.skew : Duration{0}, flow.mbps, flow.bridged};
  piece.amounts.set(as, {flow.part(counter, from, to), flow.amounts.get(counter)->saturated});
  if (const auto peak = flow.peaks.get(counter)) piece.peaks.set(as, *peak);
  return piece;
}

void fill_holes(std::vector<Flow>& flows, const Testimony& other, Counter as) {
  const auto known = std::ssize(flows);
  std::ptrdiff_t next = 0;
  for (const Flow& flow : *other.flows) {
    for (Time from = flow.from; from < flow.to && flow.amounts.get(other.counter);) {
      while (next < known && flows[next].to <= from) ++next;
      const Time to = next < known ? std::clamp(flows[next].from, from, flow.to) : flow.to;
      if (from < to && (!flow.bridged || flow.tells_of(from, to)))
        flows.push_back(piece_of(flow, other.counter, as, from, to));
      from = next < known ? flows[next].to : flow.to;
    }
  }
  std::inplace_merge(flows.begin(), flows.begin() + known, flows.end(),
                     [](const Flow& a, const Flow& b) { return a.from < b.from; });
}

}  // namespace

bool Flow::is_idle() const {
  bool idle = !amounts.any_saturated();
  amounts.for_each([&](Counter, Count count) { idle &= count.value == 0; });
  return idle;
}

double Flow::rate(Counter counter) const {
  return static_cast<double>(amounts.value_or_zero(counter)) / seconds(length() + skew);
}

double Flow::peak(Counter counter) const {
  return std::max(rate(counter), static_cast<double>(peaks.value_or_zero(counter)) / kPeakSeconds);
}

std::uint64_t Flow::part(Counter counter, Time since, Time until) const {
  const __uint128_t amount = amounts.value_or_zero(counter);
  const auto up_to = [&](Time time) {
    return static_cast<std::uint64_t>(amount * (std::clamp(time, from, to) - from).count() /
                                      length().count());
  };
  return up_to(until) - up_to(since);
}

std::vector<Flow> piece_together(std::vector<Testimony>& all, Counter as, Time since, Time until) {
  const auto weight = [&](const Testimony& one) {
    std::tuple<std::uint64_t, Duration> sum;  // the amount, and the time in which it is exact
    for (const Flow& flow : *one.flows) {
      const auto amount = flow.amounts.get(one.counter);
      if (!amount || !flow.tells_of(since, until)) continue;
      std::get<0>(sum) = capped_sum(std::get<0>(sum), flow.part(one.counter, since, until));
      if (!amount->saturated) std::get<1>(sum) += flow.length();
    }
    return sum;
  };
  std::ranges::stable_sort(all,
                           [&](const Testimony& a, const Testimony& b) { return weight(a) > weight(b); });
  std::vector<Flow> flows;
  for (const Testimony& one : all) fill_holes(flows, one, as);
  return flows;
}

void put_in_order(std::vector<Flow>& flows) {
  const auto by_end = [](const Flow& a, const Flow& b) { return a.to < b.to; };
  if (!std::ranges::is_sorted(flows, by_end)) std::ranges::stable_sort(flows, by_end);
  for (auto flow = flows.rbegin(); flow != flows.rend(); ++flow) {
    for (auto earlier = flow + 1; earlier != flows.rend() && earlier->to > flow->from; ++earlier) {
      if (earlier->from >= flow->from && (earlier->amounts.present() & flow->amounts.present()) != 0)
        earlier->amounts = earlier->amounts.only(~flow->amounts.present());
    }
  }
}

void roll_up(std::vector<Flow>& flows, Duration step) {
  std::vector<Flow> rolled;
  rolled.reserve(flows.size());
  for (Flow& flow : flows) {
    if (!rolled.empty() && can_join(rolled.back(), flow, step)) {
      join(rolled.back(), flow);
    } else {
      rolled.push_back(std::move(flow));
    }
  }
  flows = std::move(rolled);
}

std::optional<double> share_of_capacity(Counter counter, double rate, double mbps) {
  // The length of a tick of XmitWait is the vendor's choice. This takes it for the time to send 64 bits.
  constexpr double kBitsInTick = 64;
  const double bits = mbps * 1e6;
  if (mbps == 0) return std::nullopt;
  if (counter == Counter::tx_bytes || counter == Counter::rx_bytes) return rate * 8 / bits;
  if (counter == Counter::xmit_wait) return std::min(rate * kBitsInTick / bits, 1.0);
  return std::nullopt;
}

}  // namespace fabscope
