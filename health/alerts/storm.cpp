#include "health/alerts/storm.h"

#include <fmt/format.h>

#include <map>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope {

Incident storm_of(std::span<const Incident* const> incidents, Time began) {
  const Incident& worst = *incidents.front();
  Incident storm{.id = incident_id(IncidentKind::storm, "server", began),
                 .kind = IncidentKind::storm,
                 .subject = "server",
                 .opened = began,
                 .fabric = worst.fabric,
                 .action = "So many faults at once have a common cause. List them with: fabscope incidents",
                 .remedy = Remedy::list_incidents};
  std::map<std::string_view, int> kinds;
  for (const Incident* incident : incidents) {
    ++kinds[name_of(incident->kind)];
    append(storm.links, incident->links);
    append(storm.hosts, incident->hosts);
    append(storm.cut_off, incident->cut_off);
    if (gravity(incident->severity) > gravity(storm.severity)) storm.severity = incident->severity;
  }
  for (auto* names : {&storm.links, &storm.hosts, &storm.cut_off}) sort_unique(*names);
  std::vector<std::string> counts;
  for (const auto& [kind, count] : kinds) counts.push_back(fmt::format("{} {}", count, kind));
  storm.summary = fmt::format("{} more than can be told one by one ({}): {}, {} touched, {} cut off",
                              counted(incidents.size(), "incident"), fmt::join(counts, ", "),
                              counted(storm.links.size(), "link"), counted(storm.hosts.size(), "host"),
                              storm.cut_off.size());
  return storm;
}

}  // namespace fabscope
