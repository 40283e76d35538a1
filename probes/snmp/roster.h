#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "probes/ethernet/switches.h"
#include "probes/snmp/addresses.h"
#include "probes/snmp/options.h"

namespace fabscope::snmp {

// A switch that is asked, and what is kept of it from one poll to the next.
struct Target {
  Endpoint endpoint;
  std::size_t group = 0;
  bool is_listed = true;  // else a neighbour has announced it
  std::string address;    // empty until its name is resolved
  Device last;            // as it last answered, with no ports
  bool answers = false;
  bool refuses = false;  // so it is alive, though not read
  std::set<Interned> ports_up;
  Instant known_at;  // when it last answered, or a neighbour heard it
  std::optional<Instant> modules_read;

  // "leaf01 (10.1.0.7)"
  std::string label() const;
};

// The switches to ask: those in the settings, and their neighbours within the site's ranges. No others.
class Roster {
 public:
  // Throws Error.
  explicit Roster(const std::vector<Group>& groups);

  std::vector<Target>& targets() { return targets_; }
  bool discovers() const { return !ranges_.empty(); }

  // Takes up the switches of an earlier run's snapshot, as far as the settings still allow them.
  void resume(const Snapshot& last, Instant now);
  // Adds the switches that these have heard to the end of `targets`. Returns the names of those beyond the
  // ranges.
  std::set<std::string> discover(const std::vector<ethernet::SwitchReading>& readings, Instant now);
  // Drops the discovered ones that are long gone. One that returns is discovered again.
  void expire(Instant now);

 private:
  struct Reach {
    Range range;
    std::size_t group;
    int port;
  };

  const Reach* reach_of(const std::string& address) const;
  void add(const std::string& address, const Reach& reach, Device known, Instant now);

  std::vector<Reach> ranges_;
  std::vector<Target> targets_;
};

}  // namespace fabscope::snmp
