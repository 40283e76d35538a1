#include "health/incidents/causes.h"

#include <algorithm>
#include <unordered_map>

#include "health/incidents/dead_switches.h"
#include "health/incidents/outages.h"
#include "health/incidents/together.h"
#include "health/rules/reboots.h"
#include "health/rules/verdict.h"
#include "health/topology/moves.h"

namespace fabscope {
namespace {

using Found = std::optional<CauseKey>;

// The GPU at this link whose fabric as a whole is at fault, if any.
const KnownDevice* gpu_of_fabric_fault(const LinkEntry& entry) {
  const auto is_of_fabric = [](const std::string& flag) { return flag.starts_with(kFabricFlag); };
  for (const End end : kEnds) {
    if (!entry.devices[end] || !entry.link->has_reason(Reason::driver)) continue;
    for (const Sighting& seen : entry.devices[end]->sightings) {
      const auto port = seen.port(entry, end);
      if (port && std::ranges::any_of(port->driver_flags, is_of_fabric)) return &entry.devices[end]->info;
    }
  }
  return nullptr;
}

bool is_off_the_bus(const DeviceEntry* device) {
  return device && std::ranges::any_of(device->links, [](const LinkEntry* entry) {
           return entry->link->wire.fabric == Fabric::pcie && entry->link->status == Status::failed;
         });
}

// A host's probe that has lost its only card sees nothing, and is right.
bool has_lost_its_cards(const SourceEntry& source) {
  return !source.info.host.empty() && !source.links.empty() &&
         std::ranges::all_of(source.links, [](const LinkEntry* entry) {
           return std::ranges::any_of(entry->devices, is_off_the_bus);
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
    if (coverage.blind && std::ranges::any_of(coverage.failures, is_own_port))
      return CauseKey{IncidentKind::monitor_blind, id};
    if (entry.link->state != PortState::unknown ||
        (coverage.blind && has_lost_its_cards(state.sources.at(id))))
      continue;
    const bool own_port_down = std::ranges::any_of(coverage.failures, [&](const Failure& f) {
      const auto device = state.devices.find(f.device);
      return f.code == kOwnPortDown && device != state.devices.end() &&
             std::ranges::any_of(device->second.links,
                                 [](const LinkEntry* own) { return own->link->state == PortState::unknown; });
    });
    if (coverage.blind || own_port_down) return CauseKey{IncidentKind::monitor_blind, id};
    // A sweep that still runs may know why the agent is silent.
    const Source* sweep = state.sweep_of(entry);
    if (entry.link->has_reason(Reason::stale) &&
        (!sweep || sweep->silent_at(state.now()) || !sweep->silent_after))
      return CauseKey{IncidentKind::monitor_blind, state.source(id).reporter()};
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
      if (!failed_before) return CauseKey{IncidentKind::host_down, subject};
    }
  }
  return std::nullopt;
}

// Where a host's other cables failed earlier, the host has more likely gone down than its last cable too.
Found last_cable_cause(const State& state, const LinkEntry& entry) {
  const Onset onset = onset_of(entry);
  const std::string* host =
      entry.link->status == Status::failed && onset.well_at ? dark_host(state, entry) : nullptr;
  if (!host || !entry.memory->plane.empty() || entry.memory->flapping_since) return std::nullopt;
  std::size_t earlier = 0;
  for (const LinkEntry* other : links_of_unit(state, unit_of_subject(state, *host))) {
    if (other == &entry || !state.sweep_of(*other)) continue;
    if (other->memory->last_read_since >= onset.time - state.limits(entry).together_within)
      return std::nullopt;
    ++earlier;
  }
  return earlier > 0 ? Found{{IncidentKind::host_down, *host}} : std::nullopt;
}

// A reboot that fell between two sweeps, and of which this link may still be on its way back.
Found late_return_cause(const State& state, const LinkEntry& entry) {
  for (const DeviceEntry* device : entry.devices) {
    if (!device || !is_lost(&entry)) continue;
    const std::string& subject = device->is_switch() ? device->info.id : device->info.host;
    const auto unit = state.units.find(unit_of_subject(state, subject));
    if (unit != state.units.end() && in_grace(state, unit->second, state.read_until(entry)) &&
        entry.link->since <= unit->second.back_at)
      return CauseKey{device->is_switch() ? IncidentKind::switch_down : IncidentKind::host_down, subject};
  }
  return std::nullopt;
}

// Agents cannot tell one subnet from another, so the ports that only they see go by the fabric's name.
Found service_cause(const State& state, const LinkEntry& entry) {
  const Link& link = *entry.link;
  if (link.status == Status::unknown) return std::nullopt;
  if (const KnownDevice* gpu = joins_gpus(link.wire.fabric) ? gpu_of_fabric_fault(entry) : nullptr) {
    // A rack's hosts share one fabric. A host with a fabric of its own gives its id as all zeros.
    const auto rack = std::ranges::find_if(gpu->details, [](const Detail& detail) {
      return detail.name == "cluster" && detail.value.str().find_first_not_of("0-") != std::string::npos;
    });
    return CauseKey{IncidentKind::gpu_fabric, rack != gpu->details.end() ? rack->value : gpu->host};
  }
  if (link.reasons.front().code != Reason::inactive) return std::nullopt;
  const Source* sweep = state.sweep_of(entry);
  return CauseKey{IncidentKind::subnet_manager, sweep ? sweep->id : std::string(name_of(link.wire.fabric))};
}

Found unseen_cause(const State& state, const LinkEntry& entry) {
  if (entry.link->status != Status::unknown) return std::nullopt;
  const bool from_host = !state.sweep_of(entry);
  for (const DeviceEntry* device : entry.devices) {
    if (from_host && device && !device->info.host.empty() && !device->info.seen)
      return CauseKey{IncidentKind::unseen, device->info.id};
  }
  return CauseKey{IncidentKind::unseen,
                  from_host ? entry.link->sources.front().str() : state.sweep_of(entry)->id};
}

// All of a GPU's links to the others are in trouble, or a card has left the bus and taken its links along.
bool has_failed_whole(const DeviceEntry& device) {
  std::size_t own = 0;
  bool any_read = false;

  for (const LinkEntry* entry : device.links) {
    if (entry->link->wire.fabric == Fabric::pcie || leads_to_a_cpu(*entry)) continue;
    if (entry->is_troubled()) {
      ++own;
      any_read |= entry->link->status != Status::unknown;
    } else if (entry->link->status != Status::disabled && !entry->link->has_reason(Reason::not_monitored)) {
      return false;
    }
  }
  return is_off_the_bus(&device) ? own > 0 : device.info.kind == Kind::gpu && own > 1 && any_read;
}

// With no link left, only the others' reports can tell the time.
Time read_until(const State& state, const Incident& incident) {
  std::optional<Time> time;
  for (const std::string& id : incident.links) {
    if (const LinkEntry* found = state.find_link(id))
      time = std::max(time.value_or(Time{}), state.read_until(*found));
  }
  return time.value_or(state.view.time);
}

class CauseFinder {
 public:
  explicit CauseFinder(const State& state) : state_(state), links_(state.troubled) {
    state.view.incidents.for_each([&](const Incident& incident) { remember(incident); });
  }

