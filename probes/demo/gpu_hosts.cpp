#include "probes/demo/gpu_hosts.h"

#include <fmt/core.h>

#include <deque>

#include "base/hash.h"
#include "probes/host/host.h"

namespace fabscope {
namespace {

constexpr int kGpus = 8;
constexpr int kSockets = 2;
constexpr int kNvSwitches = 4;
constexpr int kNvLinks = 18;

struct Board {
  const char* model;
  Rate rate;
  const char* speed;
};

Board board_of(Fabric fabric) {
  if (fabric == Fabric::nvlink) return {"NVIDIA H100 80GB HBM3", {1, 212.496}, "26.562 GB/s"};
  if (fabric == Fabric::xgmi) return {"AMD Instinct MI300X", {16, 32}, ""};
  return {"Intel Data Center GPU Max 1550", {4, 53.125}, ""};
}

// `port` is what both ends have in common.
void join(Device& a, const std::string& a_port, Device& b, const std::string& b_port, Port port) {
  port.state = PortState::up;
  port.enabled = port.rate;
  port.port = a_port;
  port.remote = {b.id, b_port};
  a.ports.push_back(port);
  port.port = b_port;
  port.remote = {a.id, a_port};
  b.ports.push_back(std::move(port));
}

std::string next_port(const Device& device) { return std::to_string(device.ports.size()); }

}  // namespace

std::vector<Device> make_gpu_host(const std::string& host, Fabric fabric,
                                  const std::vector<Device*>& adapters) {
  const Board board = board_of(fabric);
  std::deque<Device> devices;
  const auto add = [&](Kind kind, const char* role, int count) {
    std::vector<Device*> added;
    for (int i = 0; i < count; ++i) {
      const std::string name = fmt::format("{}{}", role, i);
      const std::string id = kind == Kind::gpu
                                 ? fmt::format("gpu:{:016x}", Hash().add(host).add(name).value())
                                 : host + "/" + name;
      added.push_back(&devices.emplace_back(
          Device{id, kind, host + " " + name, host, kind == Kind::gpu ? board.model : ""}));
    }
    return added;
  };

  const std::vector<Device*> gpus = add(Kind::gpu, "gpu", kGpus);
  const std::vector<Device*> nvswitches =
      add(Kind::gpu_switch, "nvswitch", fabric == Fabric::nvlink ? kNvSwitches : 0);
  const Port link{.fabric = fabric, .rate = board.rate, .speed = board.speed};
  for (int i = 0; i < kGpus; ++i) {
    for (int n = 0; n < (nvswitches.empty() ? kGpus - 1 - i : kNvLinks); ++n) {
      Device& far = nvswitches.empty() ? *gpus[i + 1 + n] : *nvswitches[n % kNvSwitches];
      join(*gpus[i], next_port(*gpus[i]), far, next_port(far), link);
    }
  }

  const std::vector<Device*> cpus = add(Kind::cpu, "cpu", kSockets);
  const std::vector<Device*> bridges = add(Kind::bridge, "pcie", kGpus);
  const Port hop{.fabric = Fabric::pcie, .rate = {16, pcie_lane_gbps(5)}, .speed = "Gen5"};
  for (int i = 0; i < kGpus; ++i) {
    const auto address = [&](int bus, int slot) {
      return fmt::format("0000:{:02x}:{:02x}.0", 0x10 + 0x18 * i + bus, slot);
    };
    join(*bridges[i], kPcieUplink, *cpus[i * kSockets / kGpus], address(0, 1), hop);
    join(*gpus[i], kPcieUplink, *bridges[i], address(2, 0), hop);
    if (i < std::ssize(adapters)) join(*adapters[i], kPcieUplink, *bridges[i], address(2, 1), hop);
  }
  return {std::make_move_iterator(devices.begin()), std::make_move_iterator(devices.end())};
}

}  // namespace fabscope
