#pragma once

#include <string>
#include <string_view>

// The names of Ethernet ports, as plans and devices spell them.

namespace fabscope::query::cabling {

// "Ethernet1/1" is "ethernet" and "1/1", and "swp1s0" is "swp" and "1s0".
struct PortName {
  explicit PortName(std::string_view text);

  // Whether one stem is the other, or short for it, as "et" and "eth" are for "ethernet".
  bool is_like(const PortName& other) const;
  // Whether a plan that says this means that port of a switch.
  bool means(const PortName& port) const;
  // Whether it could mean another port of the switch that has this one.
  bool may_be_beside(PortName port) const;

  // By its stem alone.
  bool is_of_ethernet_switch() const;
  bool is_of_ethernet() const;
  // Of a switch, if this is one's. A host's eth0 is a port like any other.
  bool is_for_management() const;

  std::string stem;  // in lower case
  std::string rest;
};

}  // namespace fabscope::query::cabling
