#include "probes/amdgpu/absent.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "probes/host/attributes.h"

namespace fabscope::amdgpu {
namespace {

bool is_instinct(const Sysroot& root, const std::string& folder) {
  constexpr std::uint64_t kAti = 0x1002;
  constexpr std::uint64_t kAccelerator = 0x1200;
  constexpr std::uint64_t kDisplay = 0x03;
  // MI50 to MI250, which call themselves display controllers, as Radeons do.
  static const std::set<std::uint64_t> kEarlier{0x66a0, 0x66a1, 0x7388, 0x738c, 0x738e,
                                                0x7408, 0x740c, 0x740f, 0x7410};
  const std::uint64_t kind = pci_class(root, folder);
  return (kind == kAccelerator || kind >> 8 == kDisplay) && read_number(root, folder + "/vendor") == kAti &&
         (kind == kAccelerator || kEarlier.contains(read_number(root, folder + "/device").value_or(0)));
}

// One that amdgpu gave up on has no driver, and one for a guest has another.
bool is_for_this_host(const Sysroot& root, const std::string& folder) {
  const std::string driver = bound_driver(root, folder);
  return driver == "amdgpu" || (driver.empty() && !is_virtual_function(root, folder));
}

}  // namespace

void add_gpus_outside_kfd(const Host& host, const std::vector<KfdGpu>& gpus, bool has_kfd,
                          Snapshot& snapshot) {
  const Sysroot& root = *host.root;
  std::vector<std::string> lacking = root.list(has_kfd ? kPciDevices : "/sys/bus/pci/drivers/amdgpu");
  std::size_t unplaced = gpus.size();
  for (const KfdGpu& gpu : gpus) unplaced -= std::erase(lacking, gpu.address);
  std::erase_if(lacking, [&](const std::string& address) {
    return !is_instinct(root, pci_folder(address)) || !is_for_this_host(root, pci_folder(address));
  });
  // An older KFD gives no PCI domain, so its GPUs may be these.
  if (lacking.size() <= unplaced) return;
  snapshot.complete = false;
  for (const std::string& address : lacking) {
    const Device device{.id = pci_id(host.name, address),
                        .kind = Kind::gpu,
                        .name = fmt::format("{} {}", host.name, address),
                        .host = host.name,
                        .model = pci_model(root, pci_folder(address))};
    snapshot.failures.push_back({"gpu_not_in_kfd",
                                 fmt::format("the GPU {} is on the bus, but {}: its xGMI links are unknown",
                                             device.name, has_kfd ? "not in KFD" : "there is no KFD"),
                                 device.id});
    snapshot.devices.push_back(device);
  }
}

void report_short_hives(const Host& host, const std::vector<KfdGpu>& gpus,
                        const std::vector<Metrics>& metrics, Snapshot& snapshot) {
  constexpr int kBoard = 8;                         // no hive is built with five, six or seven
  std::map<std::uint64_t, std::vector<int>> downs;  // of each GPU, by hive
  for (std::size_t i = 0; i < gpus.size(); ++i)
    downs[gpus[i].hive].push_back(metrics[i].count(PortState::down));
  for (const auto& [hive, each] : downs) {
    const int gone = kBoard - static_cast<int>(each.size());
    if (hive == 0 || gone <= 0 || gone >= kBoard / 2 || *std::ranges::min_element(each) < gone) continue;
    snapshot.complete = false;
    snapshot.failures.push_back(
        {"hive_short",
         fmt::format("{} has {} GPUs in a hive, each with xGMI slots down: its board of {} lacks {}",
                     host.name, each.size(), kBoard, gone)});
  }
}

}  // namespace fabscope::amdgpu
