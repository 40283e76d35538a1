#include "probes/pcie/probe.h"

#include <fmt/core.h>

#include <map>

#include "base/ranges.h"
#include "probes/host/adapters.h"
#include "probes/host/attributes.h"
#include "probes/host/pci.h"
#include "probes/pcie/link.h"
#include "probes/pcie/tree.h"

namespace fabscope::pcie {
namespace {

class Mapper {
 public:
  Mapper(const Host& host, const Tree& tree)
      : host_(host), root_(*host.root), adapters_(host), shows_drivers_(host.live) {
    for (const Branch& branch : tree.branches) {
      for (const Hop& hop : branch.hops) {
        ++branches_through_[hop.lower.address];
        shows_drivers_ = shows_drivers_ || !bound_driver(root_, hop.lower.folder).empty() ||
                         (hop.upper && !bound_driver(root_, hop.upper->folder).empty());
      }
    }
    for (const Branch& branch : tree.branches) add(branch);
    for (const EmptyPort& empty : tree.empty_ports) add(empty);
  }

  Snapshot take() {
    for (auto& entry : devices_) snapshot_.devices.push_back(std::move(entry.second));
    return std::move(snapshot_);
  }

 private:
  void add(const Branch& branch) {
    const Function& end = branch.hops.back().lower;
    const bool was_idle = branch.kind == Kind::gpu && is_idle(end).value_or(false);
    const Hop& top = branch.hops.front();
    const auto node = numa_node(top.upper.value_or(top.lower));
    Device* above = &processor(node ? node : numa_node(end));
    std::vector<std::pair<const Hop*, Device*>> own;  // the hops that lead nowhere else
    for (const Hop& hop : branch.hops) {
      Device* known = find(hop.lower);
      Device& device = known ? *known : describe(hop.lower, &hop.lower == &end ? branch.kind : Kind::bridge);
      if (!known) connect(*above, device, hop);
      if (branches_through_.at(hop.lower.address) == 1) own.emplace_back(&hop, &device);
      above = &device;
    }
    check_driver(end, *above);
    if (branch.kind != Kind::gpu) return;
    // A GB10 is one chip with its processor, and what it says of a PCIe link is a placeholder.
    if (above->model == "0x10de:0x2e12") above->ports.front().enabled = {};

    // Busy before and after, or the speed may have been read in a pause.
    const std::optional<bool> idle = was_idle ? true : is_idle(end);
    const Port& gpu = above->ports.front();
    const bool may_have_slowed = !gpu.enabled.lane_gbps || gpu.rate.lane_gbps < gpu.enabled.lane_gbps;
    for (const auto& [hop, device] : own) {
      Port& uplink = device->ports.front();
      if (uplink.idle) continue;
      uplink.idle = idle;
      // The engine spares a GPU's own link where load is unknown, and knows of no others that slow with it.
      if (!idle && device != above &&
          (have_one_maker(root_, hop->lower, end) ||
           (may_have_slowed && uplink.rate.lane_gbps == gpu.rate.lane_gbps)))
        uplink.idle = true;
    }
  }

  // Its PCIe link is well however dead the card's firmware is.
  void check_driver(const Function& card, const Device& device) {
    if (device.ports.front().state == PortState::down) return;
    const std::string driver = bound_driver(root_, card.folder);
    const auto report = [&](const char* code, const std::string& what) {
      const std::string address = device.name.ends_with(card.address) ? "" : " at " + card.address;
      snapshot_.failures.push_back({code,
                                    fmt::format("{} {}{} {}", device.kind == Kind::gpu ? "GPU" : "adapter",
                                                device.name, address, what),
                                    device.id});
    };
    constexpr std::uint64_t kInfiniband = 0x0207;
    constexpr std::uint64_t kComputeGpu = 0x0302;
    const bool has_rdma = adapters_.has_rdma(card.address);
    const bool lacks_rdma = pci_class(root_, card.folder) == kInfiniband && !has_rdma;
    const auto has_interface = [&] { return has_rdma || !root_.list(card.folder + "/net").empty(); };
    if (driver.starts_with("vfio") || driver.ends_with("vfio_pci") || driver == "pci-stub" ||
        driver == "pciback" || driver == "igb_uio" || driver == "uio_pci_generic") {
      report("unused", fmt::format("is given to a guest or a program, by {}", driver));
    } else if (driver.empty() && shows_drivers_ && !has_interface()) {
      report(kNoDriver, "is on the bus with no driver");
    } else if (driver == "nouveau" && pci_class(root_, card.folder) == kComputeGpu) {
      report(kNoDriver, fmt::format("is bound to {}, through which its links cannot be read", driver));
    } else if (device.kind == Kind::adapter && !lacks_rdma && !has_interface() &&
               adapters_.like_has_rdma(card.address)) {
      report(kNoDriver, "is on the bus, and no driver has made an interface of it");
    } else if (lacks_rdma && (host_.live || adapters_.any_has_rdma())) {
      report(kNoDriver, "is on the bus, and no driver has made an InfiniBand device of it");
    }
  }

