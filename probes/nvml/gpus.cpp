#include "probes/nvml/gpus.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"
#include "probes/facts.h"
#include "probes/host/host.h"
#include "probes/nvml/expectations.h"
#include "probes/nvml/pcie.h"
#include "probes/nvml/wiring.h"

namespace fabscope::nvml {
namespace {

void mark_lost(Gpu& gpu) {
  // Under a stand-in's id, NVLinks would be shown beside the same ones under the real id.
  gpu.all_inactive = !gpu.anonymous();
  gpu.links_off = false;
  gpu.unanswered.clear();
  gpu.fabric_flags.clear();
  gpu.pcie = Port{.fabric = Fabric::pcie,
                  .port = kPcieUplink,
                  .state = PortState::down,
                  .expected = true,
                  .driver_status = DriverStatus::failed,
                  .driver_flags = {gpu.lost}};
}

// The driver does not say that a link is the cause, but the links are what jobs would use.
void flag_recovery(Gpu& gpu) {
  if (gpu.wants.empty() || !gpu.lost.empty()) return;
  std::vector<Port*> ports;
  for (auto& [number, link] : gpu.links) {
    if (link.up()) ports.push_back(&link.port);
  }
  if (ports.empty() && gpu.pcie) ports.push_back(&*gpu.pcie);
  for (Port* port : ports) {
    port->driver_status = DriverStatus::degraded;
    port->driver_flags.push_back("it asks for " + gpu.wants);
  }
}

// The fabric's trouble also explains the links that are down.
void flag_fabric_links(Gpu& gpu) {
  if (gpu.fabric_flags.empty()) return;
  const bool explains_down = !gpu.reaches(Peer::gpu);
  for (auto& [number, link] : gpu.links) {
    Port& port = link.port;
    if (link.up() ? link.peer == Peer::gpu
                  : !(explains_down && port.expected && port.state == PortState::down))
      continue;
    port.driver_status = DriverStatus::degraded;
    port.driver_flags.insert(port.driver_flags.begin(), gpu.fabric_flags.begin(), gpu.fabric_flags.end());
  }
}

Device device_of(Gpu& gpu, const std::string& host) {
  Device device{.id = gpu.id(host),
                .kind = Kind::gpu,
                .name = gpu.name(host),
                .host = host,
                .model = gpu.model,
                .details = std::move(gpu.details),
                .placement = gpu.placement};
  // It has registered with a fabric of its own, whatever chassis it is in.
  if (gpu.placement.domain.empty() && contains(device.details, "cluster", &Detail::name))
    device.placement = {};
  if (!gpu.address.empty()) device.aliases.push_back(pci_id(host, gpu.address));
  for (auto& [number, link] : gpu.links) {
    link.port.port = std::to_string(number);
    if (!link.port.remote && !link.peer_address.empty())
      link.port.details.push_back({"peer_address", link.peer_address});
    device.ports.push_back(std::move(link.port));
  }
  if (gpu.pcie) device.ports.push_back(std::move(*gpu.pcie));
  append(device.ports, gpu.c2c);
  if (gpu.lost.empty()) facts::add_temperature(device, gpu.celsius);
  return device;
}

}  // namespace

std::string Gpu::id(const std::string& host) const {
  if (!uuid.empty()) return "gpu:" + uuid;
  if (!address.empty()) return pci_id(host, address);
  return fmt::format("{}{}/gpu{}", lost.empty() ? "" : kStandIn, host, index);
}

std::string Gpu::name(const std::string& host) const {
  return numbered || address.empty() ? fmt::format("{} gpu{}", host, index)
                                     : fmt::format("{} gpu {}", host, address);
}

unsigned Gpu::links_up() const {
  return std::ranges::count_if(links, [](const auto& entry) { return entry.second.up(); });
}

bool Gpu::reaches(Peer peer) const {
  return std::ranges::any_of(links, [&](const auto& entry) { return entry.second.peer == peer; });
}

std::vector<Gpu*> lost_without_address(std::vector<Gpu>& gpus) {
  std::vector<Gpu*> found;
  for (Gpu& gpu : gpus) {
    if (!gpu.lost.empty() && gpu.address.empty()) found.push_back(&gpu);
  }
  return found;
}

std::string real_address(std::string_view text) {
  const std::string address = pci_address(text).value_or("");
  return address == "0000:00:00.0" ? "" : address;
}

void set_speed(Port& port, std::uint64_t megabytes_per_second) {
  if (megabytes_per_second == 0) return;
  const double gigabytes = static_cast<double>(megabytes_per_second) / 1000;
  port.rate = {1, gigabytes * 8};
  port.speed = fmt::format("{:g} GB/s", gigabytes);
}

void mark_stalled(Port& port) {
  port.driver_status = DriverStatus::degraded;
  port.driver_flags.emplace_back("active at 0 GB/s");
}

void add_count(Port& port, Counter counter, std::uint64_t value) {
  if (!is_measurement(value)) return;
  if (counter == Counter::flit_crc_errors || counter == Counter::data_crc_errors)
    add_count(port, Counter::crc_errors, value);
  const Count before = port.counters.get(counter).value_or(Count{});
  // The older chips count errors in 16 or 32 bits, and stop there.
  const bool is_pinned = is_physical(counter) && (value == UINT16_MAX || value == UINT32_MAX);
  // The count of all recoveries includes that of the successful ones.
  port.counters.set(
      counter, {counter == Counter::link_recoveries ? std::max(before.value, value) : before.value + value,
                before.saturated || is_pinned});
}

void add_gpus(std::vector<Gpu> gpus, const std::string& host, Snapshot& snapshot) {
  for (Gpu& gpu : gpus) {
    if (!gpu.lost.empty()) gpu.links.clear();
  }
  identify_peers(gpus);
  for (Gpu& gpu : gpus) {
    if (gpu.lost.empty()) continue;
    mark_lost(gpu);
    snapshot.failures.push_back({"gpu_lost", fmt::format("{}: {}", gpu.name(host), gpu.lost), gpu.id(host)});
  }
  expect_links(gpus, host, snapshot);
  spare_hidden_slots(gpus, host, snapshot);
  for (Gpu& gpu : gpus) {
    flag_fabric_links(gpu);
    flag_recovery(gpu);
  }
  join_gpus(gpus, host);
  for (Device& device : join_switches(gpus, host)) snapshot.devices.push_back(std::move(device));
  for (Gpu& gpu : gpus) snapshot.devices.push_back(device_of(gpu, host));
}

}  // namespace fabscope::nvml
