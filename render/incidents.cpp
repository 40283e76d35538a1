#include "base/ranges.h"
#include "base/text.h"
#include "graph/host_list.h"
#include "render/parts.h"

namespace fabscope::render {
namespace {

constexpr std::size_t kMostIncidents = 16;
constexpr std::size_t kMostNotes = 10;
constexpr std::size_t kMostLinks = 5;
constexpr std::size_t kMostMilestones = 8;

bool is_open(const api::Incident& incident) { return incident.state == IncidentState::open; }

std::string reboot_text(const api::Incident& incident) {
  if (incident.rebooted) return "yes, back at " + cell(incident.rebooted_at);
  return is_open(incident) && incident.still_bad.size() == incident.links.size()
             ? "not known; it has not come back"
             : "not proven; no new boot id, and no counter started again";
}

void write_facts(const api::ShownIncident& incident, Printer& out) {
  const auto fact = [&](const char* name, const std::string& value) {
    if (!value.empty()) out.line("  {:<10}{}", name, value);
  };
  if (is_open(incident)) fact("Next", incident.action);
  if (incident.taken) fact("Owner", cell(incident.owner) + ", since " + out.when(*incident.taken));
  if (incident.silenced) fact("Silenced", "yes; fabscope silences says until when");
  fact("Opened", out.when(incident.opened) +
                     (incident.reopened > 0 ? ", reopened " + counted(incident.reopened, "time") : ""));
  if (incident.recovered) fact("Recovered", out.when(*incident.recovered));
  if (is_outage(incident.kind) && incident.members.empty()) fact("Rebooted", reboot_text(incident));
  for (const bool is_back : {false, true}) {
    api::Names names;
    for (const api::Member& member : incident.members) {
      if (member.back.has_value() == is_back) names.push_back(member.name);
    }
    fact(is_back ? "Back" : "Down", hosts_text(names));
  }
  if (!incident.hosts.empty())
    fact("Hosts", hosts_text(incident.hosts) +
                      (incident.gpus ? "; agents report " + counted(*incident.gpus, "GPU") + " there" : ""));
  fact("Cut off", hosts_text(incident.cut_off));
  fact("Jobs", names_text(incident.jobs));
  const std::size_t bad = incident.bad_links.size();
  fact("Links", cell(incident.links.size()) + ", " + (bad == 0 ? "none still bad" : cell(bad) + " not back"));
}

void write_bad_links(std::vector<const api::Link*> links, Printer& out) {
  sort_by(links,
          [](const api::Link* link) { return std::pair(link->status == Status::unknown, place_of(*link)); });
  Table table({"STATUS", "NOT BACK", "WHY"});
  const auto placed = [](const api::FarEnd& end) {
    return end_text(end) + (end && !end->place.empty() ? " (" + cell(end->place) + ")" : "");
  };
  for (const api::Link* link : out.first(kMostLinks, links))
    table.add(link->status, placed(link->a) + " - " + placed(link->b), why_text(*link));
  out.table_apart(table);
  out.rest(links.size(), out.room(kMostLinks));
}

// How it began, and the latest.
void write_timeline(const std::vector<api::Milestone>& timeline, Printer& out) {
  const std::size_t skipped = timeline.size() - out.first(kMostMilestones, timeline).size();
  Table table({"TIME", "WHAT"});
  for (std::size_t i = 0; i < timeline.size(); ++i) {
    if (i < 2 || i >= 2 + skipped) {
      table.add(timeline[i].time, timeline[i].text);
    } else if (i == 2) {
      table.add("...", cell(skipped) + " more; --all lists them");
    }
  }
  out.table_apart(table);
}

void write_peoples_notes(const std::vector<api::IncidentNote>& notes, Printer& out) {
  Table table({"TIME", "BY", "NOTE"});
  for (const api::IncidentNote& note : notes) {
    const std::string deed = note.by_owner                        ? cell(note.owner) + " took it. "
                             : note.act == api::NoteAct::took     ? "It went to " + cell(note.owner) + ". "
                             : note.act == api::NoteAct::released ? "It was given up. "
                                                                  : "";
    table.add(note.time, note.user, std::string(trim(deed + static_cast<const std::string&>(note.text))));
  }
  out.table_apart(table);
}

}  // namespace

std::string summary_text(const api::BriefIncident& incident) {
  api::Names marks;
  if (!incident.owner.empty()) marks.push_back("taken by " + cell(incident.owner));
  if (incident.silenced) marks.emplace_back("silenced");
  return marks.empty() ? incident.summary : fmt::format("[{}] {}", joined(marks), incident.summary);
}

void write_incident_notes(const std::vector<api::Incident>& incidents, bool with_single_links, Printer& out) {
  std::size_t count = 0;
  for (const api::Incident& incident : incidents) {
    if ((is_open(incident) && incident.kind == IncidentKind::link && !with_single_links) ||
        ++count > kMostNotes)
      continue;
    if (count == 1) out.blank();
    if (!is_open(incident)) {
      out.line("Recovered at {}. It was: {}", out.when(incident.recovered.value_or(incident.opened)),
               incident.summary);
      continue;
    }
    out.line("Incident {}: {}", incident.id, summary_text(incident));
    if (incident.hosts.size() > 1)
      out.line("  {}", incident.cut_off.empty() ? "Touches: " + hosts_text(incident.hosts)
                                                : "Cut off: " + hosts_text(incident.cut_off));
    if (!incident.jobs.empty()) out.line("  Jobs: {}", names_text(incident.jobs));
    out.line("  {}", incident.action);
  }
  if (count > kMostNotes) out.line("... and {} more; fabscope incidents lists them", count - kMostNotes);
}

template <>
void write<Format::table>(const api::Page<api::Incident>& page, Printer& out) {
  if (page.items.empty()) out.line("No incidents.");
  Table table({"ID", "STATE", "WORST", "OPENED", "HOSTS", "CUT OFF", "NEXT", "WHAT"});
  for (const api::Incident& incident : out.first(kMostIncidents, page.items)) {
    table.add(incident.id, incident.state, incident.severity, incident.opened, incident.hosts.size(),
              incident.cut_off.size(), is_open(incident) ? cell(incident.remedy) : "-",
              summary_text(incident));
  }
  out.table(table);
  out.rest(page.items.size(), out.room(kMostIncidents));
  if (!page.next.empty()) out.line("... less harmful ones are left out; --limit shows more");
}

template <>
void write<Format::csv>(const api::Page<api::Incident>& page, Printer& out) {
  out.csv("id", "kind", "state", "severity", "subject", "opened", "recovered", "hosts", "cut_off", "gpus",
          "remedy", "summary", "action", "owner", "silenced");
  for (const api::Incident& item : page.items) {
    out.csv(item.id, item.kind, item.state, item.severity, item.subject, item.opened, item.recovered,
            compress_host_list(item.hosts), compress_host_list(item.cut_off), item.gpus, item.remedy,
            item.summary, item.action, item.owner, item.silenced);
  }
}

template <>
void write<Format::table>(const api::ShownIncident& incident, Printer& out) {
  out.line("{} {}: {}", incident.id,
           is_open(incident) ? out.paint("open", incident.severity) : cell(incident.state) + ". It was",
           incident.summary);
  write_facts(incident, out);
  write_bad_links(pointers_to(incident.bad_links), out);
  write_timeline(incident.timeline, out);
  write_peoples_notes(incident.notes, out);
}

}  // namespace fabscope::render
