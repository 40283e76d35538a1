#pragma once

#include <string>

#include "graph/snapshot.h"

namespace fabscope {

// For sources that say which devices are joined and not by which ports. A made-up number could clash with the
// true one, so a port is named for the PCI address that it leads to: "to-0000:43:00.0", and "-2" after it
// for the second link. `index` counts from 0.
std::string port_towards(const std::string& address, int index = 0);

// Joins two devices with `count` links of unknown state.
void join_unnumbered(Fabric fabric, Device& a, const std::string& a_address, Device& b,
                     const std::string& b_address, int count);

}  // namespace fabscope
