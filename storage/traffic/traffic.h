#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "storage/records/period.h"
#include "storage/store.h"

// The history of every port's counters. Failures are Error.

namespace fabscope::storage {

// How long traffic is kept at each step, counted back from the newest snapshot.
struct TrafficLimits {
  Duration every_sample = std::chrono::days{2};
  Duration five_minutes = std::chrono::days{30};
  Duration keep = std::chrono::days{400};  // by the hour
  std::uint64_t max_bytes = std::uint64_t{20} << 30;
};

// What one source read of one port, in the order in which the flows end.
struct Series {
  std::string source;
  Fabric fabric = Fabric::infiniband;
  PortRef port;
  std::vector<Flow> flows;
};

// Calls `visit` for each series of these devices, or of all, with the flows that overlap the period.
void for_each_series(const History& history, const std::optional<std::set<std::string>>& devices,
                     Period period, std::uint64_t counters, const std::function<void(Series&)>& visit);

struct TrafficSpan {
  Time rolled_until;  // since then, every sample is kept
  std::uint64_t bytes = 0;
};
TrafficSpan traffic_span(const History& history);

// Rolls up and removes what is too old, or too much.
void age_traffic(const Store& store, const TrafficLimits& limits, Time now);

}  // namespace fabscope::storage
