#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "graph/action.h"
#include "graph/forwarding.h"
#include "graph/snapshot.h"

namespace fabscope {

// How a caller watches a sweep, and ends it early.
struct SweepControl {
  std::stop_token stop;
  std::function<void(std::string_view stage, std::size_t done)> progress;

  // Modules are slow to read, so a probe reads only some.
  std::set<PortRef> suspects;   // now and then
  std::set<PortRef> inspected;  // now, with all else that can be told of them
  bool all_modules = false;

  bool errors_only = false;  // nobody will look at the traffic counters
  bool routine = false;      // one of an endless series
  bool afresh = false;       // yet it builds on no earlier one
  bool for_action = false;   // `act` may follow
  bool listens = false;      // the probe's `listen` runs beside it
};

// Whom a probe tells of changes between its sweeps.
struct Listener {
  std::stop_token stop;
  std::function<Time()> clock;
  std::function<void(Snapshot partial)> deliver;  // it must have its time
  std::function<void()> sweep_soon;               // however often this is called, sweeps keep their distance
};

struct PortOrder {
  Verb verb = Verb::disable;
  std::vector<Target> targets;
  bool rehearsal = false;  // only say what stands in the way
  bool off = false;        // of a beacon
  unsigned counter = 0;    // these three are of NVLink's utilisation counters
  unsigned units = 0;
  unsigned packets = 0;
  bool keep = false;  // a change of control leaves the count as it is
};

struct PortResult {
  bool ok = true;
  std::string text;
};

// A source that reads hardware.
struct Probe {
  std::string name;
  std::string source;       // under which its snapshots are filed
  std::string host;         // that it reads; empty if it sweeps a subnet
  bool is_unnamed = false;  // `source` is only a default
  bool by_default = true;   // whether it runs when no probe is named
  // Leaves the time and the source to the caller. What could not be read is among the snapshot's failures; it
  // throws Error only if it could not look at all.
  std::function<Snapshot(const SweepControl&)> collect;
  // Before the first `collect`, shows it a source's last snapshot in the history, without its ports. May be
  // empty.
  std::function<void(const Snapshot&)> resume;
  // The counters of some devices, where that is much cheaper than `collect`. May be empty.
  std::function<Snapshot(const std::set<std::string>& devices, const SweepControl&)> sample;
  // Changes ports that the last `collect` found, and gives a result for each. May be empty; may throw Error.
  std::function<std::vector<PortResult>(const PortOrder&)> act;
  // Waits for changes until it is stopped, on a thread of its own. May be empty; may throw Error.
  std::function<void(const Listener&)> listen;
  // Of the switches that the last `collect` found.
  TableReader tables;
};

}  // namespace fabscope
