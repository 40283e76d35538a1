#include "health/incidents/facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/ranges.h"
#include "base/text.h"
#include "health/incidents/cut_off.h"
#include "health/incidents/outages.h"
#include "health/incidents/text.h"
#include "health/incidents/together.h"
#include "health/rules/managers.h"
#include "health/topology/inventory.h"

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
    const LinkEntry* found = state.find_link(id);
    return !found || !found->is_troubled();
  });
}

Status worse(Status a, Status b) { return gravity(a) >= gravity(b) ? a : b; }

void measure_links(const LinkSet& links, Incident& incident) {
  const bool awaits_manager = incident.kind == IncidentKind::subnet_manager;
  const bool is_moved = incident.kind == IncidentKind::moved;
  incident.severity = awaits_manager || is_moved                 ? Status::degraded
                      : incident.kind == IncidentKind::rebooting ? Status::flapping
                                                                 : Status::unknown;
  incident.still_bad.clear();
  Ids ids;
  for (const LinkEntry* entry : links) {
    const Link& link = *entry->link;
    if (ids.empty() || link.wire.fabric != Fabric::pcie) incident.fabric = link.wire.fabric;
    ids.push_back(link.id);
    if (!is_moved) incident.severity = worse(incident.severity, link.status);
    if (entry->is_troubled() || awaits_manager || is_moved) incident.still_bad.push_back(link.id);
  }
  std::sort(ids.begin(), ids.end());
  std::sort(incident.still_bad.begin(), incident.still_bad.end());
  incident.links = incident.kind == IncidentKind::link ? ids : either(incident.links, ids);
}

void measure_hosts(const State& state, const LinkSet& links, Incident& incident) {
  std::set<std::string> hosts = hosts_at(links);
  if (incident.kind == IncidentKind::name_clash ||
      (incident.kind == IncidentKind::unaccounted && !state.sources.contains(incident.subject)))
    hosts.insert(incident.subject);
  const std::set<std::string> stranded = hosts_stranded_by(state, links);
  hosts.insert(stranded.begin(), stranded.end());
  incident.hosts = either(incident.hosts, {hosts.begin(), hosts.end()});
  incident.cut_off.clear();
  const bool are_dead = is_outage(incident.kind) || incident.kind == IncidentKind::subnet_manager;
  const bool only_unread =
      is_blind_spot(incident.kind) || links.empty() || incident.kind == IncidentKind::moved;
  for (const std::string& host : hosts) {
    if (!only_unread && is_cut_off(state, host, links, are_dead, stranded.contains(host)))
      incident.cut_off.push_back(host);
  }
  incident.gpus = 0;
  for (const std::string& host : incident.hosts) {
    if (const DeviceSet* devices = value_at(state.hosts, host))
      incident.gpus += std::ranges::count_if(*devices, &DeviceEntry::is_gpu);
  }
}

// Links that drop together may only have been cut off. A restart shows in the boot id or the counters.
void note_reboot(const State& state, Incident& incident) {
  if (incident.rebooted || !(is_outage(incident.kind) || incident.kind == IncidentKind::rebooting)) return;
  const Unit* unit = state.units.find(unit_of_subject(state, incident.subject));
  if (!unit || unit->away_since || !unit->back_at) return;
  if ((unit->signs & (Unit::new_boot | Unit::counters_reset)) == 0) return;
  incident.rebooted = unit->back_at;
  add_milestone(incident, state.now(),
                (unit->signs & Unit::new_boot) != 0 ? "it rebooted: it has a new boot id"
                                                    : "it rebooted: its data counters started again");
}

void raise_peak(const LinkSet& links, Incident& incident) {
  Peak& peak = incident.peak;
  // A cable that is out for repair, or repaired, is remembered for what was wrong with it.
  const auto is_out = [](const LinkMemory& memory) {
    return !memory.repair_log.empty() && memory.repair_log.front().is_under_repair();
  };
  const bool is_news =
      incident.kind == IncidentKind::link
          ? !is_out(*(*links.begin())->memory) && incident.remedy != Remedy::watch
          : incident.kind == IncidentKind::rebooting || incident.still_bad.size() >= peak.links;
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
  if (old.state != IncidentState::open) return "reopened: " + incident.summary;
  if (old.kind != incident.kind || incident.kind == IncidentKind::link) {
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
  const bool is_new = incident.summary.empty();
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
  const SourceEntry* sweep =
      key.first == IncidentKind::subnet_manager ? value_at(state.sources, key.second) : nullptr;
  if (sweep && mismanaged(sweep->info)) incident.severity = Status::failed;
  if (is_shared_part(old.kind) && old.kind == incident.kind) {
    // A link that an outage hides has not come back.
    Ids hidden = old.still_bad;
    drop_the_healed(state, hidden);
    incident.still_bad = either(incident.still_bad, hidden);
  }
  measure_hosts(state, links, incident);
  if (!is_new) note_reboot(state, incident);
  if (incident.kind != IncidentKind::outage) incident.members.clear();
  const std::string stage =
      incident.kind == IncidentKind::outage ? follow_members(state, links, incident) : "";
  describe_incident(state, links, incident);
  raise_peak(links, incident);
  std::string text = !stage.empty() ? stage
                     : is_new       ? "opened: " + incident.summary
                                    : news(state, old, incident);
  if (!text.empty()) add_milestone(incident, state.now(), std::move(text));
}

void recover_incident(const State& state, Incident& incident) {
  drop_the_healed(state, incident.still_bad);
  note_reboot(state, incident);
  if (incident.state != IncidentState::open) return;
  if (std::string stage = incident.kind == IncidentKind::outage ? follow_members(state, {}, incident) : "";
      !stage.empty())
    add_milestone(incident, state.now(), std::move(stage));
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
