#include "query/cabling/render.h"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <ostream>

#include "graph/text.h"
#include "query/render/cells.h"
#include "query/render/table.h"

namespace fabscope::query::cabling {
namespace {

constexpr std::size_t kMostShown = 14;
constexpr std::size_t kMostDoubts = 3;

std::string line_text(const Json& item) {
  return item.at("line").is_null() ? "" : fmt::format(" (line {})", text_at(item, "line"));
}

std::string headline(const Json& answer) {
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : answer.at("summary").items()) {
    if (count != 0) kinds.push_back(fmt::format("{} {}", count.dump(), kind));
  }
  if (kinds.empty())
    return answer.at("verdict") == "ok" ? "No findings" : "No findings, but not all was checked";
  return fmt::format("{}: {}", counted(answer.at("findings").size(), "finding"), fmt::join(kinds, ", "));
}

std::string scope_text(const Json& answer) {
  if (const Json& plan = answer.at("plan"); !plan.is_null()) {
    return fmt::format("Plan: {}, {} matched, {} mismatched, {} not compared",
                       counted(plan.at("rows"), "row"), text_at(plan, "matched"), text_at(plan, "mismatched"),
                       text_at(plan, "not_compared"));
  }
  const Json& pattern = answer.at("pattern");
  return fmt::format("No plan: checked the rails of {} of {}, and the uplinks of {} of {} leaves",
                     text_at(pattern, "hosts_on_rails"), counted(pattern.at("hosts"), "host"),
                     text_at(pattern, "leaves_compared"), text_at(pattern, "leaves"));
}

// Each kind gets its turn, so that hundreds of one do not hide the only one of another.
std::map<std::string, std::size_t> quotas_of(const Json& summary, std::size_t room) {
  std::map<std::string, std::size_t> quotas;
  for (std::size_t before = 0; room != before;) {
    before = room;
    for (const auto& [kind, count] : summary.items()) {
      if (room == 0 || count == quotas[kind]) continue;
      ++quotas[kind];
      --room;
    }
  }
  return quotas;
}

}  // namespace

void write_table(const Json& answer, const Style& style, std::ostream& out) {
  const Json& findings = answer.at("findings");
  out << paint(headline(answer), answer.at("verdict") == "ok" ? "healthy" : "degraded", style.colour) << '\n'
      << scope_text(answer) << '\n';
  for (const Json& note : answer.at("notes")) out << text_at(note, "text") << '\n';

  std::map<std::string, std::size_t> quotas =
      quotas_of(answer.at("summary"), style.all ? findings.size() : kMostShown);
  std::vector<const Json*> shown;
  for (const Json& finding : findings) {
    std::size_t& quota = quotas[text_at(finding, "kind")];
    if (quota == 0) continue;
    --quota;
    shown.push_back(&finding);
  }
  if (!shown.empty()) out << '\n';
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const Json& finding = *shown[i];
    out << fmt::format("{:<13}{}{}\n", text_at(finding, "kind"), text_at(finding, "text"),
                       line_text(finding));
    if (i + 1 == shown.size() || shown[i + 1]->at("action") != finding.at("action"))
      out << fmt::format("{:<13}-> {}\n", "", text_at(finding, "action"));
  }
  if (shown.size() < findings.size())
    out << fmt::format("... and {} more; --all or --format csv lists them\n", findings.size() - shown.size());

  const Json& doubts = answer.at("not_compared");
  const std::size_t listed = style.all ? doubts.size() : std::min(doubts.size(), kMostDoubts);
  for (std::size_t i = 0; i < listed; ++i)
    out << fmt::format("not compared {}{}\n", text_at(doubts[i], "text"), line_text(doubts[i]));
  if (listed < doubts.size()) out << fmt::format("... and {} more not compared\n", doubts.size() - listed);
}

void write_csv(const Json& answer, const Style&, std::ostream& out) {
  write_csv_row({"kind", "line", "a_device", "a_name", "a_port", "a_label", "b_device", "b_name", "b_port",
                 "b_label", "found_device", "found_name", "found_port", "found_label", "text", "action"},
                out);
  const auto write = [&](const std::string& kind, const Json& item) {
    std::vector<std::string> cells{kind, text_at(item, "line")};
    const Json& ends = item.at("ends");
    // The ends of few_uplinks are ports of one leaf, and its action lists them.
    const std::size_t count = kind == "few_uplinks" ? 1 : ends.size();
    for (std::size_t i = 0; i < 3; ++i) {
      for (const char* key : {"device", "name", "port", "label"})
        cells.push_back(i < count ? text_at(ends[i], key) : "");
    }
    cells.push_back(text_at(item, "text"));
    cells.push_back(text_at(item, "action"));
    write_csv_row(cells, out);
  };
  for (const Json& finding : answer.at("findings")) write(text_at(finding, "kind"), finding);
  for (const Json& doubt : answer.at("not_compared")) write("not_compared", doubt);
}

}  // namespace fabscope::query::cabling
