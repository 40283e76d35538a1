#include "probes/amdgpu/wiring.h"

#include <fmt/core.h>

#include <cstdio>
#include <set>

#include "base/ranges.h"
#include "probes/formats/dumps/lines.h"
#include "probes/host/attributes.h"
#include "probes/host/host.h"
#include "probes/host/pci.h"

namespace fabscope::amdgpu {
namespace {

// A line of `xgmi_port_num`. Nodes are numbered within the hive, in an order of its own.
struct Cable {
  unsigned node;
  unsigned port;
  unsigned far_node;
  unsigned far_port;
};

// None unless the whole file makes sense: firmware that knows no port numbers gives each as 0.
std::vector<Cable> read_cables(const Sysroot& root, const KfdGpu& gpu) {
  if (gpu.address.empty()) return {};
  const std::string text = read_text(root, pci_folder(gpu.address) + "/xgmi_port_num").value_or("");
  std::vector<Cable> cables;
  std::set<unsigned> ports;
  for (dumps::Lines lines(text); lines.next();) {
    if (lines.text().empty()) continue;
    Cable cable{};
    if (std::sscanf(std::string(lines.text()).c_str(), "%2x:%2x -> %2x:%2x", &cable.node, &cable.port,
                    &cable.far_node, &cable.far_port) != 4)
      return {};
    if (cable.far_node == cable.node) continue;
    if (!ports.insert(cable.port).second) return {};
    cables.push_back(cable);
  }
  return cables;
}

// False, with nothing done, unless each member that has links numbers them, and as a node of its own.
bool wire_by_number(const Sysroot& root, const std::vector<std::size_t>& hive,
                    const std::vector<KfdGpu>& gpus, std::vector<Device>& devices) {
  std::map<unsigned, std::pair<Device*, std::vector<Cable>>> members;
  for (const std::size_t index : hive) {
    const std::vector<Cable> cables = read_cables(root, gpus[index]);
    if (cables.empty() && gpus[index].links.empty()) continue;
    if (cables.empty() || !members.try_emplace(cables[0].node, &devices[index], cables).second) return false;
  }
  for (const auto& [node, member] : members) {
    for (const Cable& cable : member.second) {
      Port port{.fabric = Fabric::xgmi, .port = std::to_string(cable.port)};
      if (const auto* peer = value_at(members, cable.far_node))
        port.remote = PortRef{peer->first->id, std::to_string(cable.far_port)};
      member.first->ports.push_back(std::move(port));
    }
  }
  return true;
}

std::string place_of(const KfdGpu& gpu) {
  return gpu.address.empty() ? fmt::format("node{}", gpu.first_node) : gpu.address;
}

}  // namespace

void add_wiring(const Sysroot& root, const std::vector<KfdGpu>& gpus, std::vector<Device>& devices) {
  std::map<std::uint64_t, std::vector<std::size_t>> hives;
  for (std::size_t index = 0; index < gpus.size(); ++index) hives[gpus[index].hive].push_back(index);
  for (const auto& [id, hive] : hives) {
    if (wire_by_number(root, hive, gpus, devices)) continue;
    for (const std::size_t index : hive) {
      for (const auto& [peer, count] : gpus[index].links) {
        if (peer < index) continue;
        join_unnumbered(Fabric::xgmi, devices[index], place_of(gpus[index]), devices[peer],
                        place_of(gpus[peer]), count);
      }
    }
  }
}

}  // namespace fabscope::amdgpu
