#include "probes/amdgpu/probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/amdgpu/kfd.h"
#include "probes/amdgpu/metrics.h"
#include "probes/amdgpu/states.h"
#include "probes/amdgpu/wiring.h"
#include "probes/facts.h"
#include "probes/host/attributes.h"
#include "probes/host/pci.h"
#include "probes/host/thermometer.h"

// `xgmi_error` is never opened: reading it clears it, and so takes the count from every other monitor.

namespace fabscope::amdgpu {
namespace {

// PCI device ids, of the MI300 and MI350 series. A guest has no other sign of one.
constexpr std::uint64_t kVirtualFunctions[] = {0x74b4, 0x74b5, 0x74b6, 0x74b9, 0x74bd, 0x75b0, 0x75b3};

Device describe(const Host& host, const std::vector<KfdGpu>& gpus, std::size_t index) {
  const KfdGpu& gpu = gpus[index];
  const auto is_unique = [&](auto field) {
    return gpu.*field != KfdGpu{}.*field && std::ranges::count(gpus, gpu.*field, field) == 1;
  };
  Device device = host_device(host.name, Kind::gpu, fmt::format("gpu{}", index));
  if (is_unique(&KfdGpu::address)) device.aliases = {device.id = pci_id(host.name, gpu.address)};
  if (is_unique(&KfdGpu::unique_id))
    device.id = fmt::format("gpu:GPU-{:016x}", gpu.unique_id);  // as rocminfo
  if (gpu.product != 0) device.model = fmt::format("0x1002:{:#x}", gpu.product);
  if (gpu.hive != 0) device.details.push_back({"hive", fmt::format("{:#018x}", gpu.hive)});
  if (gpu.partitions > 1) device.details.push_back({"partitions", std::to_string(gpu.partitions)});
  for (const char* name : {"product_name", "current_compute_partition", "current_memory_partition"})
    add_detail(device, name, read_line(*host.root, pci_folder(gpu.address) + "/" + name));
  for (const auto& [fact, file] : {std::pair(facts::kFirmware, "/vbios_version"),
                                   {facts::kSerial, "/serial_number"},
                                   {facts::kBoard, "/product_number"}})
    facts::add(device.details, fact, read_line(*host.root, pci_folder(gpu.address) + file));
  return device;
}

Metrics read_metrics(const Sysroot& root, const KfdGpu& gpu) {
  const std::string folder = pci_folder(gpu.address);
  if (is_suspended(root, folder)) return {};
  const auto bytes = root.read(folder + "/gpu_metrics");
  return bytes ? decode_metrics(*bytes) : Metrics{};
}

bool is_virtual(const Sysroot& root, const KfdGpu& gpu) {
  return contains(kVirtualFunctions, gpu.product) || is_virtual_function(root, pci_folder(gpu.address));
}

// A virtual function reads every link as down. So does one that we do not know for one, on every GPU alike;
// and it is given away by having no rate, or by the same word in all eight slots, spare ones included.
void drop_false_downs(const Sysroot& root, const std::vector<KfdGpu>& gpus, std::vector<Metrics>& all) {
  const bool none_up =
      std::ranges::all_of(all, [](const Metrics& one) { return one.count(PortState::up) == 0; });
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    Metrics& metrics = all[i];
    const int down = metrics.count(PortState::down);
    if (down == 0 || metrics.count(PortState::up) > 0) continue;
    const bool unfilled = !metrics.rate.gbps() || down == std::ssize(metrics.slots);
    if (!(none_up && unfilled) && !is_virtual(root, gpus[i])) continue;
    for (Slot& slot : metrics.slots) slot.state = PortState::unknown;
    metrics.has_status = false;
    metrics.problem = "reads every link as down, as on a virtual function, where link state is not supported";
  }
}

bool is_link(const Port& port) { return port.remote || port.expected || port.state == PortState::up; }

// False if the GPU has no such counts.
bool add_errors(const Sysroot& root, const KfdGpu& gpu, Device& device) {
  for (const char* file : {"/ras/xgmi_wafl_err_count", "/ras/aca_xgmi_wafl"}) {
    const Properties counts(root, pci_folder(gpu.address) + file);
    Counters found;
    for (const auto& [name, counter] :
         {std::pair("ue:", Counter::uncorrected_errors), std::pair("ce:", Counter::corrected_errors)}) {
      if (const auto count = counts.get(name); count && *count != UINT64_MAX) found.set(counter, {*count});
    }
    if (found.empty()) continue;
    for (Port& port : device.ports) {
      if (!is_link(port)) continue;
      found.for_each([&](Counter counter, Count count) { port.counters.set(counter, count); });
      port.details.push_back(kSharedCounters);
    }
    return true;
  }
  return false;
}

// A failure for each hive that is a board of eight with some gone, from the bus too.
void report_short_hives(const Host& host, const std::vector<KfdGpu>& gpus,
                        const std::vector<Metrics>& metrics, Snapshot& snapshot) {
  constexpr int kBoard = 8;                         // no hive is built with five, six or seven
  std::map<std::uint64_t, std::vector<int>> downs;  // of each GPU, by hive
  for (std::size_t i = 0; i < gpus.size(); ++i)
    downs[gpus[i].hive].push_back(metrics[i].count(PortState::down));
  for (const auto& [hive, each] : downs) {
    const int gone = kBoard - static_cast<int>(each.size());
    if (hive == 0 || gone <= 0 || gone >= kBoard / 2 || *std::ranges::min_element(each) < gone) continue;
    mark_incomplete(
        snapshot, "hive_short",
        fmt::format("{} has {} GPUs in a hive, each with xGMI slots down: its board of {} lacks {}",
                    host.name, each.size(), kBoard, gone));
  }
}

}  // namespace

