#pragma once

#include <map>
#include <string>
#include <string_view>

#include "graph/snapshot.h"
#include "probes/snmp/walk.h"

// IF-MIB, and the counters of other MIBs that go by its index.

namespace fabscope::snmp {

struct Interface {
  enum class Role { port, management, other };

  std::string name;
  std::string description;
  std::string label;  // a second name, or empty
  std::string address;
  Role role = Role::other;
};
// By ifIndex, which a reboot may change. Nothing outside one walk goes by it.
using Interfaces = std::map<Oid, Interface>;

Interfaces read_interfaces(const Walk& walk);
// A switch announces itself only on real ports, so that makes one of an interface with an unusual name.
void take_as_announced(const Walk& walk, const Oid& index, Interface& interface);
bool is_empty_cage(const Walk& walk, const Oid& index);
// For how long an enabled port that has carried traffic has been down, if that is less than a day.
std::optional<Duration> lately_down_for(const Walk& walk, const Oid& index);
std::optional<Duration> uptime_of(const Walk& walk);
// The one that gives this switch's `rcv_errors`; nothing if it could not be read.
std::optional<Column> errors_column(const Walk& walk, const Interfaces& interfaces);
Port read_port(const Walk& walk, const Oid& index, const Interface& interface, std::optional<Column> errors);

// "00:1c:73:b4:fd:69", of six bytes or of any usual spelling. Empty for anything else.
std::string mac_address(std::string_view bytes);

}  // namespace fabscope::snmp
