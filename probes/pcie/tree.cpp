#include "probes/pcie/tree.h"

#include <algorithm>
#include <set>

#include "probes/host/attributes.h"
#include "probes/host/host.h"
#include "probes/host/pci.h"

namespace fabscope::pcie {
namespace {

constexpr std::uint64_t kAmd = 0x1022;
constexpr std::uint64_t kAti = 0x1002;
constexpr std::uint64_t kIntel = 0x8086;
constexpr std::uint64_t kMellanox = 0x15b3;
constexpr std::uint64_t kNvidia = 0x10de;

std::uint64_t maker_of(const Sysroot& root, const std::string& folder) {
  const std::uint64_t vendor = read_number(root, folder + "/vendor").value_or(0);
  return vendor == kAti ? kAmd : vendor;
}

Kind kind_of(const Sysroot& root, const std::string& folder) {
  const auto made_by = [&](const std::set<std::uint64_t>& makers, Kind kind) {
    return makers.contains(maker_of(root, folder)) ? kind : Kind::unknown;
  };
  switch (pci_class(root, folder)) {
    case 0x0200:  // Ethernet, InfiniBand twice, and Omni-Path
    case 0x0207:
    case 0x0c06:
    case 0x0208: return Kind::adapter;
    case 0x0280: return made_by({kMellanox}, Kind::adapter);  // "other": ConnectX-3, but mostly Wi-Fi
    case 0x0300:                                              // VGA and "other display", which BMCs are too
    case 0x0380: return made_by({kAmd, kIntel, kNvidia}, Kind::gpu);
    case 0x0302:  // 3D controllers and accelerators
    case 0x1200: return Kind::gpu;
    case 0x0604: return Kind::bridge;
    default: return Kind::unknown;
  }
}

// From the root port down to the function itself.
std::vector<Function> lineage(std::string folder) {
  std::vector<Function> functions;
  for (std::string name = base_name(folder); pci_address(name) == name; name = base_name(folder)) {
    functions.insert(functions.begin(), {name, folder});
    folder.resize(folder.size() - name.size() - 1);
  }
  return functions;
}

// Ports that face down and ports that face up take turns. The bus inside a switch is no link.
std::vector<Hop> hops_along(const std::vector<Function>& functions) {
  std::vector<Hop> hops;
  for (std::size_t i = 0; i + 1 < functions.size(); i += 2) hops.push_back({functions[i + 1], functions[i]});
  if (functions.size() % 2 != 0) hops.push_back({functions.back(), std::nullopt});
  return hops;
}

// Conventional PCI has no such file, and a part of the processor has it without a link.
bool has_link(const Sysroot& root, const Branch& branch) {
  const Hop& own = branch.hops.back();
  const std::string file = "/current_link_width";
  if (own.upper) return root.resolve(own.lower.folder + file) || root.resolve(own.upper->folder + file);
  return read_number(root, own.lower.folder + file).value_or(0) != 0;
}

bool is_empty(const Sysroot& root, const std::string& folder) {
  if (!is_suspended(root, folder)) return read_number(root, folder + "/current_link_width") == 0U;
  const std::vector<std::string> names = root.list(folder);
  return std::ranges::none_of(names, [](const std::string& name) { return pci_address(name) == name; });
}

std::vector<EmptyPort> find_empty_ports(const Sysroot& root, std::set<std::string> bridges,
                                        const std::vector<Branch>& branches) {
  for (const Branch& branch : branches) {
    for (const Hop& hop : branch.hops) {
      bridges.erase(hop.lower.address);
      if (hop.upper) bridges.erase(hop.upper->address);
    }
  }
  std::vector<EmptyPort> ports;
  for (const std::string& address : bridges) {
    const std::string folder = pci_folder(address);
    if (!is_empty(root, folder)) continue;
    const std::vector<Function> line = lineage(root.resolve(folder).value_or(""));
    if (line.size() % 2 == 0) continue;  // it faces up
    ports.push_back({line.back(), line.size() > 1 ? std::optional(line[line.size() - 2]) : std::nullopt});
  }
  return ports;
}

}  // namespace

Tree find_tree(const Sysroot& root) {
  std::vector<Branch> branches;
  std::set<std::string> bridges;
  std::set<std::string> slots;
  for (const std::string& address : root.list(kPciDevices)) {
    const std::string folder = pci_folder(address);
    const Kind kind = kind_of(root, folder);
    if (kind == Kind::bridge) bridges.insert(address);
    if (kind == Kind::unknown || kind == Kind::bridge || is_virtual_function(root, folder) ||
        is_emulated(root, folder))
      continue;
    Branch branch{kind, hops_along(lineage(root.resolve(folder).value_or("")))};
    if (branch.hops.empty() || !has_link(root, branch)) continue;
    const auto& port = branch.hops.back().upper;
    if (slots.insert(port ? port->address : pci_slot(address)).second) branches.push_back(std::move(branch));
  }
  if (branches.empty()) return {};
  std::vector<EmptyPort> empty_ports = find_empty_ports(root, std::move(bridges), branches);
  return {std::move(branches), std::move(empty_ports)};
}

bool have_one_maker(const Sysroot& root, const Function& bridge, const Function& gpu) {
  return maker_of(root, bridge.folder) == maker_of(root, gpu.folder);
}

}  // namespace fabscope::pcie
