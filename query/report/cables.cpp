#include "query/report/cables.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "query/results.h"

namespace fabscope::query {
namespace {

// The only cable of a host looks the same whether it or the host is dead. Its action says to check both.
bool may_be_the_cable(const Incident& incident) {
  return incident.kind == IncidentKind::link && incident.remedy == Remedy::check_power;
}

bool is_handiwork(const Incident& incident) {
  return may_be_the_cable(incident) || (incident.remedy && traits(*incident.remedy).is_cable_work);
}

}  // namespace

std::vector<api::CableWork> cables_to_work_on(const Parameters& asked, const View& view) {
  // A bad cable is switched off while it waits for its repair, and that ends its incident.
  Time first_disabled = Time::max();
  view.links.for_each([&](const Link& link) {
    if (link.status == Status::disabled) first_disabled = std::min(first_disabled, link.since);
  });
  std::vector<Incident> incidents = asked.history().closed_incidents(first_disabled, view.time);
  view.incidents.for_each([&](const Incident& incident) { incidents.push_back(incident); });
  std::erase_if(incidents, [](const Incident& incident) { return !is_handiwork(incident); });
  std::ranges::sort(incidents, more_harmful);

  std::vector<api::CableWork> cables;
  std::set<std::string_view> listed;
  for (const Incident& incident : incidents) {
    for (const std::string& id : incident.links) {
      const Link* link = view.links.find(id);
      if (!link || !is_cable(view, *link)) continue;
      const bool waits = incident.state == IncidentState::open
                             ? is_bad(link->status)
                             : link->status == Status::disabled && link->since == incident.recovered;
      if (!waits || !listed.insert(id).second) continue;
      const api::Link cable = to_api(view, *link);
      const Module known = link->modules.empty() ? Module{} : link->modules.front().module;
      cables.push_back(
          {cable, may_be_the_cable(incident) ? Remedy::reseat : *incident.remedy, incident.action,
           incident.id,
           is_bad(link->status) ? render::why_text(cable) : "switched off after: " + incident.summary,
           known.part, api::rounded(known.length_m)});
    }
  }
  // In the order of a walk through the room, where that is known.
  const auto place = [](const api::CableWork& cable) -> const std::string& {
    return cable.a.place.empty() && cable.b ? cable.b->place : cable.a.place;
  };
  std::ranges::stable_sort(cables, [&](const api::CableWork& a, const api::CableWork& b) {
    return !place(a).empty() && (place(b).empty() || strverscmp(place(a).c_str(), place(b).c_str()) < 0);
  });
  return cables;
}

}  // namespace fabscope::query
