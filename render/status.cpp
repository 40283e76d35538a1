#include <unordered_set>

#include "api/status.h"
#include "base/ranges.h"
#include "base/text.h"
#include "render/parts.h"

namespace fabscope::render {
namespace {

constexpr std::array kWorstFirst{Status::failed,  Status::flapping, Status::degraded,
                                 Status::unknown, Status::disabled, Status::healthy};
constexpr std::size_t kMostStatusRows = 40;
constexpr std::size_t kMostListed = 5;

void write_headline(const api::Topology& topology, Printer& out) {
  api::Counts counts = topology.summary;
  Row parts;
  for (const Status status : kWorstFirst) {
    if (counts[status] != 0) parts.push_back(out.paint(cell(counts[status]) + " " + cell(status), status));
  }
  out.line("{}{}, {}{}{} (as of {})", topology.simulated ? "SIMULATED: " : "", counted(counts.links, "link"),
           counted(counts.devices, "device"), parts.empty() ? "" : ": ", joined(parts),
           topology.time ? out.when(*topology.time) : "");
  for (const api::ServerProblem& problem : topology.problems) out.line("Server: {}", problem.text);
}

// Takes out the rows that an incident above has summed up, unless they are only a few. Returns how many.
std::size_t fold_into_incidents(const std::vector<api::Incident>& incidents,
                                std::vector<const api::Link*>& links) {
  std::unordered_set<std::string_view> rows;
  for (const api::Link* link : links) rows.insert(link->id);
  std::unordered_set<std::string_view> folded;
  for (const api::Incident& incident : incidents) {
    std::vector<std::string_view> own;
    for (const std::string& id : incident.still_bad) {
      if (incident.state == IncidentState::open && rows.contains(id)) own.push_back(id);
    }
    if (own.size() > kMostListed) folded.insert(own.begin(), own.end());
  }
  return std::erase_if(links, [&](const api::Link* link) { return folded.contains(link->id); });
}

Row blind_spots(const api::Coverage& coverage) {
  Row lines;
  std::uint64_t unlisted = 0;
  for (const api::Source& source : coverage.items) {
    for (const api::Failure& item : source.unaccounted) {
      if (lines.size() < 2 * kMostListed) {
        lines.push_back("Unaccounted for: " + item.text);
      } else {
        ++unlisted;
      }
    }
  }
  for (const api::Source& source : coverage.items) {
    if (!source.complete && !source.blind)
      lines.push_back(fmt::format("Incomplete: source {} shows only part of its fabric", source.source));
    unlisted += source.failure_count;
    for (const api::Failure& failure : source.failures) {
      if (lines.size() >= kMostListed) break;
      lines.push_back("Coverage: " + failure.text);
      --unlisted;
    }
  }
  if (unlisted > 0) lines.push_back(fmt::format("... and {} more; see coverage in --format json", unlisted));
  return lines;
}

void write_footer(const api::Topology& topology, std::size_t folded, Printer& out) {
  Row footer;
  if (folded > 0)
    footer.push_back(
        counted(folded, "link") +
        " are summed up as incidents; fabscope incidents ID tells more, and --all lists every link");
  append(footer, blind_spots(topology.coverage));
  if (topology.not_monitored > 0)
    footer.push_back(
        fmt::format("Not monitored: {} with wiring and no state", counted(topology.not_monitored, "link")));
  std::set<std::string> notes;
  for (const auto& [code, count] : topology.notes) notes.insert(cell(code) + " on " + counted(count, "link"));
  if (!notes.empty()) footer.push_back("Notes, not faults: " + joined(notes));
  if (!footer.empty()) out.line("\n{}", joined(footer, std::identity(), "\n"));
}

}  // namespace

void write_links(std::span<const api::Link* const> links, Printer& out) {
  Table table({"STATUS", "FABRIC", "END A", "END B", "RATE", "WHY"});
  for (const api::Link* link : links)
    table.add(link->status, link->fabric, end_text(link->a), end_text(link->b),
              rate_text(link->fabric, *link), why_text(*link));
  if (std::ranges::all_of(links, [](const api::Link* link) { return link->fabric == Fabric::infiniband; })) {
    for (Row& row : table.rows) row.erase(row.begin() + 1);
  }
  out.table(table);
}

template <>
void write<Format::table>(const api::Topology& topology, Printer& out) {
  write_headline(topology, out);
  write_incident_notes(topology.incidents, false, out);

  std::vector<const api::Link*> links = pointers_to(topology.links);
  const std::size_t folded = out.style.all ? 0 : fold_into_incidents(topology.incidents, links);
  sort_by(links, [](const api::Link* link) {
    return std::pair(std::ranges::find(kWorstFirst, link->status), place_of(*link));
  });
  const auto shown = out.first(kMostStatusRows, links);
  if (!links.empty()) out.blank();
  write_links(shown, out);
  if (shown.size() < links.size())
    out.line("... and {} more; --all lists every link", links.size() - shown.size());
  write_footer(topology, folded, out);
}

}  // namespace fabscope::render
