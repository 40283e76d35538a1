#include "probes/nvml/bus.h"

#include <fmt/format.h>

#include "base/text.h"
#include "probes/host/attributes.h"
#include "probes/host/pci.h"

namespace fabscope::nvml {
namespace {

constexpr std::uint64_t kDisplay = 0x03;

// NVML numbers GPUs in the order of their addresses, and the kernel still lists one that is lost.
void find_lost_addresses(std::vector<Gpu>& gpus, const std::vector<std::string>& spare) {
  const std::vector<Gpu*> nameless = lost_without_address(gpus);
  if (spare.size() != nameless.size()) return;
  for (std::size_t i = 0; i < spare.size(); ++i) nameless[i]->address = spare[i];
}

}  // namespace

std::vector<std::string> gpus_on_the_bus(const Sysroot& root) {
  std::vector<std::string> addresses;
  for (const std::string& address : root.list(kPciDevices)) {
    const std::string folder = pci_folder(address);
    if (pci_class(root, folder) >> 8 != kDisplay || read_line(root, folder + "/vendor") != "0x10de") continue;
    if (is_virtual_function(root, folder)) continue;
    const std::string driver = bound_driver(root, folder);
    if (driver.empty() || driver == "nvidia") addresses.push_back(address);
  }
  return addresses;
}

void compare_with_bus(std::vector<Gpu>& gpus, unsigned count, const Host& host, Snapshot& snapshot) {
  std::vector<std::string> spare = gpus_on_the_bus(*host.root);
  const std::size_t present = spare.size();
  for (const Gpu& gpu : gpus) std::erase(spare, gpu.address);
  find_lost_addresses(gpus, spare);
  if (present <= count) return;

  snapshot.complete = false;
  const std::string counts = fmt::format("{} has {} on its bus, and NVML counts {}", host.name,
                                         counted(present, "NVIDIA GPU"), count);
  // Some of those that it counts gave no address.
  if (spare.size() != present - count) {
    snapshot.failures.push_back(
        {"gpu_uncounted", fmt::format("{}: it gives nothing of {}", counts, fmt::join(spare, ", "))});
    return;
  }
  for (const std::string& address : spare) {
    // NVML has given its number to the next GPU.
    const Gpu gpu{.numbered = false, .address = address};
    snapshot.failures.push_back(
        {"gpu_uncounted", fmt::format("{}: it leaves out {}", counts, address), gpu.id(host.name)});
    // With a port, its name wins over the number that the PCIe probe gives it.
    snapshot.devices.push_back({.id = gpu.id(host.name),
                                .kind = Kind::gpu,
                                .name = gpu.name(host.name),
                                .host = host.name,
                                .ports = {{.fabric = Fabric::pcie, .port = kPcieUplink}}});
  }
}

Snapshot without_library(const Host& host) {
  // A capture of another machine says nothing of which libraries that one has.
  if (!host.live) return {};
  std::vector<std::string> driven = gpus_on_the_bus(*host.root);
  std::erase_if(driven, [&](const std::string& address) {
    return bound_driver(*host.root, pci_folder(address)).empty();
  });
  if (driven.empty()) return {};
  return {
      .complete = false,
      .failures = {{"no_library",
                    fmt::format("{} has {} under the nvidia driver, but libnvidia-ml.so.1 cannot be loaded",
                                host.name, counted(driven.size(), "GPU"))}}};
}

}  // namespace fabscope::nvml
