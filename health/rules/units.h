#pragma once

#include <map>
#include <set>

#include "base/ranges.h"
#include "health/changes.h"
#include "health/thresholds.h"
#include "health/topology/topology.h"

// What goes down as a whole, and what is remembered of its reboots. A unit's key is a device's id, or else
// what `host_unit` gives.

namespace fabscope {

std::string host_unit(const std::string& host);
// The largest thing that goes down together with this device.
std::string unit_of(const DeviceEntry& device);
// Of the switch, host or adapter that an incident is about.
std::string unit_of_subject(const Topology& topology, const std::string& subject);
// The host's name, or nothing for a device's key.
std::string host_of_unit(const std::string& unit);
std::string unit_name(const Topology& topology, const std::string& unit);
LinkSet links_of_unit(const Topology& topology, const std::string& unit);

class Units {
 public:
  explicit Units(std::map<std::string, Unit> stored = {});

  const Unit* find(const std::string& key) const { return value_at(all_, key); }
  std::optional<Time> away_since(const std::string& key) const;
  bool in_grace(const std::string& key, Time now, const Thresholds& thresholds) const;
  // Those that are away, or have rebooted lately.
  const std::set<std::string>& unsettled() const { return unsettled_; }

  // Creates it if it is new. Call `expire` on it before the step ends.
  Unit& edit(const std::string& key, Changes& changes);
  // Forgets reboots that no longer matter, and hands the unit to storage if it has changed.
  void expire(const std::string& key, const Topology& topology, const Thresholds& thresholds, Time now,
              Changes& changes);
  void forget(const std::string& key, Changes& changes);

 private:
  std::map<std::string, Unit> all_;
  std::set<std::string> unsettled_;
};

}  // namespace fabscope
