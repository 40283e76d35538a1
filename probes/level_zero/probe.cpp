#include "probes/level_zero/probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "probes/level_zero/ports.h"

namespace fabscope::level_zero {
namespace {

struct Gpu {
  zes_device_handle_t handle;
  std::string uuid;
  std::string address;
  Device device{.kind = Kind::gpu};
  std::vector<FabricPort> ports;
};

// As xpu-smi prints it, last byte first. Where the hardware has no serial number the driver builds the UUID
// from the vendor, the model and the PCI address, and so repeats it on every host of a cluster.
std::string uuid_of(const ze_device_uuid_t& uuid, const std::string& host) {
  std::string text;
  for (int i = ZE_MAX_DEVICE_UUID_SIZE - 1; i >= 0; --i)
    text += fmt::format("{:02x}{}", uuid.id[i], i == 12 || i == 10 || i == 8 || i == 6 ? "-" : "");
  if (text.find_first_not_of("0-") == std::string::npos) return {};
  return text.ends_with("8086") ? fmt::format("{}/{}", host, text) : text;
}

std::string address_of(const Sysman& sysman, zes_device_handle_t handle) {
  zes_pci_properties_t pci{.stype = ZES_STRUCTURE_TYPE_PCI_PROPERTIES};
  if (sysman.pci_properties(handle, &pci) != ZE_RESULT_SUCCESS) return {};
  const zes_pci_address_t& at = pci.address;
  if ((at.domain | at.bus | at.device | at.function) == 0) return {};  // the host bridge's, so not filled in
  return pci_address(fmt::format("{:x}:{:x}:{:x}.{:x}", at.domain, at.bus, at.device, at.function))
      .value_or("");
}

std::vector<Gpu> find_gpus(const Sysman& sysman, const Host& host) {
  std::vector<Gpu> gpus;
  for (zes_device_handle_t handle : sysman.devices) {
    Gpu gpu{.handle = handle, .address = address_of(sysman, handle)};
    zes_device_properties_t properties{.stype = ZES_STRUCTURE_TYPE_DEVICE_PROPERTIES,
                                       .core = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES}};
    const ze_result_t result = sysman.device_properties(handle, &properties);
    if (result == ZE_RESULT_SUCCESS) {
      if (properties.core.type > ZE_DEVICE_TYPE_GPU) continue;
      gpu.uuid = uuid_of(properties.core.uuid, host.name);
      gpu.device.model = text_of(properties.core.name, sizeof properties.core.name);
      if (gpu.device.model.empty())
        gpu.device.model = text_of(properties.modelName, sizeof properties.modelName);
      for (const auto& [name, field] : {std::pair("serial_number", properties.serialNumber),
                                        std::pair("driver_version", properties.driverVersion)}) {
        if (std::string text = text_of(field, ZES_STRING_PROPERTY_SIZE); !text.empty())
          gpu.device.details.push_back({name, std::move(text)});
      }
    }
    gpu.device.name = fmt::format("{} gpu{}", host.name, gpus.size());
    gpu.device.host = host.name;
    gpu.device.id = fmt::format("{}{}/gpu{}", result == ZE_RESULT_ERROR_DEVICE_LOST ? kStandIn : "",
                                host.name, gpus.size());
    gpus.push_back(std::move(gpu));
  }
  return gpus;
}

void choose_ids(std::vector<Gpu>& gpus, const Host& host) {
  for (Gpu& gpu : gpus) {
    const auto same_uuid = [&](const Gpu& other) { return other.uuid == gpu.uuid; };
    if (!gpu.address.empty()) {
      gpu.device.id = pci_id(host.name, gpu.address);
      gpu.device.aliases = {gpu.device.id};
    }
    if (!gpu.uuid.empty() && std::count_if(gpus.begin(), gpus.end(), same_uuid) == 1)
      gpu.device.id = "gpu:" + gpu.uuid;
  }
}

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
    const auto is_about_it = [&](const Failure& failure) { return failure.device == gpu.device.id; };
    if (!gpu.ports.empty() || std::any_of(snapshot.failures.begin(), snapshot.failures.end(), is_about_it))
      continue;
    const bool unlike_siblings = std::any_of(gpus.begin(), gpus.end(), [&](const Gpu& other) {
      return !gpu.device.model.empty() && other.device.model == gpu.device.model && !other.ports.empty();
    });
    if (!unlike_siblings && gpu.device.model.find("GPU Max") == std::string::npos) continue;
    snapshot.complete &= !unlike_siblings;
    snapshot.failures.push_back(
        {"no_fabric_ports",
         fmt::format("{} lists no fabric ports, though its model has them: they need the iaf kernel module "
                     "and libnl-genl-3",
                     gpu.device.name),
         gpu.device.id});
  }
}

}  // namespace

Snapshot read(const Host& host) {
  Snapshot snapshot;
  const std::optional<Sysman> sysman = open_sysman();
  if (!sysman) return snapshot;
  if (sysman->result != ZE_RESULT_SUCCESS) {
    snapshot.complete = false;
    snapshot.failures.push_back({"gpus_unread", fmt::format("Level Zero cannot list the GPUs of {}: {}",
                                                            host.name, describe(sysman->result))});
  }
  std::vector<Gpu> gpus = find_gpus(*sysman, host);
  choose_ids(gpus, host);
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
  expect_like_siblings(snapshot.devices, Fabric::xelink);
  return snapshot;
}

}  // namespace fabscope::level_zero
