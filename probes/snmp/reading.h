#pragma once

#include <string>

#include "probes/ethernet/switches.h"
#include "probes/snmp/walk.h"

namespace fabscope::snmp {

// `label` names a switch that does not name itself: its address, or its file.
ethernet::SwitchReading read_switch(const Walk& walk, const std::string& label);

}  // namespace fabscope::snmp
