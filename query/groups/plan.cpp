#include "query/groups/plan.h"

#include "base/text.h"

namespace fabscope::query {

Snapshot WatchPlan::sample_of(const Snapshot& snapshot, const View& view) const {
  Snapshot sample{.source = snapshot.source, .time = snapshot.time};
  for (const Device& device : snapshot.devices) {
    const KnownDevice* known = view.devices.find(device.id);
    const std::string& host = known ? known->host : device.host;
    if (!gpus.contains(device.id) && (host.empty() || !hosts.contains(host_key(host)))) continue;
    Device watched{
        .id = device.id, .kind = device.kind, .name = known ? known->name : device.name, .host = host};
    for (const Port& port : device.ports) {
      if ((port.counters.present() & watch.counters) == 0) continue;
      watched.ports.push_back({.fabric = port.fabric,
                               .port = port.port,
                               .state = port.state,
                               .rate = port.rate,
                               .counters = port.counters.only(watch.counters),
                               .sampled_at = port.sampled_at,
                               .clock_us = port.clock_us});
    }
    if (!watched.ports.empty()) sample.devices.push_back(std::move(watched));
  }
  return sample;
}

std::vector<WatchPlan> watch_plans(const storage::History& history) {
  std::vector<WatchPlan> plans;
  for (storage::Watch& watch : storage::all_watches(history)) plans.push_back({std::move(watch)});
  if (plans.empty()) return plans;
  for (const storage::Group& group : storage::all_groups(history)) {
    for (WatchPlan& plan : plans) {
      if (plan.watch.group == group.name)
        plan = {plan.watch, host_keys(group.members.hosts), group.members.gpus};
    }
  }
  return plans;
}

}  // namespace fabscope::query
