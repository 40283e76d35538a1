#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "probes/ethernet/switches.h"
#include "probes/formats/files/reader.h"

// Saved SNMP walks of Ethernet switches: the output of snmpwalk -On, and snmpsim's .snmprec.

namespace fabscope::walks {

inline constexpr std::string_view kFormatName = "snmpwalk -On, .snmprec";

struct SavedSwitch {
  std::string label;  // of its file
  ethernet::SwitchReading reading;
  bool is_with_previous = false;  // in one folder or archive
};

bool is_walk(std::string_view text);
// Of one switch. Throws Error, with the line where there is one.
ethernet::SwitchReading read_walk(std::string_view text, const std::string& label);

// Stands for the switch whose walk this file was to hold.
ethernet::SwitchReading failed_walk(const std::string& label, const std::string& why);

// The first walks of all the switches are one snapshot, their second walks the next, and so on. A folder's
// walks stay together. The switches' uptimes give the time between the rounds, and their order in a folder.
std::vector<SavedFile> join_walks(std::vector<SavedSwitch> switches, std::vector<std::string>& remarks);

}  // namespace fabscope::walks
