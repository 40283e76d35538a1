#include "probes/level_zero/probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/ranges.h"
#include "probes/level_zero/gpus.h"

namespace fabscope::level_zero {
namespace {

bool is_believable(const FabricPort& near, const FabricPort& far) {
  if (far.remote == near.id) return true;
  // Zeros are also what a driver that knows no far end may write.
  if (*near.remote == PortId{}) return false;
  // A port that is down may still remember a partner whose cable has moved on.
  return !(near.port.state == PortState::down && far.port.state == PortState::up && far.remote);
}

void join(std::vector<Gpu>& gpus, bool all_read) {
  std::map<PortId, std::pair<const Gpu*, const FabricPort*>> owners;
  for (const Gpu& gpu : gpus) {
    for (const FabricPort& port : gpu.ports) owners.try_emplace(port.id, &gpu, &port);
  }
  for (Gpu& gpu : gpus) {
    for (FabricPort& near : gpu.ports) {
      if (!near.remote || near.remote == near.id) continue;
      const bool down = near.port.state == PortState::down;
      const auto owner = owners.find(*near.remote);
      if (owner == owners.end()) {
        near.port.expected |= down && !all_read && *near.remote != PortId{};  // its peer is what went unread
      } else if (const auto [peer, far] = owner->second; is_believable(near, *far)) {
        near.port.remote = PortRef{peer->device.id, far->port.port};
        near.port.expected |= down;
      }
    }
  }
}

// No ports is also what the driver answers when its fabric module has not taken the card.
void report_missing_ports(const std::vector<Gpu>& gpus, Snapshot& snapshot) {
  for (const Gpu& gpu : gpus) {
    if (!gpu.ports.empty() || contains(snapshot.failures, gpu.device.id, &Failure::device)) continue;
    const bool unlike_siblings = std::ranges::any_of(gpus, [&](const Gpu& other) {
      return !gpu.device.model.empty() && other.device.model == gpu.device.model && !other.ports.empty();
    });
    if (!unlike_siblings && gpu.device.model.str().find("GPU Max") == std::string::npos) continue;
    snapshot.complete &= !unlike_siblings;
    snapshot.failures.push_back(
        {"no_fabric_ports",
         fmt::format("{} lists no fabric ports, though its model has them: they need the iaf kernel module "
                     "and libnl-genl-3",
                     gpu.device.name),
         gpu.device.id});
  }
}

// Marks as expected each port that is down while it is up on most of the other GPUs of its model.
void expect_like_siblings(std::vector<Device>& gpus) {
  for (Device& gpu : gpus) {
    for (Port& port : gpu.ports) {
      if (port.state != PortState::down) continue;
      const auto is_same_and_up = [&](const Port& other) {
        return other.port == port.port && has_signal(other.state);
      };
      int lead = 0;
      for (const Device& sibling : gpus) {
        if (&sibling == &gpu || sibling.model != gpu.model) continue;
        lead += std::ranges::any_of(sibling.ports, is_same_and_up) ? 1 : -1;
      }
      port.expected |= lead > 0;
    }
  }
}

}  // namespace

Snapshot read(const Host& host) {
  Snapshot snapshot;
  const std::optional<Sysman> sysman = open_sysman();
  if (!sysman) return snapshot;
  if (sysman->result != ZE_RESULT_SUCCESS) {
    mark_incomplete(
        snapshot, "gpus_unread",
        fmt::format("Level Zero cannot list the GPUs of {}: {}", host.name, describe(sysman->result)));
  }
  std::vector<Gpu> gpus = find_gpus(*sysman, host);
  for (Gpu& gpu : gpus) {
    gpu.ports = read_ports(*sysman, gpu.handle, gpu.device, snapshot);
    if (!gpu.address.empty()) read_error_files(*host.root, gpu.address, gpu.ports);
  }
  report_missing_ports(gpus, snapshot);
  join(gpus, snapshot.complete);
  for (Gpu& gpu : gpus) {
    for (FabricPort& found : gpu.ports) gpu.device.ports.push_back(std::move(found.port));
    snapshot.devices.push_back(std::move(gpu.device));
  }
  expect_like_siblings(snapshot.devices);
  return snapshot;
}

}  // namespace fabscope::level_zero
