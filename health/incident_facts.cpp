#include "health/incident_facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "graph/text.h"
#include "health/incident_text.h"
#include "health/together.h"

namespace fabscope {
namespace {

using Ids = std::vector<std::string>;

Ids either(const Ids& a, const Ids& b) {
  Ids all;
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(all));
  return all;
}

Ids without(const Ids& a, const Ids& b) {
  Ids rest;
  std::set_difference(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(rest));
  return rest;
}

void drop_the_healed(const State& state, Ids& links) {
  std::erase_if(links, [&](const std::string& id) {
    const auto found = state.links.find(id);
    return found == state.links.end() || !found->second.is_troubled();
  });
}

Status worse(Status a, Status b) { return gravity(a) >= gravity(b) ? a : b; }

// A link with no reading is given the benefit of the doubt, unless a dead switch or host explains it.
bool may_work(const State& state, const LinkEntry& entry) {
  if (entry.link->state != PortState::unknown)
    return has_signal(entry.link->state) && !entry.link->has_reason("inactive");
  return std::none_of(entry.devices.begin(), entry.devices.end(), [&](const DeviceEntry* device) {
    const auto unit = device ? state.units.find(device->info.id) : state.units.end();
    return unit != state.units.end() && unit->second.away_since;
  });
}

const DeviceEntry* far_device(const LinkEntry& entry, const DeviceEntry* near) {
  return entry.devices[entry.devices[0] == near ? 1 : 0];
}

bool has_working_trunk(const State& state, const DeviceEntry* device) {
  return std::any_of(device->links.begin(), device->links.end(), [&](const LinkEntry* entry) {
    const DeviceEntry* far = far_device(*entry, device);
    return far && far != device && far->is_switch() && may_work(state, *entry);
  });
}

std::set<std::string> hosts_on(const DeviceEntry* device) {
  std::set<std::string> hosts;
  for (const LinkEntry* entry : device->links) {
    const DeviceEntry* far = far_device(*entry, device);
    if (far && !far->info.host.empty()) hosts.insert(far->info.host);
  }
  return hosts;
}

// Switches that are still seen, and that these links leave with no way out. Where two leaves were joined only
// to each other, neither is the one that is out.
std::set<const DeviceEntry*> stranded_by(const State& state, const LinkSet& links) {
  std::set<const DeviceEntry*> stranded;
  for (const LinkEntry* entry : links) {
    const auto is_switch = [](const DeviceEntry* device) { return device && device->is_switch(); };
    if (!is_switch(entry->devices[0]) || !is_switch(entry->devices[1]) || may_work(state, *entry)) continue;
    for (const DeviceEntry* device : entry->devices) {
      if (device->sightings.empty() || stranded.contains(device) || has_working_trunk(state, device))
        continue;
      const DeviceEntry* far = far_device(*entry, device);
      if (has_working_trunk(state, far) || hosts_on(far).empty()) stranded.insert(device);
    }
  }
  return stranded;
}

// Where a host has InfiniBand, its Ethernet is for management, and neither saves it nor cuts it off.
bool is_cut_off(const State& state, const std::string& host, const LinkSet& links, bool are_dead,
                const std::set<const DeviceEntry*>& stranded) {
  std::map<Fabric, std::vector<LinkEntry*>> networks;
  for (const DeviceEntry* device : state.hosts.at(host)) {
    for (LinkEntry* entry : device->links) {
      if (!is_inside_host(entry->link->wire.fabric)) networks[entry->link->wire.fabric].push_back(entry);
    }
  }
  if (networks.empty()) return false;
  const std::vector<LinkEntry*>& own = networks.begin()->second;
  const auto leads_nowhere = [&](const LinkEntry* entry) {
    return stranded.contains(entry->devices[0]) || stranded.contains(entry->devices[1]);
  };
  return std::any_of(own.begin(), own.end(),
                     [&](LinkEntry* entry) { return links.contains(entry) || leads_nowhere(entry); }) &&
         std::none_of(own.begin(), own.end(), [&](LinkEntry* entry) {
           return may_work(state, *entry) && !leads_nowhere(entry) && !(are_dead && links.contains(entry));
         });
}

void measure_links(const LinkSet& links, Incident& incident) {
  const bool awaits_manager = incident.kind == "subnet_manager";
  incident.severity = awaits_manager                 ? Status::degraded
                      : incident.kind == "rebooting" ? Status::flapping
                                                     : Status::unknown;
  incident.still_bad.clear();
  Ids ids;
  for (const LinkEntry* entry : links) {
    const Link& link = *entry->link;
    if (ids.empty() || link.wire.fabric != Fabric::pcie) incident.fabric = link.wire.fabric;
    ids.push_back(link.id);
    incident.severity = worse(incident.severity, link.status);
    if (entry->is_troubled() || awaits_manager) incident.still_bad.push_back(link.id);
  }
  std::sort(ids.begin(), ids.end());
  std::sort(incident.still_bad.begin(), incident.still_bad.end());
  incident.links = incident.kind == "link" ? ids : either(incident.links, ids);
}

void measure_hosts(const State& state, const LinkSet& links, Incident& incident) {
  std::set<std::string> hosts;
  for (const LinkEntry* entry : links) {
    for (const DeviceEntry* device : entry->devices) {
      if (device && !device->info.host.empty()) hosts.insert(device->info.host);
    }
  }
  const std::set<const DeviceEntry*> stranded = stranded_by(state, links);
  for (const DeviceEntry* device : stranded) hosts.merge(hosts_on(device));
  incident.hosts = either(incident.hosts, {hosts.begin(), hosts.end()});
  incident.cut_off.clear();
  const bool are_dead = is_outage(incident.kind) || incident.kind == "subnet_manager";
  const bool only_unread = is_blind_spot(incident.kind);
  for (const std::string& host : hosts) {
    if (!only_unread && is_cut_off(state, host, links, are_dead, stranded)) incident.cut_off.push_back(host);
  }
  incident.gpus = 0;
  for (const std::string& host : incident.hosts) {
    const auto found = state.hosts.find(host);
    if (found == state.hosts.end()) continue;
    for (const DeviceEntry* device : found->second) incident.gpus += device->info.kind == Kind::gpu ? 1 : 0;
  }
}

// Links that drop together may only have been cut off. A restart shows in the boot id or the counters.
void note_reboot(const State& state, Incident& incident) {
  if (incident.rebooted || !(is_outage(incident.kind) || incident.kind == "rebooting")) return;
  const auto found = state.units.find(unit_of_subject(state, incident.subject));
  if (found == state.units.end()) return;
  const Unit& unit = found->second;
  if (unit.away_since || !unit.back_at || (unit.signs & (Unit::new_boot | Unit::counters_reset)) == 0) return;
  incident.rebooted = unit.back_at;
  add_milestone(incident, state.now(),
                (unit.signs & Unit::new_boot) != 0 ? "it rebooted: it has a new boot id"
                                                   : "it rebooted: its data counters started again");
}

void raise_peak(const LinkSet& links, Incident& incident) {
  Peak& peak = incident.peak;
  // A cable that is out for repair, or repaired, is remembered for what was wrong with it.
  const bool is_news = incident.kind == "link"
                           ? !(*links.begin())->memory->in_repair && incident.remedy != "watch"
                           : incident.kind == "rebooting" || incident.still_bad.size() >= peak.links;
  if (is_news || peak.summary.empty()) {
    peak.links = incident.still_bad.size();
    peak.summary = incident.summary;
    peak.action = incident.action;
    peak.remedy = incident.remedy;
  }
  peak.severity = worse(peak.severity, incident.severity);
  peak.cut_off = either(peak.cut_off, incident.cut_off);
}

// Nothing if only a count within the summary has moved.
std::string news(const State& state, const Incident& old, const Incident& incident) {
  if (old.kind.empty()) return "opened: " + incident.summary;
  if (old.state != IncidentState::open) return "reopened: " + incident.summary;
  if (old.kind != incident.kind || incident.kind == "link") {
    const bool same =
        old.kind == incident.kind && old.severity == incident.severity && old.remedy == incident.remedy;
    return same ? "" : incident.summary;
  }
  const Ids& bad = incident.still_bad;
  if (const Ids more = without(bad, old.still_bad); !more.empty())
    return fmt::format("{} more in trouble: {}", more.size(), name_links(state, more));
  if (bad.size() == old.still_bad.size()) return "";
  return fmt::format("{} back{}", counted(old.still_bad.size() - bad.size(), "link"),
                     bad.empty() ? "" : "; not yet: " + name_links(state, bad));
}

}  // namespace

