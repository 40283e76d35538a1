#include "health/rules/managers.h"

#include <fmt/format.h>

#include "base/ranges.h"

namespace fabscope {
namespace {

void date_activity(Subnet& subnet, const std::vector<Subnet>& earlier, Time now) {
  const Subnet* before = first_with(earlier, subnet.seen_from, &Subnet::seen_from);
  for (Manager& manager : subnet.managers) {
    const Manager* old = before ? first_with(before->managers, manager.port, &Manager::port) : nullptr;
    manager.active_at = old && old->activity == manager.activity ? old->active_at : now;
  }
}

Management follow_subnet(State& state, const Subnet& subnet, const Management& before) {
  const Duration grace = state.thresholds.of(Fabric::infiniband).manager_grace;
  Management now{.subnet = subnet, .last_master = before.last_master};
  if (const std::vector<Manager> masters = now.masters(); masters.size() != 1) {
    now.amiss_since =
        before.is_read || before.is_fault ? before.amiss_since.value_or(state.now()) : state.now();
    now.is_fault = state.now() - *now.amiss_since >= grace;
  } else {
    now.last_master = masters.front().port;
    now.is_stalled = state.now() - masters.front().active_at >= grace;
  }
  if (before.last_master && before.last_master != now.last_master) {
    state
        .record(EventKind::failover,
                fmt::format("the subnet manager on {} took over from the one on {}",
                            manager_name(state, *now.last_master), manager_name(state, *before.last_master)),
                state.info_of(now.last_master->device))
        .fabric = Fabric::infiniband;
  }
  for (Manager& manager : now.subnet.managers) manager = {manager.port, manager.state, manager.priority};
  return now;
}

}  // namespace

std::vector<Management> track_managers(State& state, Snapshot& snapshot, const Source* previous) {
  const std::vector<Management> known = previous ? previous->coverage.subnets : std::vector<Management>();
  std::vector<Management> all;
  for (Subnet& subnet : snapshot.subnets) {
    date_activity(subnet, previous ? previous->folded->subnets() : std::vector<Subnet>(), snapshot.time);
    const Management* before =
        first_where(known, [&](const Management& old) { return old.subnet.seen_from == subnet.seen_from; });
    all.push_back(follow_subnet(state, subnet, before ? *before : Management{}));
  }
  // A sweep that has lost its way cannot say that a manager is back, and a failover may follow.
  const bool has_lost_its_way =
      !snapshot.complete || contains(snapshot.failures, kOwnPortDown, &Failure::code);
  for (Management old : known) {
    if (!has_lost_its_way || contains(snapshot.subnets, old.subnet.seen_from, &Subnet::seen_from)) continue;
    // Another of our ports may have read it.
    const auto is_the_same = [&](const Management& read) {
      return read.last_master && read.last_master == old.last_master;
    };
    old.is_read = false;
    if (std::ranges::none_of(all, is_the_same)) all.push_back(std::move(old));
  }
  return all;
}

const Management* mismanaged(const Source& source) {
  return first_where(source.coverage.subnets, &Management::is_fault);
}

std::string manager_name(const Topology& topology, const PortRef& port) {
  return topology.info_of(port.device).title(port.port == "0" ? "" : port.port.str());
}

}  // namespace fabscope
