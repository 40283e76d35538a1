#include "health/alerts/storm.h"

#include <fmt/format.h>

#include <map>
#include <set>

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
  std::set<std::string> links;
  std::set<std::string> hosts;
  std::set<std::string> cut_off;
  for (const Incident* incident : incidents) {
    ++kinds[name_of(incident->kind)];
    links.insert(incident->links.begin(), incident->links.end());
    hosts.insert(incident->hosts.begin(), incident->hosts.end());
    cut_off.insert(incident->cut_off.begin(), incident->cut_off.end());
    if (gravity(incident->severity) > gravity(storm.severity)) storm.severity = incident->severity;
  }
  storm.links.assign(links.begin(), links.end());
  storm.hosts.assign(hosts.begin(), hosts.end());
  storm.cut_off.assign(cut_off.begin(), cut_off.end());
  std::vector<std::string> counts;
  counts.reserve(kinds.size());
  for (const auto& [kind, count] : kinds) counts.push_back(fmt::format("{} {}", count, kind));
  storm.summary = fmt::format("{} more than can be told one by one ({}): {}, {} touched, {} cut off",
                              counted(incidents.size(), "incident"), fmt::join(counts, ", "),
                              counted(links.size(), "link"), counted(hosts.size(), "host"), cut_off.size());
  return storm;
}

}  // namespace fabscope
