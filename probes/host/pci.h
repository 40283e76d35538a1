#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graph/rate.h"
#include "probes/host/sysroot.h"

// What a PCI function's folder in sysfs says about it.

namespace fabscope {

inline constexpr const char* kPciDevices = "/sys/bus/pci/devices";

inline std::string pci_folder(const std::string& address) { return kPciDevices + ("/" + address); }

// Of a device's folder, or a link to it. Nothing if it is on another bus.
std::optional<std::string> pci_address_of(const Sysroot& root, const std::string& folder);
// Its class and subclass, such as 0x0302; 0 if unread. Ask this first: a host has hundreds of functions.
std::uint64_t pci_class(const Sysroot& root, const std::string& folder);
// "0x15b3:0x1021", or empty.
std::string pci_model(const Sysroot& root, const std::string& folder);
// Made up by a hypervisor, along with whatever it says of its link.
bool is_emulated(const Sysroot& root, const std::string& folder);
// An SR-IOV function, as its host sees it. The links that it shows are its physical function's.
bool is_virtual_function(const Sysroot& root, const std::string& folder);
// Reading its link or its metrics would wake it.
bool is_suspended(const Sysroot& root, const std::string& folder);
// From a width, and a speed such as "16.0 GT/s PCIe".
Rate pcie_rate_of(std::optional<std::uint64_t> width, std::string_view speed);
// Empty if none is bound.
std::string bound_driver(const Sysroot& root, const std::string& folder);
// The value of a line KEY=VALUE in the folder's `uevent`, which outlives the links that a capture drops.
std::string uevent_value(const Sysroot& root, const std::string& folder, const std::string& key);

}  // namespace fabscope
