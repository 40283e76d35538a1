#pragma once

#include <string>

#include "graph/snapshot.h"
#include "probes/host/sysroot.h"

// Network interfaces, which the probes `ethernet` and `rdma` must describe alike.

namespace fabscope {

inline constexpr const char* kInterfaces = "/sys/class/net";

// "/sys/class/net/eth0"
std::string interface_folder(const std::string& name);
// A port of an Ethernet adapter, where a cable goes.
bool is_physical_interface(const Sysroot& root, const std::string& name);
// The inner end of a virtual function, which shares its adapter's folder with the real port.
bool is_representor(const Sysroot& root, const std::string& name);

// With its state and rate.
Port read_interface(const Sysroot& root, const std::string& name);
void set_ethernet_rate(Port& port, double gbps);

}  // namespace fabscope
