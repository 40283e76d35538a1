#include "src/monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "base/error.h"
#include "base/log.h"
#include "src/server/writer.h"

namespace fabscope {
namespace {

using Steady = std::chrono::steady_clock;

// So that a pause of the machine is not taken for silence, at intervals of a fraction of a second.
constexpr Duration kShortestPromise = std::chrono::seconds{1};

// In seconds, whatever a server may ask for.
constexpr double kShortestWatch = 0.1;
constexpr double kLongestWatch = 1e8;

Snapshot collect(const Probe& probe, const SweepControl& control, bool first) {
  try {
    return probe.collect(control);
  } catch (const Error& error) {
    if (first) throw;
    log_warning(error.what());
    return {.source = probe.source,
            .complete = false,
            .failures = {{"probe_failed", error.what()}},
            .host = probe.host};
  }
}

// A change brings the next sweep forward to after this pause, which doubles for as long as changes keep
// coming.
constexpr Duration kShortestHurry{100};

void listen_to(const Probe& probe, const Monitor& monitor, SweepTrigger& trigger,
               const std::stop_token& stop) {
  const auto deliver = [&](Snapshot partial) {
    partial.source = probe.source;
    partial.partial = true;
    try {
      monitor.deliver_partial({"probe " + probe.name, std::move(partial)});
    } catch (const Error& error) {
      log_warning(fmt::format("a change was not recorded before the next sweep: {}", error.what()));
    }
  };
  try {
    probe.listen({stop, monitor.clock, deliver, [&] { trigger.hurry(); }});
  } catch (const std::exception& error) {
    log_warning(fmt::format("probe {} hears of no change between sweeps: {}", probe.name, error.what()));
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
      for (const api::WatchOrder& order : monitor_.orders(probe.source)) {
        const Duration every(std::llround(std::clamp(order.every_s, kShortestWatch, kLongestWatch) * 1000));
        const Key key{probe.source, order.id, every};
        Steady::time_point& time = due[key] = due_.contains(key) ? due_.at(key) : Steady::now();
        if (time <= Steady::now() && !stop_.stop_requested()) {
          sample(probe, order);
          // What was missed is not made up for.
          time += every * (1 + (Steady::now() - time) / every);
        }
        next = std::min(next, time);
      }
    }
    due_ = std::move(due);
    return next;
  }

 private:
  using Key = std::tuple<std::string, std::string, Duration>;

  void sample(const Probe& probe, const api::WatchOrder& order) {
    try {
      const Time time = monitor_.clock();
      Snapshot snapshot = probe.sample ? probe.sample({order.devices.begin(), order.devices.end()}, {stop_})
                                       : probe.collect({stop_});
      snapshot.source = probe.source;
      snapshot.time = time;
      if (!stop_.stop_requested()) monitor_.deliver_sample(order.id, std::move(snapshot));
      failing_ = false;
    } catch (const Error& error) {
      if (!std::exchange(failing_, true))
        log_warning(fmt::format("watch {} missed a sample: {}", order.id, error.what()));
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
      if (!link || is_inside_host(link->wire.fabric) || link->has_reason(Reason::inactive)) continue;
      ports.insert(link->wire.a);
      if (link->wire.b) ports.insert(*link->wire.b);
    }
  });
  return ports;
}

void require_sight(const View& view, const std::vector<std::string>& sources) {
  for (const std::string& id : sources) {
    const Source* source = view.sources.find(id);
    if (!source || !source->coverage.blind) continue;
    const std::vector<Failure>& failures = source->coverage.failures;
    throw Error(
        fmt::format("the sweep of {} failed{}", id, failures.empty() ? "" : ": " + failures.front().text),
        Error::Cause::unavailable);
  }
}

void resume(const std::vector<Probe>& probes, const View& view) {
  view.sources.for_each([&](const Source& source) {
    for (const Probe& probe : probes) {
      if (probe.resume && source.id.starts_with(probe.source)) probe.resume(*source.latest);
    }
  });
}

