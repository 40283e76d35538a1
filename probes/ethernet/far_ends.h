#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/snapshot.h"
#include "probes/ethernet/lldp.h"

// From what LLDP heard to the device and port at the other end of each cable.

namespace fabscope::ethernet {

// By interface. Of several a switch wins, LLDP over other protocols, and a host over its card's nameless
// firmware. Where that leaves several, an unmanaged switch lies between, and none is at the other end.
std::map<std::string, Neighbour> nearest(const std::vector<Neighbour>& neighbours);

// Without its domain; empty if it gives none.
std::string announced_host(const Neighbour& station);

// The id under which a switch and its neighbours' records of it meet.
std::string chassis_id(const std::string& announced);

// The id under which a host's adapter and its neighbour's record of it meet.
enum class HostKey { mac, name };
std::string mac_id(const std::string& address);
std::string interface_id(const std::string& host, const std::string& interface);

std::string far_port(const Neighbour& neighbour);
// Sets the port's remote, and returns that device. `key` is used for a host that gives both.
Device connect(Port& port, const Neighbour& neighbour, HostKey key);

}  // namespace fabscope::ethernet
