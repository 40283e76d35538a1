#include "probes/ethernet/probe.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/ranges.h"
#include "probes/ethernet/counters.h"
#include "probes/ethernet/far_ends.h"
#include "probes/host/adapters.h"
#include "probes/host/attributes.h"
#include "probes/host/interfaces.h"
#include "probes/host/pci.h"
#include "probes/host/subprocess.h"

namespace fabscope::ethernet {
namespace {

std::vector<std::string> choose_interfaces(const Host& host, Snapshot& snapshot) {
  const std::vector<std::string>& named = host.interfaces;
  std::vector<std::string> names = host.root->list(kInterfaces);
  for (const std::string& name : named) {
    if (contains(names, name)) continue;
    mark_incomplete(snapshot, "no_interface", fmt::format("{} has no interface {}", host.name, name));
  }
  std::erase_if(names, [&](const std::string& name) {
    return named.empty() ? !is_physical_interface(*host.root, name) : !contains(named, name);
  });
  return names;
}

std::map<std::string, Neighbour> ask_lldpd(Snapshot& snapshot) {
  constexpr std::chrono::seconds kDeadline{3};
  try {
    return nearest(parse_lldp(run_program({"lldpctl", "-f", "json0"}, kDeadline)));
  } catch (const Error& error) {
    if (error.cause() != Error::Cause::not_found)
      snapshot.failures.push_back(
          {"lldp_unread", fmt::format("no neighbours are known: lldpctl {}", error.what())});
    return {};
  }
}

// The one that LLDP announces. A bond gives all of its members the same `address`.
std::string own_mac(const Sysroot& root, const std::string& name) {
  const std::string permanent = read_line(root, interface_folder(name) + "/bonding_slave/perm_hwaddr");
  return permanent.empty() ? read_line(root, interface_folder(name) + "/address") : permanent;
}

// Addresses and names are reused, and an alias joins devices for good, so it is given only where needed:
// to meet a neighbouring host's record of this adapter, or lldpctl's saved output beside a capture.
void add_aliases(const Host& host, const std::string& name, const Neighbour* neighbour, Device& device) {
  const bool faces_host = neighbour && neighbour->is_station;
  if (const std::string mac = faces_host ? own_mac(*host.root, name) : ""; !mac.empty())
    device.aliases.push_back(mac_id(mac));
  if (!host.live || (faces_host && !neighbour->port_id_is_mac))
    device.aliases.push_back(interface_id(host.name, name));
}

}  // namespace

Snapshot read(const Host& host) {
  Snapshot snapshot;
  const std::vector<std::string> names = choose_interfaces(host, snapshot);
  if (names.empty()) return snapshot;
  const Adapters adapters(host);
  const auto neighbours = host.live ? ask_lldpd(snapshot) : std::map<std::string, Neighbour>{};
  std::map<std::string, Device> devices;  // by id: one PCI function may have several ports
  for (const std::string& name : names) {
    const Device adapter =
        adapters.describe(pci_address_of(*host.root, interface_folder(name) + "/device"), name);
    Device& device = devices.try_emplace(adapter.id, adapter).first->second;
    Port port = read_interface(*host.root, name);
    read_counters(host, port);
    if (port.state == PortState::unknown) {
      mark_incomplete(snapshot, "state_unread",
                      fmt::format("{}/{} does not give its state", device.name, name), device.id, name);
    }
    const Neighbour* neighbour = port.state == PortState::up ? value_at(neighbours, name) : nullptr;
    if (neighbour) snapshot.devices.push_back(connect(port, *neighbour, HostKey::mac));
    add_aliases(host, name, neighbour, device);
    device.ports.push_back(std::move(port));
  }
  for (auto& entry : devices) snapshot.devices.push_back(std::move(entry.second));
  return snapshot;
}

}  // namespace fabscope::ethernet
