#include "probes/ethernet/probe.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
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

std::map<std::string, Neighbour> ask_lldpd(const Host& host, Snapshot& snapshot) {
  constexpr std::chrono::seconds kDeadline{3};
  try {
    return nearest(parse_lldp(run_program({"lldpctl", "-f", "json0"}, kDeadline)));
  } catch (const Error& error) {
    if (error.cause() != Error::Cause::not_found)
      snapshot.failures.push_back(
          {"lldp_unread", fmt::format("{} knows no neighbours: lldpctl {}", host.name, error.what())});
    return {};
  }
}

// The one that LLDP announces. A bond gives all of its members the same `address`.
std::string own_mac(const Sysroot& root, const std::string& name) {
  const std::string permanent = read_line(root, interface_folder(name) + "/bonding_slave/perm_hwaddr");
  return permanent.empty() ? read_line(root, interface_folder(name) + "/address") : permanent;
}

// As opposed to one that software chose, which another host may have too.
bool is_burnt_in(const std::string& mac) {
  constexpr std::uint64_t kLocallyAdministered = 2;
  return mac.find_first_not_of("0:") != std::string::npos &&
         (parse_hex(mac.substr(0, 2)).value_or(kLocallyAdministered) & kLocallyAdministered) == 0;
}

// An alias joins devices for good, so it is given only where needed: to meet a neighbour's record of this
// adapter, or lldpctl's saved output beside a capture. With no lldpd, the card's firmware may announce it.
void add_aliases(const Host& host, const Port& port, const Neighbour* neighbour, Device& device) {
  const bool may_be_heard = host.live && port.state == PortState::up;
  const std::string mac = may_be_heard ? own_mac(*host.root, port.port) : "";
  if (neighbour ? !mac.empty() : is_burnt_in(mac)) device.aliases.emplace_back(mac_id(mac));
  if (!host.live || neighbour) device.aliases.emplace_back(interface_id(host.name, port.port));
}

}  // namespace

Snapshot read(const Host& host) {
  Snapshot snapshot;
  const std::vector<std::string> names = choose_interfaces(host, snapshot);
  if (names.empty()) return snapshot;
  const Adapters adapters(host);
  const auto neighbours = host.live ? ask_lldpd(host, snapshot) : std::map<std::string, Neighbour>{};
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
    add_aliases(host, port, neighbour, device);
    device.ports.push_back(std::move(port));
  }
  for (auto& entry : devices) snapshot.devices.push_back(std::move(entry.second));
  return snapshot;
}

}  // namespace fabscope::ethernet
