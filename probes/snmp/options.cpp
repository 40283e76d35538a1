#include "probes/snmp/options.h"

#include <algorithm>

#include "base/error.h"

namespace fabscope::snmp {

bool Options::names_a_switch() const {
  return std::ranges::any_of(groups, [](const Group& group) { return !group.switches.empty(); });
}

void check(const Group& group) {
  list_endpoints(group.switches, group.port);
  for (const std::string& range : group.ranges) Range{range};
  if (group.switches.empty() && group.ranges.empty()) return;
  if (group.user.empty() == group.community_file.empty())
    throw Error("give either community_file, for SNMPv2c, or user, for SNMPv3");
  if (!group.user.empty() && group.auth_file.empty())
    throw Error("user needs auth_file, which holds the password for authentication");
  if (group.user.empty() && !(group.auth_file + group.privacy_file + group.context).empty())
    throw Error(
        "auth_file, privacy_file and context are of SNMPv3, and need user in place of community_file");
}

}  // namespace fabscope::snmp