  // From the widest cause to the narrowest.
  Causes run() {
    add_name_clashes();
    add_blind_sources();
    claim([&](const LinkEntry& entry) { return blind_cause(state_, entry); });
    group_by_dead_switch(state_, links_, causes_);
    claim([&](const LinkEntry& entry) { return dead_host_cause(state_, entry); });
    claim([&](const LinkEntry& entry) { return service_cause(state_, entry); });
    group_by_card();
    claim([&](const LinkEntry& entry) { return former_cause(entry); });
    claim([&](const LinkEntry& entry) { return late_return_cause(state_, entry); });
    claim([&](const LinkEntry& entry) { return last_cable_cause(state_, entry); });
    claim([&](const LinkEntry& entry) { return unseen_cause(state_, entry); });
    add_rebooting();
    group_outages(state_, links_, causes_);
    put_off(awaiting_the_sweep(state_, links_));
    group_together(state_, links_, causes_);
    put_off(awaiting_company(state_, links_, open_));
    claim([](const LinkEntry& entry) { return Found{{IncidentKind::link, entry.cable()}}; });
    add_lost_subnet_managers();
    add_moves(state_, causes_);
    add_unaccounted();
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

  void put_off(const std::vector<LinkEntry*>& links) {
    for (LinkEntry* entry : links) {
      if (open_.contains({IncidentKind::link, entry->cable()})) continue;
      causes_[kUndecided].insert(entry);
      links_.erase(entry);
    }
  }

  // For each link, the narrowest incident that would have it back.
  void remember(const Incident& incident) {
    if (has_expired(state_, incident)) return;
    if (incident.state == IncidentState::open) open_.insert({incident.kind, incident.subject});
    const bool awaits = awaits_links(incident);
    if (is_outage(incident.kind) && (!awaits || incident.kind == IncidentKind::outage))
      remember_dark_hosts(incident);
    if (incident.kind != IncidentKind::link && !is_shared_part(incident.kind) && !awaits) return;
    for (const std::string& id : incident.links) {
      if (incident.kind == IncidentKind::outage && !is_on_its_way_back(incident, id)) continue;
      const Incident*& known = former_[id];
      if (!known || traits(incident.kind).scope < traits(known->kind).scope) known = &incident;
    }
  }

  // An outage can last for days, and does not explain what has failed anew in that time.
  bool is_on_its_way_back(const Incident& outage, const std::string& link) const {
    if (std::binary_search(outage.still_bad.begin(), outage.still_bad.end(), link)) return true;
    const LinkEntry* found = state_.find_link(link);
    if (!found || !is_lost(found)) return false;
    const LinkEntry& entry = *found;
    return std::ranges::any_of(entry.memory->outages, [&](const Outage& down) {
      return down.ended && entry.memory->last_read_since - *down.ended <= state_.limits(entry).reboot_grace;
    });
  }

  // Hosts take longer to start than their switch. If several stay dark, they went down with it.
  void remember_dark_hosts(const Incident& incident) {
    if (incident.kind == IncidentKind::host_down || incident.state != IncidentState::open) return;
    std::set<std::string_view> hosts;
    std::vector<const LinkEntry*> links;
    for (const std::string& id : incident.still_bad) {
      const LinkEntry* found = state_.find_link(id);
      if (!found || !is_lost(found)) continue;
      if (const std::string* host = dark_host(state_, *found)) {
        hosts.insert(*host);
        links.push_back(found);
      }
    }
    if (hosts.size() < 2 && incident.kind != IncidentKind::outage) return;
    for (const LinkEntry* entry : links) left_dark_[entry] = &incident;
  }

  // Links train one after another. Those that are left when the others have stopped coming are faults of
  // their own.
  bool awaits_links(const Incident& incident) const {
    if (!is_outage(incident.kind)) return false;
    const auto unit = state_.units.find(unit_of_subject(state_, incident.subject));
    if (unit != state_.units.end() && in_grace(state_, unit->second, read_until(state_, incident)))
      return true;
    return std::ranges::any_of(incident.links, [&](const std::string& id) {
      const LinkEntry* found = state_.find_link(id);
      return found && !found->is_troubled() && has_signal(found->link->state) &&
             state_.read_until(*found) < found->link->since + state_.limits(*found).reboot_grace;
    });
  }

  // A link that came back, and now ails in another way than those that have not, has a new fault.
  bool is_relapse(const Incident& incident, const LinkEntry& entry) const {
    const Reason symptom = entry.link->reasons.front().code;
    return incident.state != IncidentState::open || symptom == Reason::flaps ||
           std::ranges::any_of(incident.still_bad, [&](const std::string& id) {
             const LinkEntry* other = state_.find_link(id);
             return other && (other->link->has_reason(symptom) || other->link->has_reason(Reason::flaps));
           });
  }

  Found former_cause(const LinkEntry& entry) const {
    if (const auto dark = left_dark_.find(&entry); dark != left_dark_.end())
      return CauseKey{IncidentKind::outage, dark->second->subject};
    const auto found = former_.find(entry.link->id);
    if (found == former_.end()) return std::nullopt;
    const Incident& incident = *found->second;
    if (is_outage(incident.kind) ? !is_lost(&entry) : entry.link->status == Status::unknown)
      return std::nullopt;
    if (is_shared_part(incident.kind) && !is_relapse(incident, entry)) return std::nullopt;
    // One that opened with this very trouble may yet prove to be part of a larger one.
    if (incident.kind == IncidentKind::link && onset_of(entry).time <= incident.opened &&
        state_.read_until(entry) <= incident.opened + state_.limits(entry).recovering &&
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
      // No GPU is to blame for what all of them have.
      const auto& all = card->info.host.empty() ? cards : state_.hosts.at(card->info.host);
      const auto is_gpu = [](const DeviceEntry* device) { return device->info.kind == Kind::gpu; };
      const bool is_of_board = is_gpu(card) && std::ranges::count_if(all, is_gpu) > 2 &&
                               std::ranges::all_of(all, [&](const DeviceEntry* other) {
                                 return !is_gpu(other) || (has_failed_whole(*other) &&
                                                           is_off_the_bus(other) == is_off_the_bus(card));
                               });
      const CauseKey key =
          is_of_board ? CauseKey{IncidentKind::gpu_board, card->info.host}
                      : CauseKey{card->info.kind == Kind::gpu ? IncidentKind::gpu : IncidentKind::adapter,
                                 card->info.id};
      for (LinkEntry* entry : card->links) {
        const bool apart = entry->link->wire.fabric == Fabric::pcie && entry->link->status != Status::failed;
        if (!apart && links_.erase(entry) > 0) causes_[key].insert(entry);
      }
    }
  }

  // Each of the hosts' reports takes the other's devices out of sight.
  void add_name_clashes() {
    for (const std::string& key : state_.unsettled_units) {
      if (!state_.units.at(key).clashes_until) continue;
      LinkSet& taken = causes_[{IncidentKind::name_clash, host_of_unit(key)}];
      for (LinkEntry* entry : links_of_unit(state_, key)) {
        if (entry->link->status == Status::unknown && links_.erase(entry) > 0) taken.insert(entry);
      }
    }
  }

  void add_blind_sources() {
    for (const std::string& source : state_.blind_sources) {
      if (has_lost_its_cards(state_.sources.at(source))) continue;
      // Its driver may load after the agent starts.
      const auto host = state_.units.find(host_unit(state_.source(source).host));
      if (host == state_.units.end() || !in_grace(state_, host->second, state_.source(source).time))
        causes_[{IncidentKind::monitor_blind, source}];
    }
  }

  // A sweep that finds no subnet manager and not one active link need not wait a minute to say so.
  void add_lost_subnet_managers() {
    std::set<std::string> ids;
    if (state_.reporting) ids.insert(state_.reporting->info.id);
    for (const CauseKey& key : open_) {
      if (key.first == IncidentKind::subnet_manager && state_.sources.contains(key.second))
        ids.insert(key.second);
    }
    for (const std::string& id : ids) {
      const SourceEntry& source = state_.sources.at(id);
      const std::vector<Failure>& failures = source.info.coverage.failures;
      if (!source.info.host.empty() ||
          std::ranges::none_of(failures, [](const Failure& f) { return f.code == "no_subnet_manager"; }) ||
          std::ranges::any_of(source.links,
                              [](const LinkEntry* entry) { return entry->link->state == PortState::up; }))
        continue;
      for (LinkEntry* entry : source.links) {
        if (entry->link->state == PortState::init) causes_[{IncidentKind::subnet_manager, id}].insert(entry);
      }
    }
  }

  // One report may have caught a driver as it loads, so it takes two.
  void add_unaccounted() {
    for (const auto& [subject, listings] : state_.unaccounted.by_subject()) {
      const CauseKey key{IncidentKind::unaccounted, subject};
      const auto host = state_.units.find(host_unit(subject));
      for (const auto& [source, listing] : listings) {
        const bool is_booting =
            host != state_.units.end() && in_grace(state_, host->second, state_.source(source).time);
        if (open_.contains(key) || (listing.has_lasted && !is_booting)) causes_[key];
      }
    }
  }

  // It takes in each of its further outages. So that it does not come and go, it ends one reboot lower.
  void add_rebooting() {
    for (const std::string& key : state_.unsettled_units) {
      const Unit& unit = state_.units.at(key);
      const CauseKey cause{IncidentKind::rebooting, state_.devices.contains(key) ? key : host_of_unit(key)};
      const int limit = state_.thresholds.of(unit.fabric).reboots - (open_.contains(cause) ? 1 : 0);
      if (std::ssize(unit.reboots) < std::max(limit, 1)) continue;
      LinkSet links = links_of_unit(state_, key);
      for (const IncidentKind kind : {IncidentKind::switch_down, IncidentKind::host_down}) {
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
  std::unordered_map<const LinkEntry*, const Incident*> left_dark_;
};

}  // namespace

Causes find_causes(const State& state) { return CauseFinder(state).run(); }

std::string unit_of_subject(const State& state, const std::string& subject) {
  return state.devices.contains(subject) ? subject : host_unit(subject);
}

bool has_expired(const State& state, const Incident& incident) {
  constexpr Duration kLongestAwaited = std::chrono::days{1};  // its sources may never report again
  if (!incident.recovered) return false;
  const Time due = *incident.recovered + state.thresholds.of(incident.fabric).recovering;
  return state.view.time >= due &&
         (state.view.time >= due + kLongestAwaited || read_until(state, incident) >= due);
}

}  // namespace fabscope
