#include "src/monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "graph/error.h"
#include "src/log.h"

namespace fabscope {
namespace {

using Steady = std::chrono::steady_clock;

// So that a pause of the machine is not taken for silence, at intervals of a fraction of a second.
constexpr Duration kShortestPromise = std::chrono::seconds{1};

Snapshot collect(const Probe& probe, const std::stop_token& stop, bool first) {
  try {
    return probe.collect({stop});
  } catch (const Error& error) {
    if (first) throw;
    log_warning(error.what());
    return {.source = probe.source, .complete = false, .failures = {{"probe_failed", error.what()}}};
  }
}

}  // namespace

void run_monitor(const Monitor& monitor, Ledger& ledger, const std::stop_token& stop) {
  bool ready = false;
  Duration last_round{0};
  for (bool first = true; !stop.stop_requested(); first = false) {
    const auto started = Steady::now();
    const auto elapsed = [&] { return std::chrono::ceil<Duration>(Steady::now() - started); };
    std::vector<Input> inputs;
    for (const Probe& probe : monitor.probes) {
      inputs.push_back({"probe " + probe.name, collect(probe, stop, first)});
      inputs.back().snapshot.time = monitor.clock();
    }
    if (stop.stop_requested()) return;  // half a sweep is not a smaller fabric
    // A sweep that takes longer than the interval sets the pace at which reports are due.
    for (Input& input : inputs)
      input.snapshot.interval = std::max({monitor.interval, last_round, elapsed(), kShortestPromise});
    try {
      log_events(ledger.apply(std::move(inputs)).events);
      if (!std::exchange(ready, true)) monitor.on_first_sweep();
    } catch (const Error& error) {
      log_warning(fmt::format("a sweep was not recorded: {}", error.what()));
    }
    last_round = elapsed();

    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop, started + monitor.interval, [] { return false; });
  }
}

void log_events(const std::vector<Event>& events) {
  constexpr std::size_t kMostLogged = 10;
  // Incidents come last, and say the most.
  const std::size_t skipped = events.size() - std::min(events.size(), kMostLogged);
  if (skipped > 0) log_info(fmt::format("{} events are not logged here; see fabscope events", skipped));
  for (std::size_t i = skipped; i < events.size(); ++i) log_info(events[i].text);
}

}  // namespace fabscope