void attach(Monitor& monitor, Writer& writer) {
  resume(monitor.probes, writer.view());
  for (const Probe& probe : monitor.probes) writer.reserve(probe.source);
  monitor.suspects = [&writer] { return suspect_ports(writer.view()); };
  monitor.orders = [&writer](const std::string& source) { return writer.orders(writer.filed_as(source)); };
  monitor.deliver_sample = [&writer](const std::string& watch, Snapshot sample) {
    sample.source = writer.filed_as(sample.source);
    writer.take_sample(watch, std::move(sample));
  };
}

void run_monitor(const Monitor& monitor, const std::stop_token& stop) {
  std::minstd_rand random(std::random_device{}());
  SweepTrigger unused;
  SweepTrigger& trigger = monitor.trigger ? *monitor.trigger : unused;
  Sampler sampler(monitor, stop);
  const auto show_life = [&](auto&&...) {
    if (monitor.notifier) monitor.notifier->begin_round();
  };
  std::vector<std::jthread> listeners;
  for (const Probe& probe : monitor.probes) {
    if (probe.listen && monitor.deliver_partial)
      listeners.emplace_back([&](const std::stop_token& own) { listen_to(probe, monitor, trigger, own); });
  }
  Duration hurry = kShortestHurry;
  Duration last_round{0};
  for (bool first = true; !stop.stop_requested(); first = false) {
    const auto started = Steady::now();
    const auto elapsed = [&] { return std::chrono::ceil<Duration>(Steady::now() - started); };
    show_life();
    const bool was_asked = trigger.begin_sweep();
    const SweepControl control{.stop = stop,
                               .progress = show_life,  // a slow sweep is not a hung one
                               .suspects = monitor.suspects ? monitor.suspects() : std::set<PortRef>{},
                               .routine = true,
                               .afresh = was_asked,
                               .listens = !listeners.empty()};
    std::vector<Input> inputs;
    for (const Probe& probe : monitor.probes) {
      // Dated when it began, or a long sweep would overrule what an agent saw meanwhile.
      const Time time = monitor.clock();
      const Duration begun = elapsed();
      inputs.push_back(
          {"probe " + probe.name, collect(probe, control, first), probe.is_unnamed, /*is_own=*/true});
      inputs.back().snapshot.time = time;
      if (monitor.timed) monitor.timed(probe, elapsed() - begun);
    }
    if (stop.stop_requested()) return;  // half a sweep is not a smaller fabric
    // A sweep that takes longer than the interval sets the pace at which reports are due.
    for (Input& input : inputs)
      input.snapshot.interval = std::max({monitor.interval, last_round, elapsed(), kShortestPromise});
    monitor.deliver(std::move(inputs), was_asked);
    trigger.end_sweep();
    if (monitor.notifier) monitor.notifier->end_round();
    last_round = elapsed();

    // The first wait spreads them over the whole interval, and the later ones keep them apart.
    const double spread = !monitor.jitter ? 0 : first ? 0.5 : 0.1;
    const double share = std::uniform_real_distribution(1 - spread, 1 + spread)(random);
    const auto regular = started + std::chrono::ceil<Duration>(monitor.interval * share);
    const auto soonest = std::min(regular, Steady::now() + hurry);
    const auto next_sweep = [&] { return trigger.is_hurried() ? soonest : regular; };
    do {
      const auto next = std::min(next_sweep(), sampler.sample_what_is_due());
      trigger.wait(std::chrono::ceil<Duration>(next - Steady::now()), stop);
    } while (Steady::now() < next_sweep() && !trigger.is_asked() && !stop.stop_requested());
    hurry =
        trigger.is_hurried() ? std::min(2 * std::max(hurry, last_round), monitor.interval) : kShortestHurry;
  }
}

void run_upkeep(Writer& writer, const std::stop_token& stop) {
  constexpr Duration kEvery = std::chrono::seconds{30};
  for (bool failing = false; !stop.stop_requested(); Timer().wait(kEvery, stop)) {
    try {
      writer.tidy();
      failing = false;
    } catch (const std::exception& error) {
      if (!std::exchange(failing, true))
        log_warning(fmt::format("old traffic is not being rolled up: {}", error.what()));
    }
  }
}

}  // namespace fabscope
