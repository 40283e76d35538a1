#pragma once

#include <string>
#include <string_view>

// What an interface is, where only its name can tell.

namespace fabscope::ethernet {

// "swp1" or "Ethernet1/2", and not someone's note, such as "gpu001", which other ports may have too.
bool is_switch_port_name(std::string_view name);
// "enp3s0f0" or "eth2"
bool is_host_interface_name(std::string_view name);
// A switch's, and no host's.
bool is_front_panel_name(std::string_view name);
// A bond, a LAG, a bridge or a VLAN, which runs over other interfaces' cables.
bool is_stacked(std::string_view name);
// "Management1" or "mgmt0". Linux switches call theirs "eth0", which only their other ports' names can show.
bool is_management_name(std::string_view name);

}  // namespace fabscope::ethernet
