#include "probes/level_zero/gpus.h"

#include <fmt/format.h>

#include <algorithm>

#include "probes/facts.h"
#include "probes/host/host.h"

namespace fabscope::level_zero {
namespace {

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

void choose_ids(std::vector<Gpu>& gpus, const Host& host) {
  for (Gpu& gpu : gpus) {
    if (!gpu.address.empty()) {
      gpu.device.id = pci_id(host.name, gpu.address);
      gpu.device.aliases = {gpu.device.id};
    }
    if (!gpu.uuid.empty() && std::ranges::count(gpus, gpu.uuid, &Gpu::uuid) == 1)
      gpu.device.id = "gpu:" + gpu.uuid;
  }
}

}  // namespace

std::vector<Gpu> find_gpus(const Sysman& sysman, const Host& host) {
  std::vector<Gpu> gpus;
  for (zes_device_handle_t handle : sysman.devices) {
    Gpu gpu{.handle = handle, .address = address_of(sysman, handle)};
    gpu.device = host_device(host.name, Kind::gpu, fmt::format("gpu{}", gpus.size()));
    zes_device_properties_t properties{.stype = ZES_STRUCTURE_TYPE_DEVICE_PROPERTIES,
                                       .core = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES}};
    const ze_result_t result = sysman.device_properties(handle, &properties);
    if (result == ZE_RESULT_SUCCESS) {
      if (properties.core.type > ZE_DEVICE_TYPE_GPU) continue;
      gpu.uuid = uuid_of(properties.core.uuid, host.name);
      gpu.device.model = text_of(properties.core.name, sizeof properties.core.name);
      if (gpu.device.model.empty())
        gpu.device.model = text_of(properties.modelName, sizeof properties.modelName);
      facts::add(gpu.device.details, facts::kSerial,
                 text_of(properties.serialNumber, ZES_STRING_PROPERTY_SIZE));
      add_detail(gpu.device, "driver_version", text_of(properties.driverVersion, ZES_STRING_PROPERTY_SIZE));
    }
    if (result == ZE_RESULT_ERROR_DEVICE_LOST) gpu.device.id = fmt::format("{}{}", kStandIn, gpu.device.id);
    gpus.push_back(std::move(gpu));
  }
  choose_ids(gpus, host);
  return gpus;
}

}  // namespace fabscope::level_zero