  // Not expected: the engine fails a link that it knew there, and takes any other such port for unused.
  void add(const EmptyPort& empty) {
    Device* owner = empty.upstream ? find(*empty.upstream) : &processor(numa_node(empty.port));
    if (!owner) owner = &describe(*empty.upstream, Kind::bridge);
    owner->ports.push_back({.fabric = Fabric::pcie, .port = empty.port.address, .state = PortState::down});
  }

  Device* find(const Function& function) { return value_at(devices_, pci_id(host_.name, function.address)); }

  std::optional<bool> is_idle(const Function& gpu) const {
    constexpr std::uint64_t kBusyPercent = 50;  // under a light load the driver keeps the link slow
    if (is_suspended(root_, gpu.folder)) return true;
    const auto percent = read_number(root_, gpu.folder + "/gpu_busy_percent");
    return percent && *percent <= 100 ? std::optional(*percent < kBusyPercent) : std::nullopt;
  }

  std::optional<std::uint64_t> numa_node(const Function& function) const {
    return read_number(root_, function.folder + "/numa_node");
  }

  // A host of one node gives -1.
  Device& processor(std::optional<std::uint64_t> node) {
    return keep(host_device(host_.name, Kind::cpu, fmt::format("cpu{}", node.value_or(0))), node);
  }

  Device& keep(Device device, std::optional<std::uint64_t> node) {
    if (node) device.details.push_back({"numa_node", std::to_string(*node)});
    return devices_.try_emplace(device.id, device).first->second;
  }

  Device& describe(const Function& function, Kind kind) {
    Device device;
    if (kind == Kind::adapter) {
      const std::vector<std::string> interfaces = root_.list(function.folder + "/net");
      device = adapters_.describe(function.address, interfaces.empty() ? function.address : interfaces[0]);
    } else {
      const std::string name = kind == Kind::gpu ? fmt::format("gpu{}", gpus_++) : function.address;
      device = host_device(host_.name, kind, name, function.address);
      device.model = pci_model(root_, function.folder);
    }
    return keep(std::move(device), numa_node(function));
  }

  // The uplink is a device's first port.
  void connect(Device& above, Device& device, const Hop& hop) {
    Link link = read_link(root_, hop);
    link.lower.port = kPcieUplink;
    link.upper.port = hop.upper.value_or(hop.lower).address;
    link.lower.remote = {above.id, link.upper.port};
    link.upper.remote = {device.id, kPcieUplink};
    const auto report = [&](const char* code, const std::string& text) {
      snapshot_.failures.push_back({code, text, device.id, kPcieUplink});
    };
    if (link.all_ones) {
      snapshot_.complete &= link.lower.state != PortState::unknown;
      report("device_lost", device.name + " reads as all ones, as a device does that has fallen off the bus");
    } else if (link.lower.state == PortState::unknown) {
      report("link_unread", "neither end gives the rate of the PCIe link of " + device.name);
    } else if (const auto width = link.lower.rate.width;
               width && width < link.lower.enabled.width && !link.upper.enabled.width) {
      report("width_unjudged", fmt::format("the PCIe link of {} runs x{} of the device's x{}, and "
                                           "cannot be judged: the slot's width is unknown",
                                           device.name, *width, *link.lower.enabled.width));
    }
    device.ports.push_back(std::move(link.lower));
    above.ports.push_back(std::move(link.upper));
  }

  const Host& host_;
  const Sysroot& root_;
  Adapters adapters_;
  bool shows_drivers_;                           // a capture may have dropped them all
  std::map<std::string, int> branches_through_;  // by address
  std::map<std::string, Device> devices_;        // by id
  int gpus_ = 0;
  Snapshot snapshot_;
};

}  // namespace

Snapshot read(const Host& host) { return Mapper(host, find_tree(*host.root)).take(); }

}  // namespace fabscope::pcie
