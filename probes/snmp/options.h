#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/time.h"
#include "probes/snmp/addresses.h"

namespace fabscope::snmp {

// Switches that take one credential. With a `user` that is of SNMPv3, and else of v2c.
struct Group {
  std::string name = "snmp";  // of its section
  std::vector<std::string> switches;
  std::vector<std::string> ranges;
  int port = kSnmpPort;
  std::string community_file;
  std::string user;
  std::string auth = "sha";
  std::string auth_file;
  std::string privacy = "aes";
  std::string privacy_file;
  std::string context;
};

// The load on the switches, and the patience with them.
struct Pace {
  int window = 100;
  int values_per_request = 48;  // most such replies fit in one frame
  Duration timeout = std::chrono::seconds{2};
  int retries = 2;
  Duration deadline = std::chrono::seconds{20};
};

struct Options {
  std::vector<Group> groups{1};  // [snmp] itself, and then each [snmp.NAME]
  Pace pace;
  Duration modules_every = std::chrono::minutes{15};
  std::string trap_listen;

  bool names_a_switch() const;
};

// Throws Error if its addresses are malformed, or its keys make no one credential.
void check(const Group& group);

}  // namespace fabscope::snmp
