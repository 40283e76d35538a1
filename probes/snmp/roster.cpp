#include "probes/snmp/roster.h"

#include <fmt/core.h>

#include <map>

#include "base/ranges.h"
#include "probes/ethernet/far_ends.h"
#include "probes/ethernet/port_names.h"

namespace fabscope::snmp {

std::string Target::label() const {
  const std::string where = endpoint.text();
  return last.name.empty() || last.name.str() == where ? where : fmt::format("{} ({})", last.name, where);
}

Roster::Roster(const std::vector<Group>& groups) {
  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::set<Endpoint> listed;
    for (const Endpoint& endpoint : list_endpoints(groups[i].switches, groups[i].port)) {
      if (listed.insert(endpoint).second) targets_.push_back({.endpoint = endpoint, .group = i});
    }
    for (const std::string& range : groups[i].ranges) ranges_.push_back({Range(range), i, groups[i].port});
  }
}

void Roster::discover(const std::vector<ethernet::SwitchReading>& readings, Instant now) {
  // A switch has several addresses, and is asked at one.
  std::map<std::string, std::size_t> known;  // by id, and by address
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    known.emplace(targets_[i].last.id, i);
    known.emplace(targets_[i].address, i);
  }
  for (const ethernet::SwitchReading& reading : readings) {
    for (const ethernet::Neighbour& neighbour : reading.neighbours) {
      if (neighbour.is_station || ethernet::is_management_name(ethernet::far_port(neighbour))) continue;
      std::vector<std::string> keys = neighbour.addresses;
      keys.push_back(ethernet::chassis_id(neighbour.chassis_id));
      if (const std::string* key =
              first_where(keys, [&](const std::string& one) { return known.contains(one); })) {
        targets_[known.at(*key)].known_at = now;
        continue;
      }
      for (const std::string& address : neighbour.addresses) {
        const Reach* reach =
            first_where(ranges_, [&](const Reach& one) { return one.range.contains(address); });
        if (!reach || targets_.size() >= kMostSwitches) continue;
        for (const std::string& key : keys) known.emplace(key, targets_.size());
        targets_.push_back({.endpoint = {address, reach->port},
                            .group = reach->group,
                            .is_listed = false,
                            .address = address,
                            .last = {.name = neighbour.name},
                            .known_at = now});
        break;
      }
    }
  }
}

void Roster::expire(Instant now) {
  constexpr std::chrono::hours kPatience{1};
  std::erase_if(targets_,
                [&](const Target& target) { return !target.is_listed && now - target.known_at > kPatience; });
}

}  // namespace fabscope::snmp
