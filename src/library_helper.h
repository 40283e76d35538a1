#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "probes/probe.h"

// A vendor's library may hang or crash, so it is loaded only in a helper: this program, started anew.

namespace fabscope {

// Each call throws Error if the helper fails.
struct LibraryHelper {
  std::string probe;  // "nvml" or "level-zero"
  std::string host;
  std::string sysroot;  // empty for this machine
  Duration deadline;

  Snapshot read(const std::stop_token& stop) const;
  // The job is "act", or "utilization" to read NVLink's utilisation counters.
  std::vector<PortResult> run_order(const char* job, const PortOrder& order) const;
};

// If this process is such a helper, does its job and ends the process.
void serve_as_helper(std::span<char*> arguments);

}  // namespace fabscope
