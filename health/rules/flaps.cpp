#include "health/rules/flaps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "health/rules/verdict.h"

namespace fabscope {
namespace {

std::optional<Time> last_down(const LinkMemory& memory, Time before = Time::max()) {
  std::optional<Time> last;
  for (const Outage& outage : memory.outages) {
    if (!outage.excused && outage.time < before) last = std::max(last, std::optional(outage.time));
  }
  for (const Rise& rise : memory.rises) {
    if (rise.counter == Counter::link_downs && rise.time < before)
      last = std::max(last, std::optional(rise.time));
  }
  return last;
}

// Those sampled, and those that only the larger end's counter saw.
double downs_before(const LinkMemory& memory, Time last, const Limits& limits) {
  const Time since = last - limits.flap_window;
  const auto sampled = std::ranges::count_if(
      memory.outages, [&](const Outage& outage) { return !outage.excused && outage.time >= since; });
  const Growth counted = growth(memory, Counter::link_downs, since - Duration{1});
  const bool one_long_gap = std::ranges::any_of(memory.rises, [&](const Rise& rise) {
    return rise.counter == Counter::link_downs && rise.time >= since &&
           rise.time - rise.from > limits.flap_window;
  });
  return static_cast<double>(sampled) + (one_long_gap ? std::round(counted.within(limits.flap_window))
                                                      : static_cast<double>(counted.amount));
}

// Whether a whole window passed without a down just before the last one.
bool was_quiet_before(const LinkMemory& memory, Time last, const Limits& limits) {
  const auto previous = last_down(memory, last);
  return previous && last - *previous >= limits.flap_window;
}

}  // namespace

void track_flaps(LinkMemory& memory, const Limits& limits, Time now) {
  const std::optional<Time> last = last_down(memory);
  const bool recent = last && now < *last + limits.flap_window;
  if (!recent || (memory.flapping_since && was_quiet_before(memory, *last, limits)))
    memory.flapping_since.reset();
  if (recent && !memory.flapping_since && downs_before(memory, *last, limits) >= limits.flap_downs) {
    memory.flapping_since = last;
  }

  const Time horizon = (recent ? *last : now) - limits.flap_window;
  std::erase_if(memory.outages,
                [&](const Outage& outage) { return outage.ended && *outage.ended < horizon; });
  std::erase_if(memory.rises, [&](const Rise& rise) {
    return rise.counter == Counter::link_downs && (!recent || rise.time < horizon);
  });
}

Finding flap_reason(const LinkMemory& memory, const Limits& limits) {
  const Time last = *last_down(memory);
  const auto downs = static_cast<std::uint64_t>(std::min(downs_before(memory, last, limits), 1e18));
  return {Reason::flaps, fmt::format("went down {} in the {} to {}; clears after {} without a down",
                                     counted(downs, "time"), format_duration(limits.flap_window),
                                     format_second(last), format_duration(limits.flap_window))};
}

bool went_down_since(const LinkMemory& memory, Time since) {
  return std::ranges::any_of(memory.outages, [&](const Outage& outage) { return outage.time >= since; }) ||
         std::ranges::any_of(memory.rises, [&](const Rise& rise) {
           return rise.counter == Counter::link_downs && rise.time >= since;
         });
}

void excuse_downs(LinkMemory& memory, Time from) {
  for (Outage& outage : memory.outages) outage.excused |= outage.time >= from;
  std::erase_if(memory.rises,
                [&](const Rise& rise) { return rise.counter == Counter::link_downs && rise.time >= from; });
  if (memory.flapping_since >= from) memory.flapping_since.reset();
}

}  // namespace fabscope
