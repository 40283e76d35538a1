#include "health/incidents.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "graph/connectivity.h"
#include "graph/text.h"
#include "health/incident_text.h"
#include "health/reboots.h"
#include "health/staleness.h"

namespace fabscope {
namespace {

using Key = std::pair<std::string, std::string>;  // kind and subject
using Causes = std::map<Key, LinkSet>;

bool is_down(const LinkEntry* entry) { return entry->link.state == PortState::down; }
bool is_lost(const LinkEntry* entry) { return is_down(entry) || entry->link.state == PortState::unknown; }

// Away, or back so lately that this link may still be on its way.
bool explains(const State& state, const std::string& key, const LinkEntry& entry) {
  const auto found = state.units.find(key);
  if (found == state.units.end()) return false;
  const Unit& unit = found->second;
  return unit.away_since || (in_grace(state, unit) && (entry.link.since <= unit.back_at));
}

// Switches that are gone and were joined to each other are one loss. It is named for the one with the
// most links that a surviving neighbour sees down.
void group_by_switch(const State& state, LinkSet& links, Causes& causes) {
  std::map<const DeviceEntry*, std::size_t> number;
  std::vector<const DeviceEntry*> switches;
  std::vector<Edge> edges;
  std::vector<std::pair<LinkEntry*, std::size_t>> members;
  for (LinkEntry* entry : links) {
    if (!is_lost(entry)) continue;
    std::vector<std::size_t> gone;
    for (const DeviceEntry* device : entry->devices) {
      if (!device || !device->is_switch() || device->links.size() < 2) continue;
      const bool vanished =
          device->sightings.empty() && (entry->link.state == PortState::unknown ||
                                        std::all_of(device->links.begin(), device->links.end(), is_lost));
      if (!vanished && !explains(state, device->info.id, *entry)) continue;
      const auto [found, added] = number.try_emplace(device, switches.size());
      if (added) switches.push_back(device);
      gone.push_back(found->second);
    }
    if (gone.size() == 2) edges.emplace_back(gone[0], gone[1]);
    if (!gone.empty()) members.emplace_back(entry, gone[0]);
  }
  if (switches.empty()) return;

  const std::vector<std::size_t> component = components(switches.size(), edges);
  const auto downs = [](const DeviceEntry* device) {
    return std::count_if(device->links.begin(), device->links.end(), is_down);
  };
  std::map<std::size_t, const DeviceEntry*> leaders;
  for (std::size_t i = 0; i < switches.size(); ++i) {
    const DeviceEntry*& leader = leaders.try_emplace(component[i], switches[i]).first->second;
    if (std::pair(downs(switches[i]), leader->info.id) > std::pair(downs(leader), switches[i]->info.id)) {
      leader = switches[i];
    }
  }
  for (const auto& [entry, index] : members) {
    const DeviceEntry* leader = leaders.at(component[index]);
    const bool proven = downs(leader) > 0 || state.units.contains(leader->info.id);
    causes[{proven ? "switch_down" : "unseen", leader->info.id}].insert(entry);
    links.erase(entry);
  }
}

// The host whose GPU fabric as a whole is at fault for this link, if any.
const std::string* host_of_fabric_fault(const LinkEntry& entry) {
  const auto is_of_fabric = [](const std::string& flag) { return flag.starts_with(kFabricFlag); };
  for (const End end : kEnds) {
    if (!entry.devices[end] || !entry.link.has_reason("driver")) continue;
    for (const Sighting& seen : entry.devices[end]->sightings) {
      const Port* port = find_port(*seen.device, entry.link.wire.fabric, entry.link.end(end)->port);
      if (port && std::any_of(port->driver_flags.begin(), port->driver_flags.end(), is_of_fabric))
        return &entry.devices[end]->info.host;
    }
  }
  return nullptr;
}

// All of a GPU's links to the others in trouble together is one fault: the GPU's.
void group_by_gpu(LinkSet& links, Causes& causes) {
  DeviceSet gpus;
  std::erase_if(links, [&](LinkEntry* entry) {
    if (!joins_gpus(entry->link.wire.fabric) || entry->link.status == Status::unknown) return false;
    if (const std::string* host = host_of_fabric_fault(*entry))
      return causes[{"gpu_fabric", *host}].insert(entry).second;
    for (DeviceEntry* device : entry->devices) {
      if (device && device->info.kind == Kind::gpu) gpus.insert(device);
    }
    return false;
  });
  for (const DeviceEntry* gpu : gpus) {
    LinkSet own;
    for (LinkEntry* entry : gpu->links) {
      if (joins_gpus(entry->link.wire.fabric)) own.insert(entry);
    }
    if (own.size() < 2 ||
        !std::all_of(own.begin(), own.end(), [&](LinkEntry* entry) { return links.contains(entry); }))
      continue;
    for (LinkEntry* entry : own) links.erase(entry);
    causes[{"gpu", gpu->info.id}] = std::move(own);
  }
}

std::optional<Key> blind_cause(const State& state, const LinkEntry& entry) {
  for (const std::string& id : entry.link.sources) {
    const Coverage& coverage = state.sources.at(id).info.coverage;
    // An agent on the monitoring host sees the very link whose loss blinds the sweep.
    const auto is_own_port = [&](const Failure& failure) {
      const PortRef port{failure.device, failure.port};
      return failure.code == kOwnPortDown && (entry.link.wire.a == port || entry.link.wire.b == port);
    };
    if (coverage.blind && std::any_of(coverage.failures.begin(), coverage.failures.end(), is_own_port))
      return Key{"monitor_blind", id};
    if (entry.link.state != PortState::unknown) continue;
    const bool own_port_down =
        std::any_of(coverage.failures.begin(), coverage.failures.end(), [&](const Failure& f) {
          const auto device = state.devices.find(f.device);
          return f.code == kOwnPortDown && device != state.devices.end() &&
                 std::any_of(device->second.links.begin(), device->second.links.end(),
                             [](const LinkEntry* own) { return own->link.state == PortState::unknown; });
        });
    if (coverage.blind || own_port_down) return Key{"monitor_blind", id};
    if (entry.link.has_reason("stale")) return Key{"monitor_blind", reporter_of(id)};
  }
  return std::nullopt;
}

Key lone_cause(const State& state, const LinkEntry& entry) {
  for (const DeviceEntry* device : entry.devices) {
    if (!device || !is_lost(&entry)) continue;
    if (explains(state, host_unit(device->info.host), entry)) return {"host_down", device->info.host};
    const auto own = state.units.find(device->info.id);
    if (own != state.units.end() && own->second.away_since) return {"host_down", device->info.id};
  }
  if (entry.link.status == Status::unknown) {
    const bool from_host = !host_of_source(entry.link.sources.front()).empty();
    for (const DeviceEntry* device : entry.devices) {
      if (from_host && device && !device->info.host.empty() && !device->info.seen)
        return {"unseen", device->info.id};
    }
    return {"unseen", entry.link.sources.front()};
  }
  if (entry.link.reasons.front().code == "inactive") return {"subnet_manager", entry.link.sources.front()};
  return {"link", entry.link.id};
}

Causes find_causes(const State& state) {
  Causes causes;
  for (const std::string& source : state.blind_sources) {
    // Its driver may load after the agent starts.
    const auto host = state.units.find(host_unit(host_of_source(source)));
    if (host == state.units.end() || !in_grace(state, host->second)) causes[{"monitor_blind", source}];
  }
  LinkSet links;
  for (LinkEntry* entry : state.troubled) {
    if (const auto key = blind_cause(state, *entry)) {
      causes[*key].insert(entry);
    } else {
      links.insert(links.end(), entry);
    }
  }
  group_by_switch(state, links, causes);
  group_by_gpu(links, causes);
  for (LinkEntry* entry : links) causes[lone_cause(state, *entry)].insert(entry);
  for (const std::string& key : state.unsettled_units) {
    const Unit& unit = state.units.at(key);
    if (std::ssize(unit.reboots) < state.thresholds.of(unit.fabric).reboots) continue;
    causes[{"rebooting", state.devices.contains(key) ? key : host_of_unit(key)}] = links_of_unit(state, key);
  }
  return causes;
}

void fill(const State& state, const LinkSet& links, Incident& incident) {
  incident.state = IncidentState::open;
  incident.recovered.reset();
  incident.links.clear();
  std::set<std::string> hosts;
  for (const LinkEntry* entry : links) {
    incident.links.push_back(entry->link.id);
    incident.fabric = entry->link.wire.fabric;
    for (const DeviceEntry* device : entry->devices) {
      if (device && !device->info.host.empty()) hosts.insert(device->info.host);
    }
  }
  std::sort(incident.links.begin(), incident.links.end());
  incident.hosts.assign(hosts.begin(), hosts.end());
  describe_incident(state, links, incident);
}

void publish(State& state, Incident incident, const Incident* old) {
  if (old && *old == incident) return;
  // A single link's story is told by its status events.
  if ((!old || old->state != incident.state) && incident.kind != "link") {
    state.record("incident",
                 fmt::format("{} {}: {}", incident.id, name_of(incident.state), incident.summary));
  }
  state.changes.incidents.insert(incident.id);
  if (incident.state == IncidentState::closed) {
    state.view.incidents.erase(incident.id);
    state.changes.closed_incidents.push_back(std::move(incident));
  } else {
    state.view.incidents.put(std::move(incident));
  }
}

// An open incident whose links are all still bad has been taken over by a larger cause.
bool is_absorbed(const State& state, const Incident& incident) {
  return incident.state == IncidentState::open && !incident.links.empty() &&
         std::all_of(incident.links.begin(), incident.links.end(), [&](const std::string& id) {
           const auto link = state.links.find(id);
           return link != state.links.end() && link->second.is_troubled();
         });
}

}  // namespace

void update_incidents(State& state) {
  Causes causes = find_causes(state);
  const SharedMap<Incident> before = state.view.incidents;
  before.for_each([&](const Incident& old) {
    Incident incident = old;
    const bool expired =
        old.recovered && state.now() >= *old.recovered + state.thresholds.of(old.fabric).recovering;
    if (const auto cause = causes.find({old.kind, old.subject}); cause != causes.end() && !expired) {
      fill(state, cause->second, incident);
      causes.erase(cause);
    } else {
      incident.recovered = old.recovered.value_or(state.now());
      incident.state = expired || is_absorbed(state, old) ? IncidentState::closed : IncidentState::recovering;
    }
    publish(state, std::move(incident), &old);
  });
  for (const auto& [key, links] : causes) {
    Incident incident{.id = incident_id(key.first, key.second, state.now()),
                      .kind = key.first,
                      .subject = key.second,
                      .opened = state.now()};
    fill(state, links, incident);
    publish(state, std::move(incident), nullptr);
  }
}

}  // namespace fabscope
