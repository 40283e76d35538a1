#include "health/causes.h"

#include <algorithm>
#include <unordered_map>

#include "health/dead_switches.h"
#include "health/reboots.h"
#include "health/staleness.h"
#include "health/together.h"

namespace fabscope {
namespace {

using Found = std::optional<CauseKey>;

// The host whose GPU fabric as a whole is at fault for this link, if any.
const std::string* host_of_fabric_fault(const LinkEntry& entry) {
  const auto is_of_fabric = [](const std::string& flag) { return flag.starts_with(kFabricFlag); };
  for (const End end : kEnds) {
    if (!entry.devices[end] || !entry.link->has_reason("driver")) continue;
    for (const Sighting& seen : entry.devices[end]->sightings) {
      const auto port = seen.port(entry, end);
      if (port && std::any_of(port->driver_flags.begin(), port->driver_flags.end(), is_of_fabric))
        return &entry.devices[end]->info.host;
    }
  }
  return nullptr;
}

bool is_off_the_bus(const DeviceEntry* device) {
  return device && std::any_of(device->links.begin(), device->links.end(), [](const LinkEntry* entry) {
           return entry->link->wire.fabric == Fabric::pcie && entry->link->status == Status::failed;
         });
}

// A host's probe that has lost its only card sees nothing, and is right.
bool has_lost_its_cards(const SourceEntry& source) {
  return !host_of_source(source.info.id).empty() && !source.links.empty() &&
         std::all_of(source.links.begin(), source.links.end(), [](const LinkEntry* entry) {
           return std::any_of(entry->devices.begin(), entry->devices.end(), is_off_the_bus);
         });
}

Found blind_cause(const State& state, const LinkEntry& entry) {
  for (const std::string& id : entry.link->sources) {
    const Coverage& coverage = state.sources.at(id).info.coverage;
    // An agent on the monitoring host sees the very link whose loss blinds the sweep.
    const auto is_own_port = [&](const Failure& failure) {
      const PortRef port{failure.device, failure.port};
      return failure.code == kOwnPortDown && (entry.link->wire.a == port || entry.link->wire.b == port);
    };
    if (coverage.blind && std::any_of(coverage.failures.begin(), coverage.failures.end(), is_own_port))
      return CauseKey{"monitor_blind", id};
    if (entry.link->state != PortState::unknown ||
        (coverage.blind && has_lost_its_cards(state.sources.at(id))))
      continue;
    const bool own_port_down =
        std::any_of(coverage.failures.begin(), coverage.failures.end(), [&](const Failure& f) {
          const auto device = state.devices.find(f.device);
          return f.code == kOwnPortDown && device != state.devices.end() &&
                 std::any_of(device->second.links.begin(), device->second.links.end(),
                             [](const LinkEntry* own) { return own->link->state == PortState::unknown; });
        });
    if (coverage.blind || own_port_down) return CauseKey{"monitor_blind", id};
    if (entry.link->has_reason("stale")) return CauseKey{"monitor_blind", reporter_of(id)};
  }
  return std::nullopt;
}

Found dead_host_cause(const State& state, const LinkEntry& entry) {
  for (const DeviceEntry* device : entry.devices) {
    if (!device || !is_lost(&entry)) continue;
    for (const std::string& subject : {device->info.host, device->info.id}) {
      const auto unit = state.units.find(unit_of_subject(state, subject));
      if (unit == state.units.end() || !unit->second.away_since) continue;
      const bool failed_before =
          is_inside_host(entry.link->wire.fabric) && is_down(&entry) &&
          entry.memory->last_read_since < *unit->second.away_since - state.limits(entry).reboot_spread;
      if (!failed_before) return CauseKey{"host_down", subject};
    }
  }
  return std::nullopt;
}

// A reboot that fell between two sweeps, and of which this link may still be on its way back.
Found late_return_cause(const State& state, const LinkEntry& entry) {
  for (const DeviceEntry* device : entry.devices) {
    if (!device || !is_lost(&entry)) continue;
    const std::string& subject = device->is_switch() ? device->info.id : device->info.host;
    const auto unit = state.units.find(unit_of_subject(state, subject));
    if (unit != state.units.end() && in_grace(state, unit->second) &&
        entry.link->since <= unit->second.back_at)
      return CauseKey{device->is_switch() ? "switch_down" : "host_down", subject};
  }
  return std::nullopt;
}

// Agents cannot tell one subnet from another, so the ports that only they see go by the fabric's name.
Found service_cause(const LinkEntry& entry) {
  const Link& link = *entry.link;
  if (link.status == Status::unknown) return std::nullopt;
  if (const std::string* host = joins_gpus(link.wire.fabric) ? host_of_fabric_fault(entry) : nullptr)
    return CauseKey{"gpu_fabric", *host};
  if (link.reasons.front().code != "inactive") return std::nullopt;
  const auto sweep = std::find_if(link.sources.begin(), link.sources.end(),
                                  [](const std::string& source) { return host_of_source(source).empty(); });
  return CauseKey{"subnet_manager",
                  sweep != link.sources.end() ? *sweep : std::string(name_of(link.wire.fabric))};
}

Found unseen_cause(const LinkEntry& entry) {
  if (entry.link->status != Status::unknown) return std::nullopt;
  const bool from_host = !host_of_source(entry.link->sources.front()).empty();
  for (const DeviceEntry* device : entry.devices) {
    if (from_host && device && !device->info.host.empty() && !device->info.seen)
      return CauseKey{"unseen", device->info.id};
  }
  return CauseKey{"unseen", entry.link->sources.front()};
}

// All of a GPU's links to the others are in trouble, or a card has left the bus and taken its links along.
bool has_failed_whole(const DeviceEntry& device) {
  std::size_t own = 0;
  bool any_read = false;

  for (const LinkEntry* entry : device.links) {
    if (entry->link->wire.fabric == Fabric::pcie) continue;
    if (entry->is_troubled()) {
      ++own;
      any_read |= entry->link->status != Status::unknown;
    } else if (entry->link->status != Status::disabled && !entry->link->has_reason("not_monitored")) {
      return false;
    }
  }
  return is_off_the_bus(&device) ? own > 0 : device.info.kind == Kind::gpu && own > 1 && any_read;
}

class CauseFinder {
 public:
  explicit CauseFinder(const State& state) : state_(state), links_(state.troubled) {
    state.view.incidents.for_each([&](const Incident& incident) { remember(incident); });
  }

