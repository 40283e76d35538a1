#include "src/monitor.h"

#include <algorithm>
#include <random>

#include "graph/error.h"
#include "src/log.h"
#include "src/timer.h"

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

void run_monitor(const Monitor& monitor, const std::stop_token& stop) {
  std::minstd_rand random(std::random_device{}());
  Duration last_round{0};
  for (bool first = true; !stop.stop_requested(); first = false) {
    const auto started = Steady::now();
    const auto elapsed = [&] { return std::chrono::ceil<Duration>(Steady::now() - started); };
    std::vector<Input> inputs;
    for (const Probe& probe : monitor.probes) {
      // Dated when it began, or a long sweep would overrule what an agent saw meanwhile.
      const Time time = monitor.clock();
      const Duration begun = elapsed();
      inputs.push_back({"probe " + probe.name, collect(probe, stop, first)});
      inputs.back().snapshot.time = time;
      if (monitor.timed) monitor.timed(probe, elapsed() - begun);
    }
    if (stop.stop_requested()) return;  // half a sweep is not a smaller fabric
    // A sweep that takes longer than the interval sets the pace at which reports are due.
    for (Input& input : inputs)
      input.snapshot.interval = std::max({monitor.interval, last_round, elapsed(), kShortestPromise});
    monitor.deliver(std::move(inputs));
    last_round = elapsed();

    // The first wait spreads them over the whole interval, and the later ones keep them apart.
    const double spread = !monitor.jitter ? 0 : first ? 0.5 : 0.1;
    const double share = std::uniform_real_distribution(1 - spread, 1 + spread)(random);
    Timer().wait(std::chrono::ceil<Duration>(monitor.interval * share) - elapsed(), stop);
  }
}

}  // namespace fabscope
