#include "src/monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "graph/error.h"
#include "src/ledger.h"
#include "src/log.h"

namespace fabscope {
namespace {

using Steady = std::chrono::steady_clock;

// So that a pause of the machine is not taken for silence, at intervals of a fraction of a second.
constexpr Duration kShortestPromise = std::chrono::seconds{1};

Snapshot collect(const Probe& probe, const SweepControl& control, bool first) {
  try {
    return probe.collect(control);
  } catch (const Error& error) {
    if (first) throw;
    log_warning(error.what());
    return {.source = probe.source, .complete = false, .failures = {{"probe_failed", error.what()}}};
  }
}

// Takes the watches' samples between two sweeps.
class Sampler {
 public:
  Sampler(const Monitor& monitor, const std::stop_token& stop) : monitor_(monitor), stop_(stop) {}

  // Returns when the next is due.
  Steady::time_point sample_what_is_due() {
    auto next = Steady::time_point::max();
    std::map<Key, Steady::time_point> due;
    for (const Probe& probe : monitor_.probes) {
      for (const web::Order& order :
           monitor_.orders ? monitor_.orders(probe.source) : std::vector<web::Order>{}) {
        const Key key{probe.source, order.watch, order.every};
        Steady::time_point& time = due[key] = due_.contains(key) ? due_.at(key) : Steady::now();
        if (time <= Steady::now() && !stop_.stop_requested()) {
          sample(probe, order);
          // What was missed is not made up for.
          time += order.every * (1 + (Steady::now() - time) / order.every);
        }
        next = std::min(next, time);
      }
    }
    due_ = std::move(due);
    return next;
  }

 private:
  using Key = std::tuple<std::string, std::string, Duration>;

  void sample(const Probe& probe, const web::Order& order) {
    try {
      const Time time = monitor_.clock();
      Snapshot snapshot = probe.sample ? probe.sample(order.devices, {stop_}) : probe.collect({stop_});
      snapshot.source = probe.source;
      snapshot.time = time;
      if (!stop_.stop_requested()) monitor_.deliver_sample(order.watch, std::move(snapshot));
      failing_ = false;
    } catch (const Error& error) {
      if (!std::exchange(failing_, true))
        log_warning(fmt::format("watch {} missed a sample: {}", order.watch, error.what()));
    }
  }

  const Monitor& monitor_;
  const std::stop_token& stop_;
  std::map<Key, Steady::time_point> due_;
  bool failing_ = false;
};

}  // namespace

std::set<PortRef> suspect_ports(const View& view) {
  std::set<PortRef> ports;
  view.incidents.for_each([&](const Incident& incident) {
    if (is_blind_spot(incident.kind) || is_outage(incident.kind)) return;
    for (const std::string& id : incident.links) {
      const Link* link = view.links.find(id);
      if (!link || is_inside_host(link->wire.fabric) || link->has_reason("inactive")) continue;
      ports.insert(link->wire.a);
      if (link->wire.b) ports.insert(*link->wire.b);
    }
  });
  return ports;
}

void attach(Monitor& monitor, Ledger& ledger) {
  monitor.suspects = [&ledger] { return suspect_ports(ledger.context({}).view); };
  monitor.orders = [&ledger](const std::string& source) { return ledger.orders(source); };
  monitor.deliver_sample = [&ledger](const std::string& watch, Snapshot sample) {
    ledger.take_sample(watch, std::move(sample));
  };
}

void run_monitor(const Monitor& monitor, const std::stop_token& stop) {
  std::minstd_rand random(std::random_device{}());
  Doorbell unused;
  Doorbell& doorbell = monitor.doorbell ? *monitor.doorbell : unused;
  Sampler sampler(monitor, stop);
  Duration last_round{0};
  for (bool first = true; !stop.stop_requested(); first = false) {
    const auto started = Steady::now();
    const auto elapsed = [&] { return std::chrono::ceil<Duration>(Steady::now() - started); };
    if (monitor.supervisor) monitor.supervisor->begin_round();
    const bool was_asked = doorbell.begin_sweep();
    const SweepControl control{.stop = stop,
                               .progress =
                                   [&](std::string_view, std::size_t) {
                                     if (monitor.supervisor)
                                       monitor.supervisor->begin_round();  // a slow sweep is not a hung one
                                   },
                               .suspects = monitor.suspects ? monitor.suspects() : std::set<PortRef>{},
                               .routine = true,
                               .afresh = was_asked};
    std::vector<Input> inputs;
    for (const Probe& probe : monitor.probes) {
      // Dated when it began, or a long sweep would overrule what an agent saw meanwhile.
      const Time time = monitor.clock();
      const Duration begun = elapsed();
      inputs.push_back({"probe " + probe.name, collect(probe, control, first)});
      inputs.back().snapshot.time = time;
      if (monitor.timed) monitor.timed(probe, elapsed() - begun);
    }
    if (stop.stop_requested()) return;  // half a sweep is not a smaller fabric
    // A sweep that takes longer than the interval sets the pace at which reports are due.
    for (Input& input : inputs)
      input.snapshot.interval = std::max({monitor.interval, last_round, elapsed(), kShortestPromise});
    monitor.deliver(std::move(inputs), was_asked);
    doorbell.end_sweep();
    if (monitor.supervisor) monitor.supervisor->end_round();
    last_round = elapsed();

    // The first wait spreads them over the whole interval, and the later ones keep them apart.
    const double spread = !monitor.jitter ? 0 : first ? 0.5 : 0.1;
    const double share = std::uniform_real_distribution(1 - spread, 1 + spread)(random);
    const auto next_sweep = started + std::chrono::ceil<Duration>(monitor.interval * share);
    do {
      const auto next = std::min(next_sweep, sampler.sample_what_is_due());
      doorbell.wait(std::chrono::ceil<Duration>(next - Steady::now()), stop);
    } while (Steady::now() < next_sweep && !doorbell.is_asked() && !stop.stop_requested());
  }
}

void run_upkeep(Ledger& ledger, const std::stop_token& stop) {
  constexpr Duration kEvery = std::chrono::seconds{30};
  for (bool failing = false; !stop.stop_requested(); Timer().wait(kEvery, stop)) {
    try {
      ledger.tidy();
      failing = false;
    } catch (const std::exception& error) {
      if (!std::exchange(failing, true))
        log_warning(fmt::format("old traffic is not being rolled up: {}", error.what()));
    }
  }
}

}  // namespace fabscope
