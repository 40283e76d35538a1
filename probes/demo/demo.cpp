#include "probes/demo/demo.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "base/hash.h"
#include "base/ranges.h"
#include "probes/demo/gpu_hosts.h"
#include "probes/demo/rack.h"
#include "probes/facts.h"
#include "probes/host/interfaces.h"

namespace fabscope {
namespace {

using namespace std::chrono_literals;

constexpr Duration kDay = 24h;
constexpr int kRails = 8;
constexpr int kHalfRadix = 20;
// A flapping Ethernet link is down for this long, so often. No counter of a switch shows that.
constexpr Duration kFlap = 20s;
constexpr Duration kBetweenFlaps = 4min;

const std::vector kInsideCounters{Counter::link_recoveries, Counter::replays};

void add_to(Port& port, Counter counter, std::uint64_t amount) {
  port.counters.set(counter, {port.counters.value_or_zero(counter) + amount});
}

// A load that swells and ebbs by half, around a mean of up to `most` of an HDR link.
std::uint64_t bytes_after(Duration elapsed, std::uint64_t seed, double most) {
  constexpr double kHdrBytes = 25e9;
  constexpr double kSwing = 0.5;
  const double luck = static_cast<double>(seed % 1000 + 100) / 1100;
  const double pace = 1 / (600 + static_cast<double>(seed / 1000 % 3000));
  const double time = seconds(elapsed);
  return static_cast<std::uint64_t>(kHdrBytes * most * luck * luck * luck *
                                    (time + kSwing * std::sin(time * pace) / pace));
}

void take_down(Port& port) { port = {.fabric = port.fabric, .port = port.port, .state = PortState::down}; }

void slow_down(Port& port) {
  if (port.fabric == Fabric::ethernet) return set_ethernet_rate(port, *port.rate.lane_gbps / 4);
  port.rate.width = *port.rate.width / 4;
}

// The histogram of RS(544,514) after `length`, for errors that come one by one at that rate.
std::vector<std::uint64_t> fec_bins_after(Duration length, double raw_ber) {
  constexpr double kBits = 5440;
  const double mean = raw_ber * kBits;
  double codewords = seconds(length) * 212.5e9 / kBits * std::exp(-mean);
  std::vector<std::uint64_t> bins;
  for (int bin = 1; bin <= 16; ++bin) {
    bins.push_back(static_cast<std::uint64_t>(codewords));
    codewords *= mean / bin;
  }
  return bins;
}

}  // namespace

DemoCluster::DemoCluster(int adapters, int gpu_hosts, std::uint64_t seed, Time start, Fabric network)
    : hardware_(network), origin_(start - kDay), has_rack_(gpu_hosts > 0 && !hardware_.is_ethernet()) {
  wire(adapters, gpu_hosts);
  add_gpu_hosts(adapters, gpu_hosts);
  write_script(adapters, seed);
}

void DemoCluster::add_cable(std::size_t lower, std::size_t upper) {
  const Cable cable{{lower, devices_[lower].ports.size()}, {upper, devices_[upper].ports.size()}};
  const auto name = [&](const PortAt& at) {
    return hardware_.port_name(devices_[at.device], static_cast<int>(at.port));
  };
  for (const auto& [own, far] : {std::pair(cable.lower, cable.upper), std::pair(cable.upper, cable.lower)})
    devices_[own.device].ports.push_back(hardware_.port(name(own), {devices_[far.device].id, name(far)}));
  cables_.push_back(cable);
}

// Twenty hosts share eight leaves, one for each rail. Adapter i is device i, on cable i.
void DemoCluster::wire(int adapters, int gpu_hosts) {
  for (int i = 0; i < adapters; ++i) {
    const int host = i / kRails;
    devices_.push_back(hardware_.adapter(i, fmt::format("gpu{:04}", host + 1), i % kRails, host < gpu_hosts));
  }
  const auto add_tier = [&](int tier, int count) {
    const std::size_t first = devices_.size();
    for (int i = 0; i < count; ++i) devices_.push_back(hardware_.network_switch(tier, i));
    return first;
  };
  const auto divided_up = [](int a, int b) { return (a + b - 1) / b; };
  const int leaves = divided_up(adapters, kRails * kHalfRadix) * kRails;
  const bool has_cores = leaves > 2 * kHalfRadix;
  const int spines = has_cores ? divided_up(leaves, kHalfRadix) * kHalfRadix : leaves / 2;
  const std::size_t first_leaf = add_tier(1, leaves);
  first_spine_ = add_tier(2, spines);
  for (int i = 0; i < adapters; ++i)
    add_cable(i, first_leaf + (i / (kRails * kHalfRadix) * kRails + i % kRails));
  for (int up = 0; up < leaves * kHalfRadix; ++up) {
    const int leaf = up / kHalfRadix;
    add_cable(first_leaf + leaf,
              first_spine_ + (has_cores ? leaf / kHalfRadix * kHalfRadix + up % kHalfRadix : up % spines));
  }
  if (!has_cores) return;
  const std::size_t first_core = add_tier(3, spines / 2);
  for (int up = 0; up < spines * kHalfRadix; ++up)
    add_cable(first_spine_ + up / kHalfRadix, first_core + up % (spines / 2));
}

void DemoCluster::add_gpu_hosts(int adapters, int hosts) {
  constexpr std::array kFabrics{Fabric::nvlink, Fabric::xgmi, Fabric::xelink};
  first_inside_ = cables_.size();
  for (int host = 0; host < hosts && host * kRails < adapters; ++host) {
    std::vector<Device*> own;
    for (int i = host * kRails; i < std::min(adapters, (host + 1) * kRails); ++i) own.push_back(&devices_[i]);
    for (Device& device : make_gpu_host(own.front()->host, kFabrics[host % kFabrics.size()], own))
      devices_.push_back(std::move(device));
  }
  std::map<std::pair<Fabric, PortRef>, PortAt> seen;
  for (std::size_t device = 0; device < devices_.size(); ++device) {
    for (std::size_t index = 0; index < devices_[device].ports.size(); ++index) {
      const Port& port = devices_[device].ports[index];
      if (!is_inside_host(port.fabric)) continue;
      if (const auto far = seen.extract({port.fabric, *port.remote})) {
        cables_.push_back({far.mapped(), {device, index}});
      } else {
        seen[{port.fabric, {devices_[device].id, port.port}}] = {device, index};
      }
    }
  }
}

void DemoCluster::write_script(int adapters, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::set<std::size_t> used;
  const auto add = [&](Trouble trouble, bool at_host, Duration from, Duration length) {
    std::size_t cable = 0;
    do {
      cable = at_host ? random() % adapters : adapters + random() % (first_inside_ - adapters);
    } while (!used.insert(cable).second);
    script_.push_back({trouble, cable, from, length});
  };
  // Over and done by the start.
  add(Trouble::pulled, true, 4h, 50min);
  add(Trouble::switch_outage, true, 9h, 12min);
  add(Trouble::host_reboot, true, 14h, 6min);
  // Still there at the start.
  add(Trouble::narrow, false, 18h, 12h);
  add(Trouble::errors, true, 22h, 8h);
  add(Trouble::flaps, false, 23h + 20min, 6h);
  const bool is_ethernet = hardware_.is_ethernet();
  add(is_ethernet ? Trouble::pauses : Trouble::congestion, is_ethernet, 23h + 30min, 3h);
  add(Trouble::pulled, false, 23h + 45min, 5h);
  const auto add_inside = [&](Trouble trouble, Fabric fabric, Duration from, Duration length) {
    std::vector<std::size_t> candidates;
    for (std::size_t i = first_inside_; i < cables_.size(); ++i) {
      if (devices_[cables_[i].lower.device].ports[cables_[i].lower.port].fabric == fabric)
        candidates.push_back(i);
    }
    if (!candidates.empty())
      script_.push_back({trouble, candidates[random() % candidates.size()], from, length});
  };
  add_inside(Trouble::pulled, Fabric::xgmi, 23h + 45min, 5h);
  add_inside(Trouble::errors, Fabric::nvlink, 22h, 8h);
  add_inside(Trouble::driver, Fabric::xelink, 22h, 8h);
  add_inside(Trouble::narrow, Fabric::pcie, 18h, 12h);
  // For whoever is watching.
  add(Trouble::pulled, true, kDay + 1min, 3min);
  add(Trouble::host_reboot, true, kDay + 5min, 2min);
  add(Trouble::switch_outage, true, kDay + 15min, 4min);
  // For the watchlist: none of these is a fault, and each grows for a day.
  const auto signs = is_ethernet ? std::vector{Trouble::old_errors, Trouble::fading}
                                 : std::vector{Trouble::old_errors, Trouble::recoveries, Trouble::fading,
                                               Trouble::thin_margin};
  for (const Trouble wear : signs) add(wear, false, 0h, kDay);
}

std::vector<Time> DemoCluster::history() const {
  std::set<Duration> moments;
  for (Duration at = 0h; at < kDay; at += at < kDay - 1h ? Duration(2h) : Duration(10min)) moments.insert(at);
  for (const Fault& fault : script_) {
    if (fault.length == kDay) continue;  // wear has no moment
    moments.insert({fault.from - 1min, fault.from, fault.from + 10min, fault.from + fault.length,
                    fault.from + fault.length + 10min});
    if (fault.trouble != Trouble::flaps || !hardware_.is_ethernet()) continue;
    for (Duration at = fault.from; at < kDay; at += kBetweenFlaps) moments.insert({at, at + kFlap});
  }
  for (const Duration at : has_rack_ ? moments_of_rack() : std::vector<Duration>{}) moments.insert(at);
  std::vector<Time> times;
  for (const Duration at : moments) {
    if (at < kDay) times.push_back(origin_ + at);
  }
  return times;
}

void DemoCluster::apply(const Fault& fault, Duration elapsed, Snapshot& snapshot,
                        std::vector<bool>& gone) const {
  if (elapsed < fault.from) return;
  const Duration today = (elapsed - fault.from) % kDay;
  const bool active = today < fault.length;
  const Duration so_far = (elapsed - fault.from) / kDay * fault.length + std::min(today, fault.length);
  const Cable& cable = cables_[fault.cable];
  Port& lower = snapshot.devices[cable.lower.device].ports[cable.lower.port];
  Port& upper = snapshot.devices[cable.upper.device].ports[cable.upper.port];
  const double worn = seconds(std::min(so_far, fault.length) / 1h * 1h) / seconds(fault.length);
  switch (fault.trouble) {
    case Trouble::old_errors: add_to(upper, Counter::rcv_errors, 18204); break;
    case Trouble::recoveries: add_to(lower, Counter::link_recoveries, so_far / 3h); break;
    case Trouble::fading:
      lower.module = {hardware_.transceiver("SIM0000001", 2.2 * worn)};
      upper.module = {hardware_.transceiver("SIM0000002", 0)};
      break;
    case Trouble::thin_margin:
      upper.gauges = {{kRawBerGauge, 2e-8 * std::pow(2000, worn * worn)}};
      upper.fec_bins = fec_bins_after(so_far, upper.gauges.front().value / 2);
      break;
    case Trouble::pulled:
      if (!active) break;
      take_down(lower);
      take_down(upper);
      break;
    case Trouble::narrow:
      for (Port* port : {&lower, &upper}) {
        if (active) slow_down(*port);
      }
      break;
    case Trouble::errors:
      if (lower.fabric == Fabric::nvlink) add_to(lower, Counter::replays, so_far / 5min);
      if (lower.fabric == Fabric::infiniband) add_to(upper, Counter::symbol_errors, so_far / 15s);
      if (lower.fabric != Fabric::ethernet) break;
      add_to(upper, Counter::rcv_errors, so_far / 5s);
      upper.module = {hardware_.transceiver("SIM0000003", active ? 6 : 0)};
      break;
    case Trouble::driver:
      if (!active) break;
      lower.driver_status = DriverStatus::degraded;
      lower.driver_flags = {"link errors"};
      break;
    case Trouble::flaps:
      for (Port* port : {&lower, &upper}) {
        if (!hardware_.is_ethernet()) add_to(*port, Counter::link_downs, so_far / 8min);
        if (hardware_.is_ethernet() && active && today % kBetweenFlaps < kFlap) take_down(*port);
      }
      break;
    case Trouble::pauses: spread_pauses(cable, so_far / 1ms * 9, snapshot); break;
    case Trouble::congestion: add_to(lower, Counter::xmit_wait, so_far / 1ms * 4000); break;
    case Trouble::host_reboot:
      for (std::size_t i = 0; active && i < devices_.size(); ++i) {
        if (devices_[i].host == devices_[cable.lower.device].host) gone[i] = true;
      }
      break;
    case Trouble::switch_outage:
      if (active) gone[cable.upper.device] = true;
      break;
  }
}

// The leaf fills up with what the host does not take, and pauses in turn those who send it.
void DemoCluster::spread_pauses(const Cable& source, std::uint64_t frames, Snapshot& snapshot) const {
  const auto pause = [&](const PortAt& from, const PortAt& to, std::uint64_t amount) {
    add_to(snapshot.devices[from.device].ports[from.port], Counter::tx_pauses, amount);
    add_to(snapshot.devices[to.device].ports[to.port], Counter::rx_pauses, amount);
  };
  pause(source.lower, source.upper, frames);
  constexpr std::size_t kOneIn = 8;
  for (std::size_t i = 0; i < first_inside_; ++i) {
    const auto& [lower, upper] = cables_[i];
    if (lower.device == source.upper.device && lower.port % kOneIn == 0) pause(lower, upper, frames / 3);
    if (upper.device == source.upper.device && upper.port != source.upper.port && upper.port % kOneIn == 0)
      pause(upper, lower, frames / 4);
  }
}

Snapshot DemoCluster::snapshot(Time time) const {
  Snapshot snapshot{.source = "demo", .time = time, .simulated = true, .devices = devices_};
  const Duration elapsed = time - origin_;
  const auto port_at = [&](const PortAt& at) -> Port& { return snapshot.devices[at.device].ports[at.port]; };
  for (std::size_t i = 0; i < cables_.size(); ++i) {
    const bool narrows = std::ranges::any_of(
        script_, [&](const Fault& fault) { return fault.cable == i && fault.trouble == Trouble::narrow; });
    const std::uint64_t bytes = bytes_after(elapsed, Hash().add(i).value(), narrows ? 0.15 : 0.6);
    for (Port* port : {&port_at(cables_[i].lower), &port_at(cables_[i].upper)}) {
      for (const Counter counter : i < first_inside_ ? hardware_.counters() : kInsideCounters)
        port->counters.set(counter, {0});
      port->counters.set(Counter::tx_bytes, {bytes});
      port->counters.set(Counter::rx_bytes, {bytes});
    }
  }

  std::vector<bool> gone(devices_.size());
  for (const Fault& fault : script_) apply(fault, elapsed, snapshot, gone);
  for (const Cable& cable : cables_) {
    if (!gone[cable.lower.device] && !gone[cable.upper.device]) continue;
    take_down(port_at(cable.lower));
    take_down(port_at(cable.upper));
  }
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    if (devices_[i].kind == Kind::network_switch && !hardware_.is_ethernet())
      facts::add_temperature(snapshot.devices[i], 48 + i % 7);
  }
  // A sweep cannot reach an adapter whose one link is down, though its host still sees it.
  std::vector<Device> seen;
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    Device& device = snapshot.devices[i];
    const bool cut_off =
        device.kind == Kind::adapter && device.ports.size() == 1 && device.ports[0].state == PortState::down;
    if (!DemoHardware::is_read(device)) device.ports.clear();
    if (!gone[i] && !cut_off) seen.push_back(std::move(device));
  }
  snapshot.devices = std::move(seen);
  if (has_rack_) append(snapshot.devices, make_rack(elapsed));
  if (hardware_.is_ethernet()) return snapshot;
  const auto manager = [&](std::size_t spine, ManagerState state, int priority, Duration between_smps) {
    return Manager{{devices_[first_spine_ + spine].id, "0"},
                   state,
                   priority,
                   static_cast<std::uint64_t>(std::max(elapsed, Duration{0}) / between_smps)};
  };
  snapshot.subnets = {{.managers = {manager(0, ManagerState::master, 14, 100ms),
                                    manager(1, ManagerState::standby, 10, 10s)}}};
  return snapshot;
}

}  // namespace fabscope
