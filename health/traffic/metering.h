#pragma once

#include <vector>

#include "health/memory.h"
#include "health/traffic/flow.h"

namespace fabscope {

// A port's counters as one source last read them.
struct Before {
  Time time;
  const Counters* counters = nullptr;  // null if it never has
  const Port* port = nullptr;          // if they are all of the previous snapshot
  const Counters* read_at = nullptr;   // else when each was read
  const Trusted* trusted = nullptr;
};

// How one counter has changed since `from`.
struct Metered {
  Counter counter;
  Time from;
  Count before;
  CounterChange change;
};

// Compares a port's counters with their last readings.
struct Meter {
  Time previous;  // the time of the source's snapshot before this one
  Time time;
  bool new_boot = false;
  const Counters* wiped = nullptr;  // by our own clear, in between

  // Of the counters that were read both times.
  std::vector<Metered> compare(const Before& before, const Port& port) const;
  // One flow, unless some counters were last read earlier than others.
  std::vector<Flow> flows(const Before& before, const Port& port, const std::vector<Metered>& changes) const;
  // What the next comparison may have to go back to.
  Trusted still_trusted(const Before& before, const std::vector<Metered>& changes) const;
  Time read_time(const Before& before, Counter counter) const;
};

}  // namespace fabscope
