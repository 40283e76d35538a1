#include "api/cabling.h"

#include "base/text.h"
#include "render/printer.h"

namespace fabscope::render {
namespace {

constexpr std::size_t kMostShown = 14;
constexpr std::size_t kMostDoubts = 3;

std::string line_text(std::optional<api::Count> line, const std::string& sheet) {
  if (!line) return "";
  return fmt::format(" (line {}{})", *line, sheet.empty() ? "" : " of " + in_quotes(sheet));
}

std::string headline(const api::Verification& result) {
  const std::string kinds = counts_text(result.summary);
  if (kinds.empty())
    return result.verdict == api::Verdict::ok ? "No findings" : "No findings, but not all was checked";
  return counted(result.findings.size(), "finding") + ": " + kinds;
}

// Each kind gets its turn, so that hundreds of one do not hide the only one of another.
std::vector<const api::CablingFault*> some_of_each_kind(const api::Verification& result, std::size_t room) {
  std::map<api::FaultKind, std::size_t> quotas;
  for (std::size_t before = 0; room != before;) {
    before = room;
    for (const auto& [kind, count] : result.summary) {
      if (room == 0 || count == quotas[kind]) continue;
      ++quotas[kind];
      --room;
    }
  }
  std::vector<const api::CablingFault*> shown;
  for (const api::CablingFault& finding : result.findings) {
    if (quotas[finding.kind] == 0) continue;
    --quotas[finding.kind];
    shown.push_back(&finding);
  }
  return shown;
}

Row cells_of(std::span<const api::Spot> ends) {
  constexpr std::size_t kColumns = 12;
  Row cells;
  for (const api::Spot& end : ends) cells = row_of(cells, end.device, end.name, end.port, end.label);
  cells.resize(kColumns);
  return cells;
}

}  // namespace

template <>
void write<Format::table>(const api::Verification& result, Printer& out) {
  out.line("{}", out.paint(headline(result),
                           result.verdict == api::Verdict::ok ? Status::healthy : Status::degraded));
  if (const auto& plan = result.plan)
    out.line("Plan: {}, {} matched, {} mismatched, {} not compared", counted(plan->rows, "row"),
             plan->matched, plan->mismatched, plan->not_compared);
  if (const auto& pattern = result.pattern) {
    out.line("No plan: checked the rails of {} of {}, and the uplinks of {} of {} leaves",
             pattern->hosts_on_rails, counted(pattern->hosts, "host"), pattern->leaves_compared,
             pattern->leaves);
  }
  for (const api::CablingNote& note : result.notes) out.line("{}", note.text);

  const auto shown = some_of_each_kind(result, out.room(kMostShown));
  if (!shown.empty()) out.blank();
  for (std::size_t i = 0; i < shown.size(); ++i) {
    out.line("{:<13}{}{}", shown[i]->kind, shown[i]->text, line_text(shown[i]->line, shown[i]->sheet));
    if (i + 1 == shown.size() || shown[i + 1]->action != shown[i]->action)
      out.line("{:<13}-> {}", "", shown[i]->action);
  }
  if (shown.size() < result.findings.size())
    out.line("... and {} more; --all or --format csv lists them", result.findings.size() - shown.size());

  const auto doubts = out.first(kMostDoubts, result.not_compared);
  for (const api::Doubt& doubt : doubts)
    out.line("not compared {}{}", doubt.text, line_text(doubt.line, doubt.sheet));
  if (doubts.size() < result.not_compared.size())
    out.line("... and {} more not compared", result.not_compared.size() - doubts.size());
}

template <>
void write<Format::csv>(const api::Verification& result, Printer& out) {
  out.csv("kind", "line", "a_device", "a_name", "a_port", "a_label", "b_device", "b_name", "b_port",
          "b_label", "found_device", "found_name", "found_port", "found_label", "text", "action", "sheet");
  for (const api::CablingFault& fault : result.findings) {
    // The ends of few_uplinks are ports of one leaf, and its action lists them. A long loop has only its
    // first.
    const std::size_t ends =
        std::min<std::size_t>(fault.ends.size(), fault.kind == api::FaultKind::few_uplinks ? 1 : 3);
    out.csv(fault.kind, fault.line, cells_of(std::span(fault.ends).first(ends)), fault.text, fault.action,
            fault.sheet);
  }
  for (const api::Doubt& doubt : result.not_compared)
    out.csv("not_compared", doubt.line, cells_of(doubt.ends), doubt.text, "", doubt.sheet);
}

}  // namespace fabscope::render
