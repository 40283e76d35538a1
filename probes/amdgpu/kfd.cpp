#include "probes/amdgpu/kfd.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/dumps/lines.h"
#include "probes/host/attributes.h"
#include "probes/host/pci.h"

namespace fabscope::amdgpu {
namespace {

constexpr std::size_t kMaxNodes = 1024;
constexpr std::uint64_t kXgmi = 11;
constexpr std::uint64_t kOneHop = 15;
// From a partition to another package. The driver then assumes one hop, and gives no bandwidth.
constexpr std::uint64_t kBetweenPackages = 41;
// What the driver counts for one link, in MB/s: 16 lanes of 25, 32 or 38 Gb/s.
constexpr std::uint64_t kLinkBandwidths[] = {50'000, 64'000, 76'000};
constexpr std::uint64_t kMaxParallelLinks = 8;

std::string address_of(std::uint64_t domain, std::uint64_t location) {
  return pci_address(
             fmt::format("{:x}:{:x}:{:x}.{:x}", domain, location >> 8, location >> 3 & 0x1f, location & 7))
      .value_or("");
}

class Topology {
 public:
  explicit Topology(const Sysroot& root) : root_(root) {}

  std::set<std::uint64_t> find_nodes() {
    std::set<std::uint64_t> nodes;
    for (const char* folder :
         {"/sys/class/kfd/kfd/topology/nodes", "/sys/devices/virtual/kfd/kfd/topology/nodes"}) {
      folder_ = folder;
      for (const std::string& name : root_.list(folder)) {
        if (const auto number = parse_number(name)) nodes.insert(*number);
      }
      if (!nodes.empty()) break;
    }
    return nodes;
  }

  // False if it cannot be read.
  bool add_node(std::uint64_t node) {
    const Properties properties(root_, fmt::format("{}/{}/properties", folder_, node));
    const auto simds = properties.get("simd_count");
    if (simds.value_or(0) == 0) return simds.has_value();

    KfdGpu gpu{.unique_id = properties.get("unique_id").value_or(0),
               .hive = properties.get("hive_id").value_or(0),
               .product = properties.get("device_id").value_or(0),
               .first_node = node};
    // A partition's number stands where the function's would, and no PCI device is there.
    bool later_partition = false;
    if (const std::uint64_t location = properties.get("location_id").value_or(0)) {
      const std::uint64_t domain = properties.get("domain").value_or(0);
      later_partition = (location & 7) != 0 && !root_.resolve(pci_folder(address_of(domain, location)));
      gpu.address = address_of(domain, later_partition ? location & ~std::uint64_t{7} : location);
    }
    const auto whole = std::ranges::find_if(gpus_, [&](const KfdGpu& other) {
      const bool same_id = gpu.unique_id != 0 && other.unique_id == gpu.unique_id;
      if (other.address == gpu.address) return same_id || later_partition;
      const std::size_t slot = gpu.address.rfind('.');
      return same_id && other.address.substr(0, slot) == gpu.address.substr(0, slot);
    });
    owners_[node] = whole - gpus_.begin();
    if (whole == gpus_.end()) {
      gpus_.push_back(std::move(gpu));
    } else {
      ++whole->partitions;
    }
    return true;
  }

  std::vector<KfdGpu> join() {
    for (std::size_t index = 0; index < gpus_.size(); ++index) add_links(index);
    return std::move(gpus_);
  }

 private:
  struct Route {
    std::size_t peer;
    std::uint64_t weight;
    std::uint64_t bandwidth;
  };

  // Every partition repeats its GPU's routes, in thousands of files, so only the first is read.
  std::vector<Route> read_routes(std::size_t index) const {
    const std::string folder = fmt::format("{}/{}/io_links", folder_, gpus_[index].first_node);
    std::vector<Route> routes;
    for (const std::string& name : root_.list(folder)) {
      const Properties link(root_, fmt::format("{}/{}/properties", folder, name));
      const std::size_t* peer = value_at(owners_, link.get("node_to").value_or(UINT64_MAX));
      const bool enabled = (link.get("flags").value_or(1) & 1) != 0;
      if (link.get("type") != kXgmi || !enabled || !peer || *peer == index) continue;
      routes.push_back({*peer, link.get("weight").value_or(kOneHop), link.get("max_bandwidth").value_or(0)});
    }
    return routes;
  }

  void add_links(std::size_t index) {
    const std::vector<Route> routes = read_routes(index);
    // Some drivers give every peer one hop. Then those that are reached through another have no bandwidth.
    const bool gives_bandwidth =
        std::ranges::any_of(routes, [](const Route& route) { return route.bandwidth > 0; });
    for (const Route& route : routes) {
      const bool one_hop = route.weight <= kOneHop && (route.bandwidth > 0 || !gives_bandwidth);
      if (!one_hop && route.weight != kBetweenPackages) continue;
      int& count = gpus_[index].links[route.peer];
      count = std::max(count, count_links(route.bandwidth));
      gpus_[route.peer].links[index] = count;
    }
  }

  static int count_links(std::uint64_t bandwidth) {
    for (const std::uint64_t one : kLinkBandwidths) {
      if (bandwidth > 0 && bandwidth % one == 0 && bandwidth / one <= kMaxParallelLinks)
        return static_cast<int>(bandwidth / one);
    }
    return 1;
  }

  const Sysroot& root_;
  std::string folder_;
  std::vector<KfdGpu> gpus_;
  std::map<std::uint64_t, std::size_t> owners_;  // of each node
};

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

// Each Instinct GPU on the bus that KFD lacks, as a device without ports and a failure. The others' wiring
// leaves it out, and so looks whole.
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
    Device device = host_device(host.name, Kind::gpu, address, address);
    device.model = pci_model(root, pci_folder(address));
    snapshot.failures.push_back({"gpu_not_in_kfd",
                                 fmt::format("the GPU {} is on the bus, but {}: its xGMI links are unknown",
                                             device.name, has_kfd ? "not in KFD" : "there is no KFD"),
                                 device.id});
    snapshot.devices.push_back(device);
  }
}

}  // namespace

Properties::Properties(const Sysroot& root, const std::string& path) {
  const std::string text = read_text(root, path).value_or("");
  for (dumps::Lines lines(text); lines.next();) {
    dumps::Fields fields(lines.text());
    const std::string_view name = fields.word();
    if (const auto value = parse_number(fields.rest())) values_.emplace(name, *value);
  }
}

std::optional<std::uint64_t> Properties::get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<KfdGpu> read_kfd(const Host& host, Snapshot& snapshot) {
  Topology topology(*host.root);
  const std::set<std::uint64_t> nodes = topology.find_nodes();
  if (nodes.size() > kMaxNodes)
    throw Error(fmt::format("found {} KFD nodes, over the limit of {}", nodes.size(), kMaxNodes));
  std::vector<std::uint64_t> unread;
  for (const std::uint64_t node : nodes) {
    if (!topology.add_node(node)) unread.push_back(node);
  }
  if (!unread.empty()) {
    mark_incomplete(snapshot, "gpus_unread",
                    fmt::format("cannot read {} of {} ({}): a container sees only its own GPUs",
                                counted(unread.size(), "KFD node"), host.name, fmt::join(unread, ", ")));
  }
  std::vector<KfdGpu> gpus = topology.join();
  // A capture may simply have left KFD out.
  if (nodes.empty() ? host.live : unread.empty()) add_gpus_outside_kfd(host, gpus, !nodes.empty(), snapshot);
  return gpus;
}

}  // namespace fabscope::amdgpu
