#include "health/staleness.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "graph/text.h"

namespace fabscope {
namespace {

// The source that fell silent last, if all of the link's have.
const Source* last_to_fall_silent(const View& view, const Link& link, Time now) {
  const Source* last = nullptr;
  for (const std::string& id : link.sources) {
    const Source* source = view.sources.find(id);
    if (!source || !source->silent_at(now)) return nullptr;
    if (!last || source->silent_after > last->silent_after) last = source;
  }
  return last;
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
  Incident incident{.id = incident_id("monitor_blind", source.id, *source.silent_after),
                    .kind = "monitor_blind",
                    .subject = source.id,
                    .opened = *source.silent_after,
                    .fabric = view.links.find(links.front())->wire.fabric,
                    .hosts = {hosts.begin(), hosts.end()},
                    .summary = fmt::format("source {} has not reported since {}: {} unknown", source.id,
                                           format_time(source.time), counted(links.size(), "link")),
                    .action = "Check that the fabscope process behind this source is running."};
  incident.links = std::move(links);
  return incident;
}

}  // namespace

View aged(View view, Time now) {
  bool any_silent = false;
  view.sources.for_each([&](const Source& source) { any_silent |= source.silent_at(now); });
  if (!any_silent) return view;

  const View before = view;
  std::map<std::string, std::vector<std::string>> links_by_source;
  before.links.for_each([&](const Link& link) {
    const Source* source = last_to_fall_silent(before, link, now);
    if (!source || link.has_reason("not_monitored")) return;
    view.links.put(stale_link(link, *source));
    links_by_source[source->id].push_back(link.id);
  });
  before.incidents.for_each([&](const Incident& incident) {
    if (incident.kind == "monitor_blind" && links_by_source.contains(incident.subject)) {
      view.incidents.erase(incident.id);
    }
  });
  for (auto& [source, links] : links_by_source) {
    view.incidents.put(silence_incident(view, *view.sources.find(source), std::move(links)));
  }
  return view;
}

}  // namespace fabscope