  // From the widest cause to the narrowest.
  Causes run() {
    add_blind_sources();
    claim([&](const LinkEntry& entry) { return blind_cause(state_, entry); });
    group_by_dead_switch(state_, links_, causes_);
    claim([&](const LinkEntry& entry) { return dead_host_cause(state_, entry); });
    claim(service_cause);
    group_by_card();
    claim([&](const LinkEntry& entry) { return former_cause(entry); });
    claim([&](const LinkEntry& entry) { return late_return_cause(state_, entry); });
    claim(unseen_cause);
    group_together(state_, links_, causes_);
    claim([](const LinkEntry& entry) { return Found{{"link", entry.link->id}}; });
    add_lost_subnet_managers();
    add_rebooting();
    return std::move(causes_);
  }

 private:
  template <class Rule>
  void claim(Rule rule) {
    std::erase_if(links_, [&](LinkEntry* entry) {
      const Found key = rule(*entry);
      if (key) causes_[*key].insert(entry);
      return key.has_value();
    });
  }

  // For each link, the narrowest incident that would have it back.
  void remember(const Incident& incident) {
    if (has_expired(state_, incident)) return;
    if (incident.state == IncidentState::open) open_.insert({incident.kind, incident.subject});
    if (incident.kind != "link" && !is_shared_part(incident.kind) && !awaits_links(incident)) return;
    for (const std::string& id : incident.links) {
      const Incident*& known = former_[id];
      if (!known || scope_of(incident.kind) < scope_of(known->kind)) known = &incident;
    }
  }

  // Links train one after another. Those that are left when the others have stopped coming are faults of
  // their own.
  bool awaits_links(const Incident& incident) const {
    if (!is_outage(incident.kind)) return false;
    const auto unit = state_.units.find(unit_of_subject(state_, incident.subject));
    if (unit != state_.units.end() && in_grace(state_, unit->second)) return true;
    return std::any_of(incident.links.begin(), incident.links.end(), [&](const std::string& id) {
      const auto found = state_.links.find(id);
      return found != state_.links.end() && found->second.link->status == Status::healthy &&
             state_.now() < found->second.link->since + state_.limits(found->second).reboot_grace;
    });
  }

  // A link that came back, and now ails in another way than those that have not, has a new fault.
  bool is_relapse(const Incident& incident, const LinkEntry& entry) const {
    const std::string& symptom = entry.link->reasons.front().code;
    return incident.state != IncidentState::open || symptom == "flaps" ||
           std::any_of(incident.still_bad.begin(), incident.still_bad.end(), [&](const std::string& id) {
             const auto other = state_.links.find(id);
             return other != state_.links.end() &&
                    (other->second.link->has_reason(symptom) || other->second.link->has_reason("flaps"));
           });
  }

