#include "probes/nvml/probe.h"

#include <fmt/core.h>

#include <thread>

#include "base/text.h"
#include "probes/nvml/boards.h"
#include "probes/nvml/bus.h"
#include "probes/nvml/fabric.h"
#include "probes/nvml/links.h"

namespace fabscope::nvml {
namespace {

// Light work does not make a GPU raise its PCIe speed.
constexpr unsigned kBusyPercent = 25;
constexpr Duration kTimeToSpeedUp{50};

Rate pcie_rate(std::optional<unsigned> generation, std::optional<unsigned> width) {
  return {width > 0U && width <= 32U ? std::optional<int>(*width) : std::nullopt,
          pcie_lane_gbps(static_cast<int>(generation.value_or(0)))};
}

std::optional<bool> is_idle(Queries& ask) {
  Utilization load{};
  if (ask.call(kGetUtilization, &load) != kSuccess || load.gpu > 100) return std::nullopt;
  return load.gpu < kBusyPercent;
}

std::optional<Port> read_pcie(Queries& ask, const Board& board) {
  if (!board.has_pcie) return std::nullopt;
  const auto current = [&] { return pcie_rate(ask.number(kGetPcieGeneration), ask.number(kGetPcieWidth)); };
  Port port{.fabric = Fabric::pcie, .port = kPcieUplink, .state = PortState::up};
  port.enabled = pcie_rate(ask.number(kGetMaxPcieGeneration), ask.number(kGetMaxPcieWidth));
  port.idle = is_idle(ask);
  port.rate = current();
  // Work may have just started or ended. A low speed counts only if it lasts, with load before and after.
  if (port.idle == false && port.rate.lane_gbps && port.rate.lane_gbps < port.enabled.lane_gbps) {
    std::this_thread::sleep_for(kTimeToSpeedUp);
    port.rate = highest(port.rate, current());
    port.idle = is_idle(ask);
  }
  if (board.superchip && port.rate.width == 1) port.enabled.width.reset();
  if (port.rate.lane_gbps) port.speed = pcie_speed_name(*port.rate.lane_gbps);

  std::optional<std::uint64_t> replays = ask.number(kGetPcieReplays);
  if (!replays) replays = ask.fields(std::array{kPcieReplays})[kPcieReplays];
  if (replays && *replays != UINT32_MAX) port.counters.set(Counter::replays, {*replays});
  if (port.rate == Rate{} && port.counters.empty()) return std::nullopt;
  return port;
}

class Survey {
 public:
  Survey(Library& library, const Host& host) : library_(library), host_(host) {}

  Snapshot run() {
    Result result = library_.call(kInit);
    unsigned count = 0;
    if (result == kSuccess) {
      result = library_.call(kGetCount, &count);
      if (result == kSuccess) read_gpus(count);
      library_.call(kShutdown);
    }
    if (result != kSuccess || count == 0) explain_no_gpus(result == kSuccess ? kGpuNotFound : result);
    return std::move(snapshot_);
  }

 private:
  // One image often serves hosts with and without GPUs, so the library alone promises none.
  void explain_no_gpus(Result result) {
    if (result != kDriverNotLoaded && result != kLibraryNotFound && result != kGpuNotFound) {
      mark_incomplete(snapshot_, result == kDriverMismatch ? "driver_mismatch" : "nvml_failed",
                      fmt::format("NVML on {} does not start: {}", host_.name, describe(result)));
    } else if (const std::size_t count = gpus_on_the_bus(*host_.root).size()) {
      mark_incomplete(
          snapshot_, "no_driver",
          fmt::format("{} has {}, but {}", host_.name, counted(count, "NVIDIA GPU"), describe(result)));
    }
  }

  void read_gpus(unsigned count) {
    if (count > kMaxGpus)
      return mark_incomplete(snapshot_, "nvml_failed",
                             fmt::format("NVML counts {} GPUs; the limit is {}", count, kMaxGpus));
    std::array<char, kTextSize + 1> driver{};
    const bool has_version = library_.call(kGetDriverVersion, driver.data(), kTextSize) == kSuccess;
    for (unsigned index = 0; index < count; ++index) {
      Gpu gpu{.index = index};
      if (has_version) gpu.details.push_back({"driver", driver.data()});
      Handle handle = nullptr;
      const Result result = library_.call(kGetHandle, index, &handle);
      if (result == kSuccess) {
        read_gpu(Queries(library_, handle), gpu, count == 1);
      } else if (result == kNoPermission || result == kBlockedBySystem || result == kTimeout ||
                 is_unsupported(result)) {
        mark_incomplete(snapshot_, "gpu_unread",
                        fmt::format("{} cannot be opened: {}", gpu.name(host_.name), describe(result)));
        continue;
      } else {
        gpu.lost = describe(result);
      }
      gpus_.push_back(std::move(gpu));
    }
    if (count > 0) compare_with_bus(gpus_, count, host_, snapshot_);
    add_gpus(std::move(gpus_), host_.name, snapshot_);
  }

  void read_gpu(Queries ask, Gpu& gpu, bool alone) {
    gpu.uuid = ask.text(kGetUuid);
    gpu.model = ask.text(kGetName);
    if (PciInfo pci{}; ask.call(kGetPci, &pci) == kSuccess) gpu.address = address_in(pci);
    if (const auto module = ask.number(kGetModuleId); module > 0U)
      gpu.details.push_back({"module", std::to_string(*module)});
    const std::optional<Result> error = read_links(ask, gpu);

    unsigned mig = 0;
    unsigned pending = 0;
    const auto virtualization = ask.number(kGetVirtualization);
    // A virtual machine with one GPU of a board is cut off from the others.
    const bool cut_off = virtualization == kVirtualGpu || board_of(gpu.model).vgpu ||
                         (virtualization == kPassthrough && alone && gpu.links_up() == 0);
    const bool partitioned = ask.call(kGetMigMode, &mig, &pending) == kSuccess && mig == kMigEnabled;
    gpu.links_off = partitioned || cut_off;
    if (gpu.links_off) gpu.details.push_back({"mode", partitioned ? "MIG" : "virtual machine"});

    read_fabric(ask, gpu);
    read_c2c(ask, gpu);
    gpu.pcie = read_pcie(ask, board_of(gpu.model));
    if (ask.loss()) {
      gpu.lost = describe(*ask.loss());
    } else if (error) {
      mark_incomplete(snapshot_, "links_unread",
                      fmt::format("{}: the state of an NVLink cannot be read: {}", gpu.name(host_.name),
                                  describe(*error)),
                      gpu.id(host_.name));
    }
  }

  Library& library_;
  const Host& host_;
  std::vector<Gpu> gpus_;
  Snapshot snapshot_;
};

}  // namespace

Snapshot read(const Host& host) {
  Library library;
  return library.found() ? Survey(library, host).run() : without_library(host);
}

}  // namespace fabscope::nvml
