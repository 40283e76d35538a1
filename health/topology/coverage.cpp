#include "health/topology/coverage.h"

#include <algorithm>

#include "base/ranges.h"

namespace fabscope {
namespace {

constexpr std::size_t kMostListed = 500;

bool is_lone_host(const Snapshot& snapshot) {
  const Device& first = snapshot.devices.front();
  return std::ranges::all_of(snapshot.devices, [&](const Device& device) {
    const bool same_host = &device == &first || (!device.host.empty() && device.host == first.host);
    return device.kind == Kind::adapter && same_host &&
           std::ranges::none_of(device.ports, [](const Port& port) { return has_signal(port.state); });
  });
}

// Whether the previous snapshot had a link of which this one has neither device.
bool saw_further(const Snapshot& previous, const Snapshot& snapshot) {
  return std::ranges::any_of(previous.devices, [&](const Device& device) {
    return !find_device(snapshot, device.id) && std::ranges::any_of(device.ports, [&](const Port& port) {
      return port.remote && !find_device(snapshot, port.remote->device);
    });
  });
}

}  // namespace

bool is_blind(const Snapshot& snapshot, const Source* previous, bool had_links, bool of_host) {
  if (snapshot.devices.empty()) return had_links || !snapshot.failures.empty();
  if (of_host) return false;  // a host sees its own dead ports
  if (!had_links || !previous || !is_lone_host(snapshot)) return false;
  return previous->latest->devices.empty() || saw_further(*previous->whole(), snapshot);
}

Coverage measure_coverage(const Snapshot& snapshot, const std::function<bool(const Failure&)>& is_moot) {
  Coverage coverage{.complete = snapshot.complete,
                    .simulated = snapshot.simulated,
                    .devices = snapshot.devices.size(),
                    .seen_from = snapshot.seen_from,
                    .failures = snapshot.failures,
                    .events = snapshot.events};
  if (is_moot) std::erase_if(coverage.failures, is_moot);
  coverage.failure_count = coverage.failures.size();
  // The rules need these, so they must be among those listed.
  std::stable_partition(coverage.failures.begin(), coverage.failures.end(), [](const Failure& failure) {
    return failure.code == kOwnPortDown || failure.code == kSwitchUnread;
  });
  coverage.failures.resize(std::min(coverage.failures.size(), kMostListed));

  bool has_ethernet = contains(coverage.failures, kSwitchUnread, &Failure::code);
  bool has_infiniband = false;
  for (const Device& device : snapshot.devices) {
    for (const Port& port : device.ports) {
      has_ethernet |= port.fabric == Fabric::ethernet;
      has_infiniband |= port.fabric == Fabric::infiniband;
      if (!has_signal(port.state)) continue;
      ++coverage.ports_up;
      if (!port.counters.empty()) ++coverage.ports_with_counters;
      if (!port.counters.any_saturated() || ++coverage.ports_saturated > kMostListed) continue;
      coverage.saturated.push_back(
          {"saturated", counter_names(port.counters.saturated()), device.id, port.port});
    }
  }
  coverage.is_of_ethernet = has_ethernet && !has_infiniband;
  return coverage;
}

}  // namespace fabscope