  Found former_cause(const LinkEntry& entry) const {
    const auto found = former_.find(entry.link->id);
    if (found == former_.end()) return std::nullopt;
    const Incident& incident = *found->second;
    if (is_outage(incident.kind) ? !is_lost(&entry) : entry.link->status == Status::unknown)
      return std::nullopt;
    if (is_shared_part(incident.kind) && !is_relapse(incident, entry)) return std::nullopt;
    // One that opened with this very trouble may yet prove to be part of a larger one.
    if (incident.kind == "link" && onset_of(entry).time <= incident.opened &&
        state_.now() <= incident.opened + state_.limits(entry).recovering &&
        !late_return_cause(state_, entry))
      return std::nullopt;
    return CauseKey{incident.kind, incident.subject};
  }

  void group_by_card() {
    DeviceSet cards;
    for (const LinkEntry* entry : links_) {
      for (DeviceEntry* device : entry->devices) {
        if (device && (device->info.kind == Kind::gpu || device->info.kind == Kind::adapter))
          cards.insert(device);
      }
    }
    for (const DeviceEntry* card : cards) {
      if (!has_failed_whole(*card)) continue;
      for (LinkEntry* entry : card->links) {
        const bool apart = entry->link->wire.fabric == Fabric::pcie && entry->link->status != Status::failed;
        if (!apart && links_.erase(entry) > 0)
          causes_[{std::string(name_of(card->info.kind)), card->info.id}].insert(entry);
      }
    }
  }

  void add_blind_sources() {
    for (const std::string& source : state_.blind_sources) {
      if (has_lost_its_cards(state_.sources.at(source))) continue;
      // Its driver may load after the agent starts.
      const auto host = state_.units.find(host_unit(host_of_source(source)));
      if (host == state_.units.end() || !in_grace(state_, host->second)) causes_[{"monitor_blind", source}];
    }
  }

  // A sweep that finds no subnet manager and not one active link need not wait a minute to say so.
  void add_lost_subnet_managers() {
    std::set<std::string> ids;
    if (state_.reporting) ids.insert(state_.reporting->info.id);
    for (const CauseKey& key : open_) {
      if (key.first == "subnet_manager" && state_.sources.contains(key.second)) ids.insert(key.second);
    }
    for (const std::string& id : ids) {
      const SourceEntry& source = state_.sources.at(id);
      const std::vector<Failure>& failures = source.info.coverage.failures;
      if (!host_of_source(id).empty() ||
          std::none_of(failures.begin(), failures.end(),
                       [](const Failure& f) { return f.code == "no_subnet_manager"; }) ||
          std::any_of(source.links.begin(), source.links.end(),
                      [](const LinkEntry* entry) { return entry->link->state == PortState::up; }))
        continue;
      for (LinkEntry* entry : source.links) {
        if (entry->link->state == PortState::init) causes_[{"subnet_manager", id}].insert(entry);
      }
    }
  }

  // It takes in each of its further outages. So that it does not come and go, it ends one reboot lower.
  void add_rebooting() {
    for (const std::string& key : state_.unsettled_units) {
      const Unit& unit = state_.units.at(key);
      const CauseKey cause{"rebooting", state_.devices.contains(key) ? key : host_of_unit(key)};
      const int limit = state_.thresholds.of(unit.fabric).reboots - (open_.contains(cause) ? 1 : 0);
      if (std::ssize(unit.reboots) < std::max(limit, 1)) continue;
      LinkSet links = links_of_unit(state_, key);
      for (const char* kind : {"switch_down", "host_down"}) {
        if (auto outage = causes_.extract({kind, cause.second})) links.merge(outage.mapped());
      }
      if (!links.empty()) causes_[cause] = std::move(links);
    }
  }

  const State& state_;
  LinkSet links_;  // that have no cause yet
  Causes causes_;
  std::set<CauseKey> open_;
  std::unordered_map<std::string_view, const Incident*> former_;
};

}  // namespace

Causes find_causes(const State& state) { return CauseFinder(state).run(); }

int scope_of(std::string_view kind) {
  constexpr auto kNarrowestFirst = std::to_array<std::string_view>(
      {"link", "adapter", "host", "switch", "gpu_board", "gpu", "gpu_fabric", "subnet_manager", "host_down",
       "switch_down", "rebooting", "unseen", "monitor_blind"});
  return static_cast<int>(std::find(kNarrowestFirst.begin(), kNarrowestFirst.end(), kind) -
                          kNarrowestFirst.begin());
}

std::string unit_of_subject(const State& state, const std::string& subject) {
  return state.devices.contains(subject) ? subject : host_unit(subject);
}

bool has_expired(const State& state, const Incident& incident) {
  return incident.recovered &&
         state.now() >= *incident.recovered + state.thresholds.of(incident.fabric).recovering;
}

}  // namespace fabscope
