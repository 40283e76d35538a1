#include "probes/host/interfaces.h"

#include <fmt/core.h>
#include <net/if.h>
#include <net/if_arp.h>

#include <set>

#include "probes/host/attributes.h"
#include "probes/host/pci.h"

namespace fabscope {
namespace {

bool has_virtual_driver(const Sysroot& root, const std::string& device) {
  // The USB ones are a BMC's way into its host.
  static const std::set<std::string> kDrivers{"virtio_net", "ena",     "hv_netvsc", "vif",     "xen-netfront",
                                              "vmxnet3",    "gve",     "netdevsim", "cdc_eem", "cdc_ether",
                                              "cdc_subset", "cdc_ncm", "rndis_host"};
  return kDrivers.contains(bound_driver(root, device));
}

PortState state_of(const Sysroot& root, const std::string& folder) {
  // `carrier` cannot be read while the interface is switched off.
  const auto flags = read_number(root, folder + "/flags");
  if (flags && (*flags & IFF_UP) == 0) return PortState::disabled;
  if (const auto carrier = read_number(root, folder + "/carrier"))
    return *carrier != 0 ? PortState::up : PortState::down;
  const std::string state = read_line(root, folder + "/operstate");
  if (state == "up") return PortState::up;
  return state == "down" || state == "lowerlayerdown" ? PortState::down : PortState::unknown;
}

}  // namespace

std::string interface_folder(const std::string& name) { return fmt::format("{}/{}", kInterfaces, name); }

bool is_physical_interface(const Sysroot& root, const std::string& name) {
  const std::string folder = interface_folder(name);
  // Bonds, bridges, VLANs and veth pairs have no device.
  const auto device = root.resolve(folder + "/device");
  if (!device || read_number(root, folder + "/type").value_or(ARPHRD_ETHER) != ARPHRD_ETHER) return false;
  const std::string device_name = base_name(*device);
  const bool is_subfunction = device_name.find(".sf.") != std::string::npos;
  const std::string type = uevent_value(root, folder, "DEVTYPE");
  return type != "wlan" && type != "wwan" && !is_subfunction && !device_name.starts_with("virtio") &&
         !has_virtual_driver(root, *device) && !is_emulated(root, *device) &&
         !is_virtual_function(root, *device) && !is_representor(root, name);
}

bool is_representor(const Sysroot& root, const std::string& name) {
  // "pf0vf1" or "c1pf0sf2", where a real port is "p0" or "p0s1".
  const std::string port = read_line(root, interface_folder(name) + "/phys_port_name");
  return port.find("pf") != std::string::npos || port.starts_with("vf");
}

Port read_interface(const Sysroot& root, const std::string& name) {
  const std::string folder = interface_folder(name);
  Port port{.fabric = Fabric::ethernet, .port = name, .state = state_of(root, folder)};
  if (port.state != PortState::up) return port;
  // "Unknown" is -1, which older kernels and drivers print as all ones of 32 or 16 bits.
  const std::uint64_t mbps = read_number(root, folder + "/speed").value_or(0);
  if (mbps != 0 && mbps != UINT16_MAX && mbps < INT32_MAX)
    set_ethernet_rate(port, static_cast<double>(mbps) / 1000);
  return port;
}

void set_ethernet_rate(Port& port, double gbps) {
  port.rate = {1, gbps};
  port.speed = fmt::format("{:g} Gb/s", gbps);
}

}  // namespace fabscope
