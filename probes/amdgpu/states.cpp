#include "probes/amdgpu/states.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/ranges.h"

// The slots say how many of a GPU's links are up, and not which. But a link that is down is so at both ends,
// and a GPU with every link up clears its peers' ports, so the bad link can mostly be found by elimination.

namespace fabscope::amdgpu {
namespace {

struct Gpu {
  Device* device;
  const Metrics* metrics;
  int up = 0;
  int lost = 0;  // links that it should have and that read down

  int wired() const { return static_cast<int>(device->ports.size()); }
  int count(PortState state) const {
    return static_cast<int>(std::ranges::count(device->ports, state, &Port::state));
  }
};

std::vector<const Gpu*> siblings_of(const Gpu& gpu, const std::vector<Gpu>& gpus) {
  std::vector<const Gpu*> siblings;
  for (const Gpu& other : gpus) {
    if (&other != &gpu && other.device->model == gpu.device->model) siblings.push_back(&other);
  }
  return siblings;
}

// A spare slot may read down too, and need not be the same one on each GPU. So numbers are compared: with the
// wiring, and with most siblings, since a link that was dead when the driver loaded is in no wiring.
int count_lost(const Gpu& gpu, const std::vector<Gpu>& gpus) {
  std::vector<int> ups = mapped(siblings_of(gpu, gpus), &Gpu::up);
  std::ranges::sort(ups, std::greater<>());
  const int expected = std::max(gpu.wired(), ups.empty() ? 0 : ups[ups.size() / 2]);
  // A disabled link reads as no link. So does every link under a driver that fills in none.
  const bool is_filled = gpu.metrics->has_status && gpu.metrics->strange == 0 &&
                         (gpu.up > 0 || (!ups.empty() && ups.front() > 0));
  const int disabled = is_filled ? gpu.metrics->count(PortState::unknown) : 0;
  return std::clamp(expected - gpu.up, 0, gpu.metrics->count(PortState::down) + disabled);
}

struct FarEnd {
  const Gpu* gpu = nullptr;
  Port* port = nullptr;
};

FarEnd far_end(const Port& port, const std::vector<Gpu>& gpus) {
  for (const Gpu& gpu : gpus) {
    if (!port.remote || gpu.device->id != port.remote->device) continue;
    if (Port* far = first_with(gpu.device->ports, port.remote->port, &Port::port)) return {&gpu, far};
  }
  return {};
}

// Returns whether it learnt anything.
bool deduce(const Gpu& gpu, const std::vector<Gpu>& gpus) {
  const int to_find = gpu.lost - gpu.count(PortState::down);
  if (gpu.count(PortState::unknown) == 0) return false;
  if (to_find <= 0) {
    if (gpu.up + gpu.lost < gpu.wired()) return false;
    for (Port& port : gpu.device->ports) {
      if (port.state == PortState::unknown) port.state = PortState::up;
    }
    return true;
  }
  if (gpu.up + gpu.lost != gpu.wired()) return false;  // the bad link may be one that the wiring lacks

  std::vector<std::pair<Port*, Port*>> suspects;
  for (Port& port : gpu.device->ports) {
    const FarEnd far = far_end(port, gpus);
    if (port.state != PortState::unknown || (far.port && far.port->state == PortState::up)) continue;
    const bool confirmed = !port.remote || (far.gpu && far.gpu->lost > far.gpu->count(PortState::down));
    if (!confirmed) return false;
    suspects.emplace_back(&port, far.port);
  }
  if (std::ssize(suspects) != to_find) return false;
  for (const auto& [near, far] : suspects) {
    for (Port* end : {near, far}) {
      if (!end) continue;
      end->state = PortState::down;
      end->expected = true;
    }
  }
  return true;
}

// Of the slots that are not up, those that are up on the most siblings are the likeliest to have had a link.
std::vector<std::size_t> unexplained_slots(const Gpu& gpu, const std::vector<Gpu>& gpus) {
  const std::vector<const Gpu*> siblings = siblings_of(gpu, gpus);
  const auto in_use = [&](std::size_t slot) {
    return std::ranges::count_if(
        siblings, [&](const Gpu* other) { return other->metrics->slots.at(slot).state == PortState::up; });
  };
  std::vector<std::size_t> down;
  for (std::size_t slot = 0; slot < gpu.metrics->slots.size(); ++slot) {
    if (gpu.metrics->slots.at(slot).state != PortState::up) down.push_back(slot);
  }
  std::ranges::stable_sort(down, std::greater<>(), [&](std::size_t slot) {
    return std::pair(in_use(slot), gpu.metrics->slots.at(slot).state);
  });
  down.resize(std::max(0, gpu.lost - gpu.count(PortState::down)));
  return down;
}

// Without wiring the slots are the links. With it they only carry the traffic, or each link would be there
// twice; and a fault that fits no wired port gets a link to a stand-in, which goes when the fault does.
void add_slots(const Gpu& gpu, const std::vector<std::size_t>& unexplained, std::vector<Device>& stand_ins) {
  Device& device = *gpu.device;
  const bool wired = gpu.wired() > 0;
  for (std::size_t index = 0; index < gpu.metrics->slots.size(); ++index) {
    const Slot& slot = gpu.metrics->slots.at(index);
    const bool is_lost = contains(unexplained, index);
    if (slot.state == PortState::unknown && slot.traffic.empty() && !is_lost) continue;
    Port port{.fabric = Fabric::xgmi, .port = fmt::format("slot{}", index), .counters = slot.traffic};
    port.expected = is_lost;
    if (!wired || is_lost) port.state = is_lost ? PortState::down : slot.state;
    if (slot.state != PortState::unknown) port.details = {{"link_status", std::string(name_of(slot.state))}};
    if (wired && port.expected) {
      const std::string id = fmt::format("{}{}/{}", kStandIn, device.id, port.port);
      stand_ins.push_back({.id = id, .name = "unidentified peer", .host = device.host});
      port.remote = PortRef{id, "?"};
    }
    device.ports.push_back(std::move(port));
  }
}

}  // namespace

void apply_metrics(std::vector<Device>& devices, const std::vector<Metrics>& metrics) {
  std::vector<Gpu> gpus;
  for (std::size_t i = 0; i < devices.size(); ++i)
    gpus.push_back({&devices[i], &metrics[i], metrics[i].count(PortState::up)});
  for (Gpu& gpu : gpus) gpu.lost = count_lost(gpu, gpus);
  // Sound GPUs first, so that no conclusion rests on a peer that has not had its turn.
  for (const Gpu& gpu : gpus) {
    if (gpu.lost == 0) deduce(gpu, gpus);
  }
  while (std::ranges::any_of(gpus, [&](const Gpu& gpu) { return deduce(gpu, gpus); })) {
  }

  std::vector<Device> stand_ins;
  for (const Gpu& gpu : gpus) {
    add_slots(gpu, unexplained_slots(gpu, gpus), stand_ins);
    for (Port& port : gpu.device->ports) {
      if (port.state == PortState::up) port.rate = gpu.metrics->rate;
    }
  }
  append(devices, stand_ins);
}

}  // namespace fabscope::amdgpu
