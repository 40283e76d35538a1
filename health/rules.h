#pragma once

#include <optional>
#include <string>
#include <vector>

#include "health/evidence.h"
#include "health/state.h"

namespace fabscope {

// All that a rule may look at.
struct Case {
  const LinkEntry& entry;
  const Evidence& evidence;
  const Limits& limits;
  Time now;
  std::optional<End> rebooted;  // an end that is within the grace period after a reboot
};

// Gives the link its verdict (docs/verdicts.md) and publishes it.
void judge(State& state, LinkEntry& entry, const Evidence& evidence);

// The rules behind `judge`, each in its own file.
std::vector<Finding> rate_reasons(const Case& link);
std::optional<double> expected_gbps(const Case& link);
std::vector<Finding> error_reasons(const Case& link);
std::vector<Finding> notes_on(const Case& link);

// The host, or else the device, that is in its grace period.
const std::string& rebooted_name(const Case& link);

// "4x HDR", or "16x 32 Gb/s" where the speed has no name.
std::string describe_rate(Fabric fabric, const Rate& rate);

// The sum of the rises of one counter after `since`, at the end and source that saw the most.
struct Growth {
  std::uint64_t amount = 0;
  Time from;
  Time to;
  End end = 0;

  // A sum over a span longer than `window` is scaled down to the window.
  double within(Duration window) const;
};
Growth growth(const LinkMemory& memory, Counter counter, Time since, std::optional<End> end = std::nullopt);

}  // namespace fabscope
