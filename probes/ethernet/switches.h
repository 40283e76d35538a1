#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/snapshot.h"
#include "probes/ethernet/lldp.h"

// From what each switch says of itself to one fabric. Nothing here knows the protocol that asked.

namespace fabscope::ethernet {

// A switch's detail: where it was asked. One that did not answer has that as the `port` of its failure.
inline constexpr const char* kAskedAt = "asked_at";
// The failure that names the neighbouring switches which were not asked.
inline constexpr const char* kNotAsked = "not_asked";

struct SwitchReading {
  // With the ports that carry the fabric's traffic, and no `remote`. Its id is empty if they were not read.
  Device device;
  bool has_chassis_id = false;
  std::optional<Duration> uptime;
  std::set<std::string> addresses;    // the MAC addresses of its interfaces
  std::vector<Neighbour> neighbours;  // each one's `interface` is a port of `device`
  std::vector<Failure> failures;
};

// No two of them may have one id.
Snapshot join_switches(std::vector<SwitchReading> switches);

}  // namespace fabscope::ethernet