Snapshot read(const Host& host) {
  const Sysroot& root = *host.root;
  Snapshot snapshot;
  const std::vector<KfdGpu> gpus = read_kfd(host, snapshot);
  const std::vector<Device> outside_kfd = std::exchange(snapshot.devices, {});
  std::vector<Metrics> metrics;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    snapshot.devices.push_back(describe(host, gpus, i));
    metrics.push_back(read_metrics(root, gpus[i]));
  }
  add_wiring(root, gpus, snapshot.devices);
  drop_false_downs(root, gpus, metrics);
  apply_metrics(snapshot.devices, metrics);
  append(snapshot.devices, outside_kfd);
  if (snapshot.complete) report_short_hives(host, gpus, metrics, snapshot);

  std::size_t without_counts = 0;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    Device& device = snapshot.devices[i];
    if (const std::string folder = pci_folder(gpus[i].address); !is_suspended(root, folder))
      facts::add_temperature(device, read_hwmon_celsius(root, folder));
    const bool has_links = std::ranges::any_of(device.ports, is_link);
    if (has_links && !add_errors(root, gpus[i], device)) ++without_counts;
    const auto is_unread = [](const Port& port) { return port.remote && port.state == PortState::unknown; };
    if (metrics[i].strange > 0 && std::ranges::any_of(device.ports, is_unread))
      metrics[i] = {.is_undecoded = true, .problem = "gives a link status that is not known"};
    if (metrics[i].problem.empty() || (!has_links && gpus[i].hive == 0)) continue;
    snapshot.failures.push_back({metrics[i].is_undecoded ? kUnknownFormat : "metrics_unread",
                                 fmt::format("gpu_metrics of {} {}", device.name, metrics[i].problem),
                                 device.id});
  }
  if (without_counts > 0) {
    snapshot.failures.push_back(
        {"errors_not_monitored", fmt::format("xGMI errors are not monitored on {} of {}: no RAS counts",
                                             counted(without_counts, "GPU"), host.name)});
  }
  return snapshot;
}

}  // namespace fabscope::amdgpu
