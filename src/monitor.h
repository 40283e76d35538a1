#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "probes/probe.h"
#include "src/ledger.h"

namespace fabscope {

struct Monitor {
  std::vector<Probe> probes;
  Duration interval;
  std::function<Time()> clock;
  std::function<void()> on_first_sweep;
};

// Sweeps once in each interval, never twice at a time, until it is stopped. A probe that fails in the
// first sweep throws Error, since that is a mistake in the set-up. Later, a failure is a blind snapshot.
void run_monitor(const Monitor& monitor, Ledger& ledger, const std::stop_token& stop);

// Writes what a step changed to the log, briefly.
void log_events(const std::vector<Event>& events);

}  // namespace fabscope
