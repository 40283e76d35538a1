#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "health/state.h"
#include "health/topology/evidence.h"

namespace fabscope {

// All that a rule may look at.
struct Case {
  const State& state;
  const LinkEntry& entry;
  const Evidence& evidence;
  const Limits& limits;
  Time now;
  std::optional<End> rebooted;  // an end that is within the grace period after a reboot
  bool is_swept = false;        // and not only reported by hosts
};

// Gives the link its verdict (docs/concepts/verdicts.md) and publishes it.
void judge(State& state, LinkEntry& entry, const Evidence& evidence, std::span<const Rise> rises = {});

// The verdict alone, as of the step's clock, for an entry that is no part of the state.
void judge_apart(const State& state, LinkEntry& entry, const Evidence& evidence);

Event status_event(const State& state, const LinkEntry& entry, Status status,
                   const std::vector<Finding>& reasons, Status was);

// The rules behind `judge`, each in its own file.
std::vector<Finding> rate_reasons(const Case& link);
Finding planes_reason(const Case& link);
std::optional<double> expected_gbps(const Case& link);
std::vector<Finding> error_reasons(const Case& link);
// These two drop the errors that no window holds any more, and those that a reboot explains.
void expire_errors(LinkMemory& memory, const Limits& limits, Time now);
void excuse_errors(LinkMemory& memory, Time from);
// For a link with errors that need not keep jobs away.
std::optional<Finding> mild_errors_note(const Case& link);
std::vector<Finding> notes_on(const Case& link);

// NVLink-C2C, which is not one of a GPU's links to the others.
bool leads_to_a_cpu(const LinkEntry& entry);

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
