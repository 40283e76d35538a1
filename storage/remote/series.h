#pragma once

#include <fmt/core.h>

#include <map>
#include <string>

#include "graph/counters.h"

// The series that a time series database is given. docs/guide/remote.md lists them.
namespace fabscope::storage {

struct RemoteSeries {
  std::uint64_t counters = kAllCounters;
  std::map<std::string, std::string> labels;  // on all of them, to tell servers apart
};

inline constexpr std::string_view kRateSeries = "fabscope_port_rate_bytes_per_second";
inline std::string series_name(Counter counter) {
  return fmt::format("fabscope_port_{}_total", name_of(counter));
}

inline constexpr auto kSeriesLabels =
    std::to_array<std::string_view>({"device", "fabric", "host", "name", "peer", "port", "source"});

}  // namespace fabscope::storage
