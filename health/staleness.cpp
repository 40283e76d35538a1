#include "health/staleness.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "graph/text.h"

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
  return last && std::all_of(link.sources.begin(), link.sources.end(), is_gone) ? last : nullptr;
}

Link stale_link(Link link, const Source& source) {
  std::string text = fmt::format("no report from {} since {}", source.id, format_time(source.time));
  if (link.status != Status::unknown) {
    text += fmt::format("; it was {} then", name_of(link.status));
    link.since = *source.silent_after;
  }
  link.status = Status::unknown;
  link.state = PortState::unknown;
  link.rate = {};
  link.speed.clear();
  link.reasons = {{"stale", std::move(text)}};
  link.notes.clear();
  return link;
}

Incident silence_incident(const View& view, const Source& source, std::vector<std::string> links) {
  std::set<std::string> hosts;
  for (const std::string& id : links) {
    for (const End end : kEnds) {
      const PortRef* port = view.links.find(id)->end(end);
      const KnownDevice* device = port ? view.devices.find(port->device) : nullptr;
      if (device && !device->host.empty()) hosts.insert(device->host);
    }
  }
  const std::string subject = reporter_of(source.id);
  Incident incident{.id = incident_id("monitor_blind", subject, *source.silent_after),
                    .kind = "monitor_blind",
                    .subject = subject,
                    .opened = *source.silent_after,
                    .fabric = view.links.find(links.front())->wire.fabric,
                    .hosts = {hosts.begin(), hosts.end()},
                    .summary = fmt::format("{} {} has not reported since {}: {} unknown",
                                           subject == source.id ? "source" : "the agent on", subject,
                                           format_time(source.time), counted(links.size(), "link")),
                    .action = "Check that its host is up, and that fabscope is running there.",
                    .remedy = "check_monitor"};
  incident.timeline = {{incident.opened, "opened: " + incident.summary}};
  incident.still_bad = links;
  incident.links = std::move(links);
  return incident;
}

// A dead host's agent is silent too, and so is one that reported through the links that its host has lost.
bool explains_silence(const Incident& incident, const std::string& host, const Source& source) {
  // An agent starts some time after its host's links are back.
  if ((incident.kind == "host_down" || incident.kind == "rebooting") && incident.subject == host)
    return !incident.recovered || source.time < *incident.recovered;
  if (incident.state != IncidentState::open) return false;
  const Duration patience = *source.silent_after - source.time;
  return std::binary_search(incident.cut_off.begin(), incident.cut_off.end(), host) &&
         std::chrono::abs(source.time - incident.opened) <= patience;
}

void add_sorted(std::vector<std::string>& ids, const std::vector<std::string>& more) {
  ids.insert(ids.end(), more.begin(), more.end());
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

std::string reporter_of(const std::string& source) {
  const std::string host = host_of_source(source);
  return host.empty() ? source : host;
}

View aged(View view, Time now) {
  std::unordered_set<std::string_view> silent;
  view.sources.for_each([&](const Source& source) {
    if (source.silent_at(now)) silent.insert(source.id);
  });
  if (silent.empty()) return view;

  const View before = view;
  struct Silence {
    const Source* source = nullptr;
    std::vector<std::string> links;
  };
  std::map<std::string, Silence> by_reporter;
  before.links.for_each([&](const Link& link) {
    if (std::none_of(link.sources.begin(), link.sources.end(),
                     [&](const auto& id) { return silent.contains(id); }))
      return;
    const Source* source = last_to_fall_silent(before, link, now);
    if (!source || link.has_reason("not_monitored")) return;
    view.links.put(stale_link(link, *source));
    Silence& silence = by_reporter.try_emplace(reporter_of(source->id), Silence{source}).first->second;
    silence.links.push_back(link.id);
  });
  std::map<std::string, std::uint64_t> gpus;
  before.devices.for_each([&](const KnownDevice& device) {
    if (device.kind == Kind::gpu) ++gpus[device.host];
  });
  std::set<std::string> explained;
  before.incidents.for_each([&](const Incident& incident) {
    if (incident.kind == "monitor_blind" && by_reporter.contains(reporter_of(incident.subject)))
      view.incidents.erase(incident.id);
    std::vector<std::string> links;
    for (const std::string& host : incident.hosts) {
      const auto silence = by_reporter.find(host);
      if (silence == by_reporter.end() || !explains_silence(incident, host, *silence->second.source))
        continue;
      links.insert(links.end(), silence->second.links.begin(), silence->second.links.end());
      explained.insert(host);
    }
    // One link's incident stays that.
    if (links.empty() || incident.kind == "link") return;
    Incident whole = incident;
    add_sorted(whole.links, links);
    add_sorted(whole.still_bad, links);
    view.incidents.put(std::move(whole));
  });
  for (auto& [reporter, silence] : by_reporter) {
    if (explained.contains(reporter)) continue;
    Incident incident = silence_incident(view, *silence.source, std::move(silence.links));
    for (const std::string& host : incident.hosts) incident.gpus += gpus[host];
    view.incidents.put(std::move(incident));
  }
  return view;
}

}  // namespace fabscope
