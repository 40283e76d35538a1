#include "health/traffic/metering.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fabscope {
namespace {

// By the source's own clock, unless that is far from the snapshots' times, as after a restart.
Duration skew_of(const Port& before, const Port& now, Duration nominal) {
  Duration measured = nominal;
  if (before.clock_us && now.clock_us) {
    measured = std::chrono::round<Duration>(
        std::chrono::duration<double, std::micro>(static_cast<double>(std::clamp<std::int64_t>(
            static_cast<std::int64_t>(*now.clock_us - *before.clock_us), 0, INT64_MAX / 2))));
  } else if (before.sampled_at && now.sampled_at) {
    measured = *now.sampled_at - *before.sampled_at;
  }
  const bool plausible =
      measured > Duration{0} && measured <= 2 * nominal + kSameRound && nominal <= 2 * measured + kSameRound;
  return plausible ? measured - nominal : Duration{0};
}

std::optional<double> top_gbps(const Before& before, const Port& port) {
  if (!port.rate.gbps()) return std::nullopt;
  return std::max(highest(port.rate, port.enabled).gbps(),
                  before.port ? before.port->rate.gbps() : std::nullopt);
}

// Some adapters keep their counters through a reboot; then there is more than the link could have carried.
bool could_be_since_boot(const Port& port, Duration length) {
  return static_cast<double>(std::max(port.counters.value_or_zero(Counter::tx_bytes),
                                      port.counters.value_or_zero(Counter::rx_bytes))) <=
         most_bytes(port.rate.gbps().value_or(0), length);
}

// InfiniBand clears its errors apart from its traffic.
bool is_uncleared(const Counters& before, const Port& port) {
  const std::uint64_t bytes = before.value_or_zero(Counter::rx_bytes);
  return port.fabric == Fabric::ethernet && bytes > 0 &&
         port.counters.value_or_zero(Counter::rx_bytes) > bytes;
}

std::optional<Count> wiped_of(const Counters* wiped, Counter counter, Count after) {
  const auto lost = wiped ? wiped->get(counter) : std::nullopt;
  // Not every device clears every error counter.
  return lost && is_error(counter) && after.value >= lost->value ? std::nullopt : lost;
}

Doubt::Evidence evidence_of_data(const Before& before, const Port& port, const Circumstances& known) {
  for (const Counter counter : {Counter::tx_bytes, Counter::rx_bytes}) {
    const auto trusted = before.trusted->counters.get(counter);
    const auto old = before.counters->get(counter);
    const auto now = port.counters.get(counter);
    if (!trusted || !old || !now || old->value > trusted->value / 2 || now == old) continue;
    if (now->value < trusted->value) return Doubt::Evidence::real;
    // One that was cleared has hardly got just past its old total again by the next reading.
    if (before.trusted->doubted == before.time && now->value - trusted->value <= trusted->value / 2)
      return Doubt::Evidence::misread;
    if (known.gbps && static_cast<double>(now->value - old->value) > most_bytes(*known.gbps, known.elapsed))
      return Doubt::Evidence::misread;
  }
  return Doubt::Evidence::none;
}

// It is counted, and taken back if the counter returns to where it was.
bool is_leap(const Metered& metered) {
  const CounterChange& change = metered.change;
  return is_error(metered.counter) && !change.restarted() && !change.corrects && change.amount &&
         metered.before.value >= 3 && change.amount->value > metered.before.value;
}

// Narrow counters that all read all ones look pinned, which no real port's ever are at once.
bool reads_all_ones(const Counters& counters) {
  if (!counters.any_saturated()) return false;
  int pinned = 0;
  bool all = true;
  counters.for_each([&](Counter counter, Count count) {
    if (!is_error(counter)) return;
    pinned += count.saturated ? 1 : 0;
    all &= count.saturated || is_misread(counter, count);
  });
  return all && pinned >= 4;
}

}  // namespace

Time Meter::read_time(const Before& before, Counter counter) const {
  if (before.port) return previous;
  const auto kept = before.read_at->get(counter);
  return kept ? Time(Duration(kept->value)) : before.time;
}

std::vector<Metered> Meter::compare(const Before& before, const Port& port) const {
  Circumstances known{.elapsed = time - previous,
                      .gbps = top_gbps(before, port),
                      .rebooted = new_boot && could_be_since_boot(port, time - previous),
                      .is_uncleared = is_uncleared(*before.counters, port)};
  const Trusted* trusted = before.trusted;
  const auto evidence = trusted ? evidence_of_data(before, port, known) : Doubt::Evidence::none;
  const Duration skew = before.port ? skew_of(*before.port, port, time - previous) : Duration{0};
  const bool is_garbled = reads_all_ones(port.counters);
  std::vector<Metered> changes;
  changes.reserve(std::popcount(port.counters.present()));
  port.counters.for_each([&](Counter counter, Count after) {
    const auto old = before.counters->get(counter);
    if (!old) return;
    const Time from = read_time(before, counter);
    known.elapsed = time - from + std::max(skew, Duration{0});
    known.wiped = wiped_of(wiped, counter, after);
    known.doubt.reset();
    if (const auto value = trusted ? trusted->counters.get(counter) : std::nullopt)
      known.doubt = {value->value, time - trusted->time, trusted->doubted == from, evidence};
    const CounterChange change =
        is_garbled ? CounterChange{CounterChange::Kind::misread} : classify(counter, *old, after, known);
    changes.push_back({counter, change.corrects ? trusted->time : from, *old, change});
  });
  return changes;
}

std::vector<Flow> Meter::flows(const Before& before, const Port& port,
                               const std::vector<Metered>& changes) const {
  const auto mbps = static_cast<std::uint64_t>(std::llround(port.rate.gbps().value_or(0) * 1000));
  std::vector<Flow> flows;
  for (const Metered& metered : changes) {
    if (!metered.change.amount || metered.from >= time) continue;
    auto flow = std::ranges::find_if(flows, [&](const Flow& other) { return other.from == metered.from; });
    if (flow == flows.end()) flow = flows.insert(flow, {.from = metered.from, .to = time, .mbps = mbps});
    flow->amounts.set(metered.counter, *metered.change.amount);
  }
  for (Flow& flow : flows) {
    if (before.port && flow.from == previous && !flow.is_idle())
      flow.skew = skew_of(*before.port, port, time - previous);
  }
  return flows;
}

Trusted Meter::still_trusted(const Before& before, const std::vector<Metered>& changes) const {
  constexpr Duration kLongestDoubt = std::chrono::minutes{5};
  using Kind = CounterChange::Kind;
  Trusted kept = before.trusted ? Trusted{{}, before.trusted->time, before.trusted->doubted} : Trusted{};
  Trusted fresh{{}, previous, time};
  for (const Metered& metered : changes) {
    const CounterChange& change = metered.change;
    const auto old = before.trusted ? before.trusted->counters.get(metered.counter) : std::nullopt;
    const bool stands_still = !change.corrects && change.kind == Kind::rise && change.amount->value == 0;
    if (old && (change.kind == Kind::misread || (stands_still && time - kept.doubted <= kLongestDoubt))) {
      kept.counters.set(metered.counter, *old);
    } else if ((change.kind == Kind::misread || (change.kind == Kind::clear && !wiped) || is_leap(metered)) &&
               !metered.before.saturated && !is_misread(metered.counter, metered.before)) {
      fresh.counters.set(metered.counter, metered.before);
      fresh.time = std::min(fresh.time, metered.from);
    }
  }
  if (!fresh.counters.empty()) return fresh;
  return kept.counters.empty() ? Trusted{} : kept;
}

}  // namespace fabscope
