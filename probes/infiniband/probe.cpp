#include "probes/infiniband/probe.h"

#include <algorithm>

#include "probes/infiniband/cables.h"
#include "probes/infiniband/control.h"
#include "probes/infiniband/revisit.h"
#include "probes/infiniband/sweep.h"

namespace fabscope::infiniband {
namespace {

std::size_t ports_read(const Snapshot& snapshot) {
  std::size_t count = 0;
  for (const Device& device : snapshot.devices) {
    for (const Port& port : device.ports) count += port.state != PortState::unknown ? 1 : 0;
  }
  return count;
}

struct Session {
  std::shared_ptr<LocalPorts> local;
  Options options;
  std::unique_ptr<Sweep> last;  // kept only where its routes may be needed
  CableReader cables;
  std::chrono::steady_clock::time_point next_walk;

  Snapshot collect(const SweepControl& control) {
    const auto now = std::chrono::steady_clock::now();
    if (last && control.routine && !control.afresh && now < next_walk) {
      if (std::optional<Snapshot> snapshot = last->repeat(control)) {
        cables.add_to(*snapshot, *last, control);
        return std::move(*snapshot);
      }
    }
    next_walk = control.routine ? now + std::min<Duration>(options.walk_every, std::chrono::years{1}) : now;
    last.reset();
    auto sweep = std::make_unique<Sweep>(*local, options, /*highest_port_first=*/false);
    Snapshot snapshot = sweep->run(control);
    // One bad cable must not hide all that was reached through it, where there are other ways.
    if (sweep->had_lossy_route() && !control.stop.stop_requested()) {
      auto again = std::make_unique<Sweep>(*local, options, /*highest_port_first=*/true);
      if (Snapshot second = again->run(control); ports_read(second) > ports_read(snapshot)) {
        snapshot = std::move(second);
        sweep = std::move(again);
      }
    }
    cables.add_to(snapshot, *sweep, control);
    if (control.routine || control.for_action) last = std::move(sweep);
    return snapshot;
  }
};

}  // namespace

bool has_port(LocalPorts& local) {
  const std::vector<LocalPort> ports = local.list();
  return std::ranges::any_of(ports, [](const LocalPort& port) { return port.is_infiniband; });
}

Probe make_probe(std::shared_ptr<LocalPorts> local, Options options) {
  const auto session = std::make_shared<Session>(Session{std::move(local), std::move(options)});
  return {.name = "infiniband",
          .source = "infiniband",
          .collect = [session](const SweepControl& control) { return session->collect(control); },
          .sample =
              [session](const std::set<std::string>& devices, const SweepControl& control) {
                return session->last ? revisit(*session->last, devices, control) : Snapshot{};
              },
          .act =
              [session](const PortOrder& order) {
                if (!session->last) session->collect({.for_action = true});
                return act(*session->last, order);
              }};
}

}  // namespace fabscope::infiniband
