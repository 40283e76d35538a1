#include "probes/host/adapters.h"

#include <fmt/core.h>

#include <algorithm>
#include "probes/host/attributes.h"
#include "probes/host/pci.h"

namespace fabscope {

Adapters::Adapters(const Host& host) : host_(host) {
  for (const std::string& name : host.root->list(kRdmaDevices)) {
    if (const auto address = pci_address_of(*host.root, fmt::format("{}/{}/device", kRdmaDevices, name)))
      rdma_devices_.try_emplace(*address, name);
  }
}

Device Adapters::describe(const std::optional<std::string>& address, const std::string& name) const {
  const auto rdma = address ? rdma_devices_.find(*address) : rdma_devices_.end();
  return rdma != rdma_devices_.end() ? describe_rdma(address, rdma->second) : plain(address, name);
}

bool Adapters::like_has_rdma(const std::string& address) const {
  const auto model_at = [&](const std::string& slot) {
    return pci_model(*host_.root, fmt::format("{}/{}", kPciDevices, slot));
  };
  const std::string model = model_at(address);
  return !model.empty() && std::ranges::any_of(rdma_devices_, [&](const auto& other) {
    return model_at(other.first) == model;
  });
}

Device Adapters::describe_rdma(const std::optional<std::string>& address, const std::string& name) const {
  Device device = plain(address, name);
  // One chip is sold on boards of several speeds.
  if (std::string board = read_line(*host_.root, fmt::format("{}/{}/board_id", kRdmaDevices, name));
      !board.empty())
    device.model = board;
  return device;
}

Device Adapters::plain(const std::optional<std::string>& address, const std::string& name) const {
  return {.id = address ? pci_id(host_.name, *address) : fmt::format("{}/{}", host_.name, name),
          .kind = Kind::adapter,
          .name = fmt::format("{} {}", host_.name, name),
          .host = host_.name,
          .model = address ? pci_model(*host_.root, fmt::format("{}/{}", kPciDevices, *address)) : ""};
}

}  // namespace fabscope
