#include "health/traffic/account.h"

#include <algorithm>
#include <tuple>

namespace fabscope {

void Volume::add(const Volume& later) {
  bytes = capped_sum(bytes, later.bytes);
  covered += later.covered;
  whole += later.whole;
  estimated |= later.estimated;
  if (later.covered > Duration{0}) mean += (later.mean - mean) * seconds(later.covered) / seconds(covered);
  if (later.least) least = std::min(least.value_or(*later.least), *later.least);
  peak = std::max(peak, later.peak);
  at_least |= later.at_least || bytes == UINT64_MAX;
}

void Account::add(const Account& later) {
  const auto in_order = [](const Tally& a, const Tally& b) {
    return std::tie(a.scope, a.name) < std::tie(b.scope, b.name);
  };
  auto own = tallies.begin();
  for (const Tally& tally : later.tallies) {
    own = std::lower_bound(own, tallies.end(), tally, in_order);
    if (own == tallies.end() || in_order(tally, *own)) own = tallies.insert(own, {tally.scope, tally.name});
    own->tx.add(tally.tx);
    own->rx.add(tally.rx);
  }
}

void VolumeMeter::add_port(const std::vector<Flow>& flows, Counter counter) {
  for (const Flow& flow : flows) {
    const auto amount = flow.amounts.get(counter);
    if (!amount || flow.to <= since_ || flow.from >= until_) continue;
    sum_.estimated |= flow.peaks.get(counter).has_value();
    sum_.bytes = capped_sum(sum_.bytes, flow.part(counter, since_, until_));
    sum_.at_least |= amount->saturated;
    for (const int sign : {1, -1}) {
      Step& step = steps_[sign > 0 ? std::max(flow.from, since_) : std::min(flow.to, until_)];
      step.rate += sign * static_cast<long double>(flow.rate(counter));
      step.read += sign;
      step.exact += amount->saturated ? 0 : sign;
    }
  }
  ++ports_;
}

Volume VolumeMeter::volume() const {
  Volume volume = sum_;
  Step now;
  Time from = since_;
  for (const auto& [time, change] : steps_) {
    if (now.read > 0) {
      const double rate = std::max(static_cast<double>(now.rate), 0.0);
      volume.add({.covered = time - from,
                  .least = now.exact >= ports_ ? std::optional(rate) : std::nullopt,
                  .peak = rate,
                  .mean = rate,
                  .whole = now.read >= ports_ ? time - from : Duration{0}});
    }
    now = {now.rate + change.rate, now.read + change.read, now.exact + change.exact};
    from = time;
  }
  return volume;
}

}  // namespace fabscope
