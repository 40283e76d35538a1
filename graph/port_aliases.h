#pragma once

#include <span>
#include <string_view>

#include "graph/snapshot.h"

// LLDP need not call a port what its own device does: Junos announces "513" for "et-0/0/1".

namespace fabscope {

// A port's detail: what it announces itself as, where that is not its name.
inline constexpr const char* kAnnouncedAs = "announced_as";
// A port's detail: what its far end announced, where `remote` has that port's own name instead.
inline constexpr const char* kFarPortAnnounced = "far_port_announced";

// An id that starts so is of the one port that has this MAC address.
inline constexpr std::string_view kByAddress = "mac:";

// The Ethernet port of this name, or else the only one that announces it. Null if there is none.
const Port* port_known_as(std::span<const Port> ports, std::string_view name);

// The port must have a `remote`.
void rename_far_port(Port& port, const Interned& name);

}  // namespace fabscope
