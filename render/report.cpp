#include "render/report.h"

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"
#include "render/document.h"
#include "render/parts.h"
#include "render/trend.h"
#include "render/wording.h"

namespace fabscope::render {
namespace {

constexpr std::size_t kRowsOnAScreen = 5;
constexpr std::string_view kNone = "None.";
constexpr std::size_t kEveryRow = SIZE_MAX;

std::string percent_text(api::Number percent) { return percent ? cell(percent) + "%" : "unknown"; }

using Cells = std::vector<api::DocumentCell>;

api::DocumentCell link_cell(const api::Link& link) { return {link_text(link), link.id}; }

api::DocumentCell incident_cell(const api::Incident& incident) {
  return {.text = summary_text(incident), .incident = incident.id};
}

api::DocumentCell status_cell(std::optional<Status> status) {
  return {.text = status ? cell(status) : "retired", .status = {status}};
}

// `total` may be more than the report lists.
template <class Item, class CellsOf>
api::DocumentSection section(std::string heading, Row columns, const std::vector<Item>& items,
                             std::size_t most, CellsOf cells_of, std::size_t total = 0) {
  api::DocumentSection result{std::move(heading), std::move(columns),
                              mapped(api::first_of(items, most), cells_of)};
  if (const std::size_t rest = std::max(total, items.size()) - std::min(items.size(), most); rest > 0)
    result.remarks.push_back(
        fmt::format("... and {} more{}", rest, most < items.size() ? "; --all lists them" : ""));
  if (items.empty()) result.remarks.emplace_back(kNone);
  return result;
}

// Paper has room for the evidence, which is what a vendor asks for.
api::DocumentSection evidence_of(const api::Offender& link) {
  api::DocumentSection result = section("Evidence: " + link_text(link), {"Time", "Kind", "What"},
                                        link.evidence, kEveryRow, [](const api::Evidence& item) {
                                          return Cells{{cell(item.time)}, {cell(item.kind)}, {item.text}};
                                        });
  result.remarks.push_back(fmt::format("The link is between {} and {}.", link.a.device,
                                       link.b ? link.b->device : "an unknown device"));
  return result;
}

api::Names lead_of(const api::Report& report) {
  const api::ReportSummary& summary = report.summary;
  api::Names lead;
  const bool is_blind = report.trend && report.trend->period.is_blind;
  if (is_blind) lead.emplace_back("Nothing was watched in this period.");
  if (!is_blind || summary.opened + summary.recovered > 0) {
    lead.push_back(fmt::format("{} began, {} recovered, and {} open at the end.",
                               counted(summary.opened, "incident"), summary.recovered, summary.open));
  }
  if (const api::RepairTimes& repairs = report.time_to_repair; repairs.count > 0)
    lead.push_back(fmt::format("Time to repair: a median of {}, and at most {}.",
                               length_text(repairs.median_s), length_text(repairs.longest_s)));
  return lead;
}

api::Document outline_of(const api::Report& report, std::size_t most) {
  const api::ReportSummary& summary = report.summary;
  api::Document document{{report.since, report.until},
                         fmt::format("{}Fabric health{} from {} to {}", report.simulated ? "SIMULATED: " : "",
                                     report.cluster.empty() ? "" : " of " + cell(report.cluster),
                                     cell(report.since), cell(report.until)),
                         lead_of(report)};

  const auto availability = [](const api::Availability& item) {
    return Cells{{cell(item.fabric)},
                 {cell(item.links)},
                 {percent_text(item.available_percent)},
                 {percent_text(item.healthy_percent)},
                 {percent_text(item.watched_percent)}};
  };
  const auto open = [&](const api::Incident& item) {
    return Cells{
        {format_duration(report.until - item.opened)}, {remedy_in_words(item.remedy)}, incident_cell(item)};
  };
  const auto recovered = [](const api::Incident& item) {
    return Cells{{cell(item.opened)},
                 {format_duration(item.recovered.value_or(item.opened) - item.opened)},
                 incident_cell(item)};
  };
  const auto offender = [](const api::Offender& item) {
    return Cells{link_cell(item),           {cell(item.episodes)},    {cell(item.downs)},
                 {length_text(item.bad_s)}, status_cell(item.status), status_cell(item.status_now)};
  };
  const auto with_serial = [](const api::FarEnd& end) {
    return end_text(end) + (end && !end->place.empty() ? ", " + end->place : "") +
           (end && !end->serial.empty() ? ", serial " + end->serial : "");
  };
  const auto cable = [&](const api::CableWork& item) {
    return Cells{{remedy_in_words(item.remedy)},
                 {with_serial(item.a), item.id},
                 {with_serial(item.b), item.id},
                 {item.trouble}};
  };
  const auto gap = [](const api::Gap& item) { return Cells{{length_text(item.seconds)}, {item.text}}; };
  document.sections = {
      section("Availability", {"Fabric", "Links", "Available", "Healthy", "Watched"}, report.availability,
              kEveryRow, availability),
      section("Open incidents", {"For", "Do", "What"}, report.open, most, open, summary.open),
      section("Broke and recovered", {"Began", "Lasted", "What"}, report.recovered, most, recovered,
              summary.recovered),
      section("Repeat offenders", {"Link", "Episodes", "Downs", "Bad for", "Worst", "At the end"},
              report.repeat_offenders, most, offender, summary.repeat_offenders),
      section("Cables to work on", {"Do", "End A", "End B", "Why"}, report.cables, most, cable),
      section("Where the monitor was blind", {"For", "What"}, report.blind, most, gap)};
  if (report.trend && most == kEveryRow) {
    document.sections.insert(document.sections.begin(), trend_of(*report.trend));
  } else if (report.trend) {
    document.lead.push_back(trend_in_a_line(*report.trend));
  }
  if (summary.watchlist) {
    const auto watched = [](const api::WatchedLink& item) {
      return Cells{{fmt::format("{:.1f}", item.score)},
                   link_cell(item),
                   {joined(item.evidence, &api::Sign::text, "; ")}};
    };
    document.sections.insert(document.sections.end() - 1,
                             section("Watchlist", {"Score", "Link", "Evidence"}, report.watchlist, most,
                                     watched, *summary.watchlist));
  }
  for (api::DocumentSection& part : document.sections) {
    if (report.trend && report.trend->period.is_blind)
      std::ranges::replace(part.remarks, kNone, std::string("None seen."));
  }
  if (most == kEveryRow) append(document.sections, mapped(report.repeat_offenders, evidence_of));
  return document;
}

// At a terminal, an incident's id is what the next command takes.
api::Document with_ids(api::Document document) {
  for (api::DocumentSection& part : document.sections) {
    if (part.rows.empty() || part.rows.front().back().incident.empty()) continue;
    part.columns.insert(part.columns.begin(), "Id");
    for (Cells& row : part.rows) row.insert(row.begin(), api::DocumentCell{row.back().incident});
  }
  return document;
}

// The technicians' list.
void write_cable_work(const std::vector<api::CableWork>& cables, Printer& out) {
  const auto cells = [](const api::LinkEnd& end) { return Row{end.name, end.port, end.label, end.device}; };
  out.csv("remedy", "a_name", "a_port", "a_label", "a_device", "b_name", "b_port", "b_label", "b_device",
          "status", "since", "trouble", "action", "id", "a_serial", "b_serial", "part", "length_m", "a_place",
          "b_place");
  for (const api::CableWork& cable : cables) {
    const api::LinkEnd b = cable.b.value_or(api::LinkEnd{});
    out.csv(cable.remedy, cells(cable.a), cells(b), cable.status, cable.since, cable.trouble, cable.action,
            cable.id, cable.a.serial, b.serial, cable.part, cable.length_m, cable.a.place, b.place);
  }
}

}  // namespace

api::Document document_of(const api::Report& report) { return in_words(outline_of(report, kEveryRow)); }

template <>
void write<Format::table>(const api::Report& report, Printer& out) {
  write_plain(with_ids(outline_of(report, out.room(kRowsOnAScreen))), out);
}

template <>
void write<Format::markdown>(const api::Report& report, Printer& out) {
  write_markdown(document_of(report), out);
}

template <>
void write<Format::html>(const api::Report& report, Printer& out) {
  write_html(document_of(report), out);
}

template <>
void write<Format::csv>(const api::Report& report, Printer& out) {
  write_cable_work(report.cables, out);
}

template <>
void write<Format::csv>(const api::CableList& list, Printer& out) {
  write_cable_work(list.items, out);
}

template <>
void write<Format::table>(const api::Page<api::ListedReport>& page, Printer& out) {
  constexpr std::size_t kMostRows = 16;
  if (page.items.empty()) out.line("No reports are kept yet; serve makes one at the end of each period.");
  const auto shown = out.first(kMostRows, page.items);
  Table table({"ID", "SINCE", "UNTIL", "BEGAN", "RECOVERED", "LEFT OPEN", "OFFENDERS"});
  for (const api::ListedReport& item : shown) {
    const auto seen = [&](api::Count count) { return item.is_blind && count == 0 ? "-" : cell(count); };
    table.add(item.id, item.since, item.until, seen(item.summary.opened), seen(item.summary.recovered),
              item.summary.open, seen(item.summary.repeat_offenders));
  }
  out.table(table);
  if (shown.size() < page.items.size() || !page.next.empty())
    out.line("More with --cursor {}", shown.back().id);
}

}  // namespace fabscope::render
