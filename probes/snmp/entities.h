#pragma once

#include <map>

#include "probes/snmp/interfaces.h"

// ENTITY-MIB, and the three MIBs that have light levels.

namespace fabscope::snmp {

// Gives it its model, serial and firmware, where the walk has them.
void describe_chassis(const Walk& walk, Device& device);

// By ifIndex. The ports of a breakout each get the module, with their own lanes.
std::map<Oid, Module> read_modules(const Walk& walk, const Interfaces& interfaces);

}  // namespace fabscope::snmp
