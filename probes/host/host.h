#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/snapshot.h"
#include "probes/host/sysroot.h"

// What the probes of one host share, so that their devices and ports meet in the graph.

namespace fabscope {

struct Host {
  std::string name;
  std::shared_ptr<const Sysroot> root;
  bool live = false;                    // this machine, so sockets and programs may be asked as well as files
  std::vector<std::string> interfaces;  // the Ethernet interfaces to read; if none, every physical one
};

// The port by which a device hangs on the PCIe tree. A bridge's ports downwards are named by their addresses.
inline constexpr const char* kPcieUplink = "pcie";

// Any vendor's spelling of a PCI address as sysfs has it: "00000000:3B:00.0" is "0000:3b:00.0". Nothing for
// other text, or for the placeholder of all ones.
std::optional<std::string> pci_address(std::string_view text);
// "pci:HOST/0000:3b:00.0"
std::string pci_id(std::string_view host, std::string_view address);

// Marks as expected each port that is down while it is up on most of the other GPUs of its model.
void expect_like_siblings(std::vector<Device>& devices, Fabric fabric);

}  // namespace fabscope
