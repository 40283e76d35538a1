#include "probes/infiniband/cables.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "probes/infiniband/registers.h"

namespace fabscope::infiniband {
namespace {

// Unless they are asked for. Each takes a dozen SMPs, which the module answers over a slow bus.
constexpr std::size_t kMostInScan = 64;
constexpr std::size_t kMostInRoutine = 16;
constexpr std::size_t kMostFec = 64;
constexpr Duration kLongest = std::chrono::seconds{3};
constexpr Duration kEvery = std::chrono::minutes{10};
constexpr std::uint64_t kManyErrors = 10;

// What one look can show. A server waits for its verdicts instead.
bool looks_suspect(const Port& port, const Sweep::Found& found) {
  const NodePort& own = found.port();
  if (!has_signal(port.state) || !own.peer) return false;
  if (port.counters.value_or_zero(Counter::symbol_errors) +
          port.counters.value_or_zero(Counter::rcv_errors) >=
      kManyErrors)
    return true;
  const std::optional<PortInfo>& info = own.peer->ports[own.peer_port].info;
  if (!info || (port.rate.width >= port.enabled.width && port.rate.lane_gbps >= port.enabled.lane_gbps))
    return false;
  Port far;
  set_rates(far, info->active, info->enabled, info->supported);
  const Rate both = lowest(port.enabled, far.enabled);
  return port.rate.width < both.width || port.rate.lane_gbps < both.lane_gbps;
}

bool has_pinned_symbols(const Port& port) {
  return (port.counters.saturated() & bit_of(Counter::symbol_errors)) != 0;
}

struct Reading {
  Port* port = nullptr;
  ModuleQuery module;
  bool fec_only = false;
  std::vector<std::uint64_t> corrected;
};

void read_fec(Way& way, Reading& reading) {
  const Node& node = *reading.module.at.node;
  const std::uint8_t number = reading.module.at.number;
  if (reading.port->counters.empty()) return;  // so its LID is not to be trusted
  const auto take_mode = [&way, &reading, &node, number](Outcome outcome, const Mad& info) {
    if (outcome != Outcome::answered) return;
    way.counter_query(node, number, performance_request(Attribute::port_extended_speeds_counters, number),
                      [&reading, &node, info](Outcome counted, const Mad& counts) {
                        if (counted != Outcome::answered) return;
                        FecCounts fec = decode_fec(info, counts, node.support.value_or(CounterSupport{}),
                                                   reading.port->rate.width.value_or(0));
                        fec.counters.for_each([&](Counter counter, Count count) {
                          reading.port->counters.set(counter, count);
                        });
                        reading.corrected = std::move(fec.by_lane);
                      });
  };
  way.smp(node, smp_request(node.route_to(number), Attribute::port_info_extended, number, way.m_key),
          take_mode);
}

void read_cables(Way& way, std::vector<Reading>& readings, const SweepControl& control) {
  std::vector<ModuleQuery*> queries;
  for (Reading& reading : readings) {
    read_fec(way, reading);
    if (!reading.fec_only) queries.push_back(&reading.module);
  }
  read_modules(way, queries, control);
  for (Reading& reading : readings) {
    if (reading.fec_only || (!reading.module.found && reading.corrected.empty())) continue;
    reading.port->module = {reading.module.found.value_or(Module{})};
    reading.port->module.front().corrected_symbols = std::move(reading.corrected);
  }
}

void add_raw_state(Port& port, const Sweep::Found& found) {
  constexpr std::array kLogical{"", "Down", "Init", "Armed", "Active"};
  constexpr std::array kPhysical{"",         "Sleep",  "Polling",       "Disabled",
                                 "Training", "LinkUp", "ErrorRecovery", "PhyTest"};
  const auto named = [](std::size_t code, const auto& names) {
    return fmt::format("{} {}", code, code < names.size() ? names.at(code) : "");
  };
  const PortInfo& info = *found.port().info;
  port.details = {
      {"lid", std::to_string(found.node->ports[found.node->managing_port(found.number)].info->lid)},
      {"logical_state", named(info.logical, kLogical)},
      {"physical_state", named(info.physical, kPhysical)}};
}

}  // namespace

void CableReader::add_to(Snapshot& snapshot, const Sweep& sweep, const SweepControl& control) {
  if (control.stop.stop_requested()) return;
  std::set<PortRef> suspects = control.suspects;
  bool any_pinned = false;
  for (const Device& device : snapshot.devices) {
    for (const Port& port : device.ports) {
      any_pinned |= has_pinned_symbols(port);
      const bool is_odd = port.rate != port.enabled ||
                          port.counters.value_or_zero(Counter::symbol_errors) > 0 ||
                          port.counters.value_or_zero(Counter::rcv_errors) > 0;
      if (control.routine || control.for_action || !is_odd || !port.remote || suspects.size() >= kMostInScan)
        continue;
      if (const auto found = sweep.find({device.id, port.port}); found && looks_suspect(port, *found))
        suspects.insert({{device.id, port.port}, *port.remote});
    }
  }
  if (!any_pinned && suspects.empty() && control.inspected.empty() && !control.all_modules) return;

  const auto now = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
  std::map<int, std::vector<Reading>> by_subnet;
  std::vector<Reading> rotation;
  const std::size_t most = control.routine ? kMostInRoutine : kMostInScan;
  std::size_t left = most;
  for (Device& device : snapshot.devices) {
    for (Port& port : device.ports) {
      const PortRef ref{device.id, port.port};
      const bool inspected = control.inspected.contains(ref);
      const bool asked = inspected || (control.all_modules && has_signal(port.state));
      const bool is_suspect = suspects.contains(ref);
      if (!asked && !is_suspect && (control.for_action || !has_pinned_symbols(port))) continue;
      const auto found = sweep.find(ref);
      if (!found || is_inside_switch(device.kind, device.name)) continue;
      if (!asked && (left == 0 || !is_suspect || !schedule_.is_due(ref, port, now, kEvery))) {
        if (!port.counters.empty() && found->node->support.value_or(CounterSupport{}).rs_fec)
          rotation.push_back({&port, {*found}, /*fec_only=*/true});
        continue;
      }
      left -= asked ? 0 : 1;
      schedule_.note_read(ref, port, now);
      if (inspected) add_raw_state(port, *found);
      by_subnet[found->port().subnet].push_back({&port, {*found}});
    }
  }
  // The two samples of a scan must be of the same ports, so only a series moves on.
  const std::size_t turns = std::min(rotation.size(), kMostFec - (most - left));
  for (std::size_t i = 0; i < turns; ++i) {
    const Reading& reading = rotation[(fec_turn_ + i) % rotation.size()];
    by_subnet[reading.module.at.port().subnet].push_back(reading);
  }
  if (control.routine && turns > 0) fec_turn_ = (fec_turn_ + turns) % rotation.size();
  for (auto& [subnet, readings] : by_subnet) {
    try {
      Way way = sweep.open(subnet);
      if (control.inspected.empty() && !control.all_modules) way.deadline = way.transport->now() + kLongest;
      read_cables(way, readings, control);
    } catch (const Error& error) {
      snapshot.failures.push_back({"cannot_open", error.what()});
    }
    for (const Reading& reading : readings) {
      const bool inspected = !reading.port->details.empty();
      if (inspected && !reading.module.found)
        reading.port->details.push_back({"module", "not read: " + reading.module.why_not});
    }
  }
}

}  // namespace fabscope::infiniband
