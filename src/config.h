#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "health/thresholds.h"
#include "probes/infiniband/probe.h"

namespace fabscope {

struct Config {
  Thresholds thresholds;
  infiniband::Options infiniband;
  Duration library_deadline = std::chrono::seconds{15};
  Duration keep = std::chrono::days{400};
};

// Reads TOML; docs/configuration.md lists the keys. Throws Error with the line of an unknown key or a bad
// value.
Config parse_config(std::string_view text);

// The defaults if `path` is empty.
Config load_config(const std::string& path);

}  // namespace fabscope
