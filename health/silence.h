#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>

#include "health/view.h"

namespace fabscope {

inline constexpr auto kIncidentKinds = std::to_array<std::string_view>(
    {"link", "adapter", "host", "switch", "gpu", "gpu_board", "gpu_fabric", "subnet_manager", "host_down",
     "switch_down", "rebooting", "unseen", "monitor_blind"});

// Stops the alerts of some incidents for a time, which is by the wall clock. It changes no verdict.
struct Silence {
  std::int64_t id = 0;
  Time starts;
  Time ends;
  std::string reason;
  // The hardware, which is all of it if these three are empty.
  std::set<std::string> hosts;
  std::set<std::string> devices;
  std::set<std::string> links;
  // Each of these, unless it is empty, narrows that.
  std::set<std::string> fabrics;
  std::set<std::string> kinds;

  bool holds_at(Time now) const { return starts <= now && now < ends; }
};

// Whether these silences, together, leave nothing of the incident out. So a dead switch still alerts
// while one of its hosts is silenced.
bool is_silenced(const View& view, const Incident& incident, std::span<const Silence> silences);

}  // namespace fabscope
