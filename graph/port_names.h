#pragma once

#include <string>
#include <string_view>

// The names of Ethernet ports, as devices, their neighbours and plans spell them.

namespace fabscope::ethernet {

// "Ethernet1/1" is "ethernet" and "1/1", and "swp1s0" is "swp" and "1s0".
struct PortName {
  explicit PortName(std::string_view text);

  // Whether one stem is the other, or short for it, as "et" and "eth" are for "ethernet".
  bool is_like(const PortName& other) const;
  // Whether a plan that says this means that port of a switch.
  bool means(const PortName& port) const;
  // Whether it could mean another port of the switch that has this one.
  bool may_be_beside(PortName port) const;
  // Whether it is of a split port of that name, as "swp1s0", "et-0/0/1:2" and "Ethernet1/1" may be.
  bool is_part_of(const PortName& whole) const;

  // By its stem alone.
  bool is_of_ethernet_switch() const;
  bool is_of_ethernet() const;
  // Of a switch, if this is one's. A host's eth0 is a port like any other.
  bool is_for_management() const;

  std::string stem;  // in lower case
  std::string rest;
  bool has_cage = false;  // it ended as SONiC's alias "Eth6/3(Port1)" does, which `rest` leaves out
};

// One that a switch may give a port, such as "swp1" or "7", and not someone's note, such as "gpu001".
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