void refresh_incident(const State& state, const CauseKey& key, const LinkSet& links, Incident& incident) {
  const Incident old{.kind = incident.kind,
                     .state = incident.state,
                     .severity = incident.severity,
                     .remedy = incident.remedy,
                     .still_bad = std::move(incident.still_bad)};
  if (old.kind != key.first) {
    incident.links.clear();
    incident.hosts.clear();
    incident.peak = {};
  }
  std::tie(incident.kind, incident.subject) = key;
  incident.reopened += old.state == IncidentState::open ? 0 : 1;
  incident.state = IncidentState::open;
  incident.recovered.reset();
  measure_links(links, incident);
  if (is_shared_part(old.kind) && old.kind == incident.kind) {
    // A link that an outage hides has not come back.
    Ids hidden = old.still_bad;
    drop_the_healed(state, hidden);
    incident.still_bad = either(incident.still_bad, hidden);
  }
  measure_hosts(state, links, incident);
  if (!old.kind.empty()) note_reboot(state, incident);
  describe_incident(state, links, incident);
  raise_peak(links, incident);
  if (std::string text = news(state, old, incident); !text.empty())
    add_milestone(incident, state.now(), std::move(text));
}

void recover_incident(const State& state, Incident& incident) {
  drop_the_healed(state, incident.still_bad);
  note_reboot(state, incident);
  if (incident.state != IncidentState::open) return;
  incident.state = IncidentState::recovering;
  incident.recovered = state.now();
  if (const Peak& peak = incident.peak; !peak.summary.empty()) {
    incident.summary = peak.summary;
    incident.action = peak.action;
    incident.remedy = peak.remedy;
    incident.severity = peak.severity;
    incident.cut_off = peak.cut_off;
  }
}

void add_milestone(Incident& incident, Time time, std::string text) {
  constexpr std::ptrdiff_t kFirstKept = 4;
  std::vector<Milestone>& timeline = incident.timeline;
  if (timeline.size() >= kMaxMilestones) timeline.erase(timeline.begin() + kFirstKept);
  timeline.push_back({time, std::move(text)});
}

}  // namespace fabscope
