#include "query/fabric/incidents.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"
#include "query/fabric/lists.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"
#include "storage/records/incident_notes.h"

namespace fabscope::query {
namespace {

std::optional<Incident> find_incident(const Parameters& asked, const std::string& id) {
  std::optional<Incident> found;
  const auto look_at = [&](const Incident& incident) {
    if (incident.id == id || contains(incident.merged, id)) found = incident;
  };
  asked.view().incidents.for_each(look_at);
  if (found || !asked.context().history) return found;
  for (const Incident& closed : asked.history().closed_incidents(Time::min(), asked.moment()))
    look_at(closed);
  return found;
}

// Those that are open or recovering, and only if there is none such, the closed ones.
std::set<std::string> ids_starting_with(const Parameters& asked, const std::string& start) {
  std::set<std::string> ids;
  const auto look_at = [&](const Incident& incident) {
    if (incident.id.starts_with(start)) ids.insert(incident.id);
  };
  asked.view().incidents.for_each(look_at);
  if (!ids.empty() || !asked.context().history) return ids;
  for (const Incident& closed : asked.history().closed_incidents(Time::min(), asked.moment()))
    look_at(closed);
  return ids;
}

std::optional<Incident> incident_called(const Parameters& asked, const std::string& typed) {
  const std::string id = lower(trim(typed));
  // `show` asks about every name, and most are no incident's.
  if (!id.starts_with('i') || !parse_hex(id.substr(1))) return std::nullopt;
  if (auto incident = find_incident(asked, id)) return incident;
  const std::set<std::string> longer = ids_starting_with(asked, id);
  if (longer.size() > 1) {
    throw Error(fmt::format("{} is the start of {}, such as {} and {}", in_quotes(typed),
                            counted(longer.size(), "incident"), *longer.begin(), *longer.rbegin()));
  }
  return longer.empty() ? std::nullopt : find_incident(asked, *longer.begin());
}

// The record has how the user was let in after the name: "ana (admin token from ::1)".
bool is_own_doing(const storage::IncidentNote& note) {
  return !note.owner.empty() && (note.user == note.owner || note.user.starts_with(note.owner + " ("));
}

std::vector<api::IncidentNote> notes_of(const Parameters& asked, const Incident& incident) {
  std::vector<api::IncidentNote> notes;
  if (!asked.context().history) return notes;
  std::vector<std::string> ids = incident.merged;
  ids.push_back(incident.id);
  for (const std::string& id : ids) {
    for (const storage::IncidentNote& note :
         storage::notes_of_incident(asked.history(), id, asked.time("at").value_or(Time::max()))) {
      using enum api::NoteAct;
      notes.push_back({note.time, note.user,
                       !note.sets_owner     ? noted
                       : note.owner.empty() ? released
                                            : took,
                       note.sets_owner ? note.owner : "", note.text, note.sets_owner && is_own_doing(note)});
    }
  }
  std::ranges::stable_sort(notes, {}, &api::IncidentNote::time);
  return notes;
}

api::ShownIncident one_incident(const Parameters& asked) { return the_incident(asked, asked.id()); }

}  // namespace

api::ShownIncident the_incident(const Parameters& asked, const std::string& id) {
  if (auto detail = incident_detail(asked, id)) return std::move(*detail);
  refuse_name("no incident", id, ids_in(asked.view().incidents));
}

std::optional<api::ShownIncident> incident_detail(const Parameters& asked, const std::string& id) {
  const std::optional<Incident> incident = incident_called(asked, id);
  if (!incident) return std::nullopt;
  api::ShownIncident detail{to_api(asked, *incident), {}, incident->merged};
  detail.notes = notes_of(asked, *incident);
  for (const Milestone& line : incident->timeline) detail.timeline.push_back({line.time, line.text});
  for (const std::string& link_id : incident->still_bad) {
    // A closed incident's leftovers may have been repaired since.
    const Link* link = asked.view().links.find(link_id);
    if (link && (incident->state == IncidentState::open || link->status != Status::healthy))
      detail.bad_links.push_back(to_api(asked.view(), *link));
  }
  return detail;
}

template <>
std::vector<Route> routes_of<Feature::incidents>() {
  return {{.path = "incidents",
           .summary = "Incidents, one for each cause, the most harmful first",
           .parameters = {"at", "status", "fabric", "host", "device", "limit", "cursor", "state", "kind",
                          "since"},
           .handler = handler<incidents, Format::table, Format::csv>(),
           .command = "incidents",
           .descriptions = {{"since", "Leave out those that closed before this time"}}},
          {.path = "incidents/{id}",
           .summary = "One incident: its timeline, the hosts that it hurt, and what has not come back",
           .parameters = {"at"},
           .handler = handler<one_incident, Format::table>(),
           .command = "incidents"}};
}

}  // namespace fabscope::query
