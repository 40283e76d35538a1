#include "probes/snmp/roster.h"

#include <fmt/core.h>

#include <map>

#include "base/ranges.h"
#include "graph/port_names.h"
#include "probes/ethernet/far_ends.h"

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

const Roster::Reach* Roster::reach_of(const std::string& address) const {
  return first_where(ranges_, [&](const Reach& one) { return one.range.contains(address); });
}

void Roster::resume(const Snapshot& last, Instant now) {
  std::map<std::string, Device> earlier;  // by where each was asked
  for (const Failure& failure : last.failures) {
    if (failure.code == kSwitchUnread && !failure.port.empty())
      earlier[failure.port] = {.id = failure.device};
  }
  for (const Device& device : last.devices) {
    for (const Detail& detail : device.details) {
      if (detail.name.str() == ethernet::kAskedAt)
        earlier[detail.value] = {
            .id = device.id, .name = device.name, .model = device.model, .details = device.details};
    }
  }
  for (Target& target : targets_) {
    if (auto known = earlier.extract(target.endpoint.text())) target.last = std::move(known.mapped());
  }
  for (auto& [where, device] : earlier) {
    const std::size_t start = where.starts_with('[') ? 1 : 0;
    for (const std::string& address : {where, where.substr(start, where.rfind(':') - 2 * start)}) {
      const Reach* reach = reach_of(address);
      if (reach && Endpoint{address, reach->port}.text() == where) add(address, *reach, device, now);
    }
  }
}

void Roster::add(const std::string& address, const Reach& reach, Device known, Instant now) {
  targets_.push_back({.endpoint = {address, reach.port},
                      .group = reach.group,
                      .is_listed = false,
                      .address = address,
                      .last = std::move(known),
                      .known_at = now});
}

std::set<std::string> Roster::discover(const std::vector<ethernet::SwitchReading>& readings, Instant now) {
  std::set<std::string> beyond;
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
      const std::string* address =
          first_where(neighbour.addresses, [&](const std::string& one) { return reach_of(one); });
      if (!address || targets_.size() >= kMostSwitches) {
        beyond.insert(neighbour.name.empty() ? neighbour.chassis_id : neighbour.name);
        continue;
      }
      for (const std::string& key : keys) known.emplace(key, targets_.size());
      add(*address, *reach_of(*address), {.name = neighbour.name}, now);
    }
  }
  return beyond;
}

void Roster::expire(Instant now) {
  constexpr std::chrono::hours kPatience{1};
  std::erase_if(targets_,
                [&](const Target& target) { return !target.is_listed && now - target.known_at > kPatience; });
}

}  // namespace fabscope::snmp
