#include "health/staleness.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/ranges.h"
#include "base/text.h"
#include "health/incidents/outages.h"

namespace fabscope {
namespace {

// The source that fell silent last, if all of the link's have.
const Source* last_to_fall_silent(const View& view, const Link& link, Time now) {
  const Source* last = nullptr;
  for (const std::string& id : link.sources) {
    const Source* source = view.sources.find(id);
    if (source && source->silent_at(now) && (!last || source->silent_after > last->silent_after))
      last = source;
  }
  const auto is_gone = [&](const std::string& id) {
    const Source* source = view.sources.find(id);
    return source && (source->silent_at(now) || source->is_superseded_by(*last));
  };
  return last && std::ranges::all_of(link.sources, is_gone) ? last : nullptr;
}

Link stale_link(Link link, const Source& source) {
  std::string text = fmt::format("no report from {} since {}", source.id, format_second(source.time));
  if (link.status != Status::unknown) {
    text += fmt::format("; it was {} then", name_of(link.status));
    link.since = *source.silent_after;
  }
  link.status = Status::unknown;
  link.state = PortState::unknown;
  link.rate = {};
  link.speed = {};
  link.reasons = {{Reason::stale, std::move(text)}};
  link.notes = {};
  return link;
}

Incident silence_incident(const View& view, const Source& source, std::vector<std::string> links) {
  std::set<std::string> hosts;
  for (const std::string& id : links) {
    for (const End end : kEnds) {
      const KnownDevice* device = view.device_at(*view.links.find(id), end);
      if (device && !device->host.empty()) hosts.insert(device->host);
    }
  }
  const std::string subject = source.reporter();
  Incident incident{.id = incident_id(IncidentKind::monitor_blind, subject, *source.silent_after),
                    .kind = IncidentKind::monitor_blind,
                    .subject = subject,
                    .opened = *source.silent_after,
                    .fabric = view.links.find(links.front())->wire.fabric,
                    .hosts = {hosts.begin(), hosts.end()},
                    .summary = fmt::format("{} {} has not reported since {}: {} unknown",
                                           subject == source.id ? "source" : "the agent on", subject,
                                           format_second(source.time), counted(links.size(), "link")),
                    .action = "Check that its host is up, and that fabscope is running there.",
                    .remedy = Remedy::check_monitor};
  incident.timeline = {{incident.opened, "opened: " + incident.summary}};
  incident.still_bad = links;
  incident.links = std::move(links);
  return incident;
}

// A dead host's agent is silent too, and so is one that reported through the links that its host has lost.
bool explains_silence(const Incident& incident, const std::string& host, const Source& source) {
  // An agent starts some time after its host's links are back.
  if (((incident.kind == IncidentKind::host_down || incident.kind == IncidentKind::rebooting) &&
       incident.subject == host) ||
      contains(incident.members, host, &Member::id))
    return !incident.recovered || source.time < *incident.recovered;
  if (incident.state != IncidentState::open) return false;
  const Duration patience = *source.silent_after - source.time;
  return (is_outage(incident.kind) || has_sorted(incident.cut_off, host)) &&
         std::chrono::abs(source.time - incident.opened) <= patience;
}

void add_sorted(std::vector<std::string>& ids, const std::vector<std::string>& more) {
  append(ids, more);
  sort_unique(ids);
}

// Agents that fall silent together are one loss: of their hosts' power, or of their way to the server. Where
// no sweep sees those hosts, nothing tells which.
std::vector<Incident> join_silences(std::vector<Incident> silences) {
  const Limits limits;
  sort_by(silences, &Incident::opened);
  std::vector<Incident> joined;
  for (auto first = silences.begin(); first != silences.end();) {
    const auto end = std::find_if(first, silences.end(), [&](const Incident& other) {
      return other.opened - first->opened > limits.together_within;
    });
    if (end - first < limits.outage_hosts) {
      joined.push_back(std::move(*first++));
      continue;
    }
    Incident outage{
        .id = incident_id(IncidentKind::outage, kSilentAgents, first->opened),
        .kind = IncidentKind::outage,
        .subject = std::string(kSilentAgents),
        .opened = first->opened,
        .fabric = first->fabric,
        .action = "Check the power that these hosts share, and their network path to this server.",
        .remedy = Remedy::check_power};
    std::set<std::string> hosts;
    for (; first != end; ++first) {
      hosts.insert(first->subject);
      append(outage.links, first->links);
      outage.gpus += first->gpus;
    }
    sort_unique(outage.links);
    outage.still_bad = outage.links;
    outage.hosts.assign(hosts.begin(), hosts.end());
    for (const std::string& host : hosts) outage.members.push_back({host, host});
    outage.summary = fmt::format("the agents on {} fell silent together: {} unknown",
                                 name_members(outage.members), counted(outage.links.size(), "link"));
    outage.timeline = {{outage.opened, "opened: " + outage.summary}};
    joined.push_back(std::move(outage));
  }
  return joined;
}

// By their ids. The engine lists them within a tick, if it runs at all; until then they are looked for.
std::map<std::string_view, const Link*> links_of_silent_sources(const View& view, Time now) {
  std::map<std::string_view, const Link*> links;
  std::unordered_set<Interned> unlisted;
  view.sources.for_each([&](const Source& source) {
    if (!source.silent_at(now)) return;
    if (!source.stale_links) return void(unlisted.insert(source.id));
    for (const std::string& id : *source.stale_links) {
      if (const Link* link = view.links.find(id)) links.emplace(id, link);
    }
  });
  if (unlisted.empty()) return links;
  view.links.for_each([&](const Link& link) {
    if (std::ranges::any_of(link.sources, [&](const Interned& id) { return unlisted.contains(id); }))
      links.emplace(link.id, &link);
  });
  return links;
}

}  // namespace

View aged(View view, Time now) {
  const auto suspects = links_of_silent_sources(view, now);
  if (suspects.empty()) return view;

  const View before = view;
  struct Silence {
    const Source* source = nullptr;
    std::vector<std::string> links;
  };
  std::map<std::string, Silence> by_reporter;
  std::vector<std::shared_ptr<const Link>> stale;
  for (const auto& [id, link] : suspects) {
    const Source* source = last_to_fall_silent(before, *link, now);
    if (!source || link->has_reason(Reason::not_monitored)) continue;
    stale.push_back(std::make_shared<const Link>(stale_link(*link, *source)));
    by_reporter.try_emplace(source->reporter(), Silence{source}).first->second.links.push_back(link->id);
  }
  view.links.put_all(std::move(stale));
  std::unordered_map<Interned, std::uint64_t> gpus;
  before.devices.for_each([&](const KnownDevice& device) {
    if (device.kind == Kind::gpu) ++gpus[device.host];
  });
  std::set<std::string> explained;
  before.incidents.for_each([&](const Incident& incident) {
    if (incident.kind == IncidentKind::monitor_blind &&
        by_reporter.contains(before.reporter_of(incident.subject)))
      view.incidents.erase(incident.id);
    std::vector<std::string> links;
    for (const std::string& host : incident.hosts) {
      const auto silence = by_reporter.find(host);
      if (silence == by_reporter.end() || !explains_silence(incident, host, *silence->second.source))
        continue;
      append(links, silence->second.links);
      explained.insert(host);
    }
    // One link's incident stays that.
    if (links.empty() || incident.kind == IncidentKind::link) return;
    Incident whole = incident;
    add_sorted(whole.links, links);
    add_sorted(whole.still_bad, links);
    view.incidents.put(std::move(whole));
  });
  std::vector<Incident> of_agents;
  for (auto& [reporter, silence] : by_reporter) {
    if (explained.contains(reporter)) continue;
    Incident incident = silence_incident(view, *silence.source, std::move(silence.links));
    for (const std::string& host : incident.hosts) incident.gpus += gpus[host];
    if (silence.source->host.empty()) {
      view.incidents.put(std::move(incident));
    } else {
      of_agents.push_back(std::move(incident));
    }
  }
  for (Incident& incident : join_silences(std::move(of_agents))) view.incidents.put(std::move(incident));
  return view;
}

}  // namespace fabscope
