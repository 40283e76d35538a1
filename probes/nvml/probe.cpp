#include "probes/nvml/probe.h"

#include <fmt/core.h>

#include <thread>

#include "base/text.h"
#include "probes/facts.h"
#include "probes/nvml/boards.h"
#include "probes/nvml/bus.h"
#include "probes/nvml/fabric.h"
#include "probes/nvml/links.h"
#include "probes/nvml/pcie.h"

namespace fabscope::nvml {
namespace {

constexpr Duration kTimeToSpeedUp{50};

std::optional<bool> is_idle(Queries& ask) {
  Utilization load{};
  return ask.call(kGetUtilization, &load) == kSuccess ? is_idle_at(load.gpu) : std::nullopt;
}

std::optional<Port> read_pcie(Queries& ask, const Board& board) {
  if (!board.has_pcie) return std::nullopt;
  const auto current = [&] { return pcie_rate(ask.number(kGetPcieGeneration), ask.number(kGetPcieWidth)); };
  PcieReading link{.most = pcie_rate(ask.number(kGetMaxPcieGeneration), ask.number(kGetMaxPcieWidth))};
  link.idle = is_idle(ask);
  link.rate = current();
  // Work may have just started or ended. A low speed counts only if it lasts, with load before and after.
  if (link.idle == false && link.rate.lane_gbps && link.rate.lane_gbps < link.most.lane_gbps) {
    std::this_thread::sleep_for(kTimeToSpeedUp);
    link.rate = highest(link.rate, current());
    link.idle = is_idle(ask);
  }
  link.replays = ask.number(kGetPcieReplays);
  if (!link.replays) link.replays = ask.fields(std::array{kPcieReplays})[kPcieReplays];
  return pcie_port(link, board);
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
    facts::add(gpu.details, facts::kSerial, ask.text(kGetSerial));
    facts::add(gpu.details, facts::kFirmware, ask.text(kGetVbios));
    facts::add(gpu.details, facts::kBoard, ask.text(kGetBoardPart));
    gpu.celsius = ask.number(kGetTemperature, kDieSensor);
    if (PciInfo pci{}; ask.call(kGetPci, &pci) == kSuccess) gpu.address = address_in(pci);
    if (const auto module = ask.number(kGetModuleId); module > 0U)
      gpu.details.push_back({"module", std::to_string(*module)});
    const std::optional<Result> error = read_links(ask, gpu);

    unsigned mig = 0;
    unsigned pending = 0;
    const auto virtualization = ask.number(kGetVirtualization);
    gpu.is_in_a_guest = virtualization > kBareMetal && virtualization <= kVirtualGpu;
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
