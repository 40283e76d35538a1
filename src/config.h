#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "health/thresholds.h"
#include "probes/infiniband/probe.h"
#include "src/alerts/settings.h"
#include "src/remote/settings.h"
#include "storage/traffic/traffic.h"

namespace fabscope {

// Reports cover the time from one multiple of `every` to the next, counted from `offset` after a Monday's
// midnight in UTC.
struct ReportSchedule {
  Duration every = std::chrono::days{1};  // zero for none
  Duration offset{0};
};

struct Config {
  Thresholds thresholds;
  infiniband::Options infiniband;
  Duration library_deadline = std::chrono::seconds{15};
  Duration keep = std::chrono::days{400};
  storage::TrafficLimits traffic;
  AlertSettings alerts;
  ReportSchedule reports;
  RemoteSettings remote;
};

// Reads TOML; docs/configuration.md lists the keys. Throws Error with the line of an unknown key or a bad
// value.
Config parse_config(std::string_view text);

// The defaults if `path` is empty.
Config load_config(const std::string& path);

}  // namespace fabscope
