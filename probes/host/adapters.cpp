#include "probes/host/adapters.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"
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
  const std::string* rdma = address ? value_at(rdma_devices_, *address) : nullptr;
  return rdma ? describe_rdma(address, *rdma) : plain(address, name);
}

bool Adapters::like_has_rdma(const std::string& address) const {
  const auto model_at = [&](const std::string& slot) { return pci_model(*host_.root, pci_folder(slot)); };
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
  Device device = host_device(host_.name, Kind::adapter, name, address.value_or(""));
  if (address) device.model = pci_model(*host_.root, pci_folder(*address));
  return device;
}

}  // namespace fabscope
