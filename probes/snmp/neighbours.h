#pragma once

#include <map>
#include <string>
#include <vector>

#include "probes/ethernet/lldp.h"
#include "probes/snmp/interfaces.h"

// LLDP-MIB

namespace fabscope::snmp {

// As lldpctl would print it on a neighbour. Empty if the walk lacks it.
std::string own_chassis_id(const Walk& walk);

struct Neighbourhood {
  std::map<Oid, std::vector<std::string>> announced;  // the other names of each interface, by ifIndex
  std::multimap<Oid, ethernet::Neighbour> heard;      // by ifIndex
  std::size_t incomplete = 0;                         // rows that do not say who it is, or at which ports
  std::vector<ethernet::Neighbour> on_unknown_interfaces;  // their `interface` is LLDP's port number
};

Neighbourhood read_neighbourhood(const Walk& walk, const Interfaces& interfaces);

}  // namespace fabscope::snmp
