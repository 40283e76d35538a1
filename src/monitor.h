#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "probes/probe.h"
#include "src/files.h"

namespace fabscope {

struct Monitor {
  std::vector<Probe> probes;
  Duration interval;
  std::function<Time()> clock;
  std::function<void(std::vector<Input>)> deliver;
  bool jitter = false;                                // for the many that were started at once
  std::function<void(const Probe&, Duration)> timed;  // may be empty
};

// Sweeps once in each interval, never twice at a time, until it is stopped. A probe that fails in the
// first sweep throws Error, since that is a mistake in the set-up. Later, a failure is a blind snapshot.
void run_monitor(const Monitor& monitor, const std::stop_token& stop);

}  // namespace fabscope
