#include "storage/reports.h"

#include <nlohmann/json.hpp>
#include <ostream>

#include "graph/text.h"
#include "query/answers.h"
#include "query/kept/kept.h"
#include "query/render/cells.h"
#include "query/render/table.h"
#include "query/shapes.h"

namespace fabscope::query {
namespace {

constexpr std::size_t kRowsOnAScreen = 16;

Json reports(const Parameters& asked) {
  const auto before = asked.text("cursor").empty() ? storage::kNewest : parse_number(asked.text("cursor"));
  if (!before || *before > storage::kNewest)
    Parameters::reject("cursor", asked.text("cursor"), "the next of an earlier page");
  const storage::Window window{.since = asked.time("since").value_or(Time::min()),
                               .until = asked.time("until").value_or(Time::max()),
                               .before_seq = static_cast<std::int64_t>(*before),
                               .limit = asked.limit() + 1};
  if (window.since > window.until) Parameters::reject("since", asked.text("since"), "before until");
  Json items = Json::array();
  for (const storage::KeptReport& report : storage::kept_reports(asked.history(), window)) {
    if (items.size() == asked.limit()) return page_json(items, items.back().at("id").dump());
    items.push_back({{"id", report.id},
                     {"since", format_time(report.since)},
                     {"until", format_time(report.until)},
                     {"made", format_time(report.made)},
                     {"summary", Json::parse(report.json)}});
  }
  return page_json(std::move(items), "");
}

Json one_report(const Parameters& asked) {
  const storage::KeptReport kept = storage::the_report(asked.history(), read_id("report", asked.id()));
  Json report{{"id", kept.id}, {"made", format_time(kept.made)}};
  report.update(Json::parse(kept.json));
  return report;
}

void write_reports(const Json& answer, const Style& style, std::ostream& out) {
  const Json& items = answer.at("items");
  if (items.empty()) out << "No reports are kept yet; serve makes one at the end of each period.\n";
  const std::size_t shown = style.all ? items.size() : std::min(items.size(), kRowsOnAScreen);
  Table table({"ID", "SINCE", "UNTIL", "BEGAN", "RECOVERED", "LEFT OPEN", "OFFENDERS"});
  for (std::size_t i = 0; i < shown; ++i) {
    const Json& summary = items[i].at("summary");
    table.add({text_at(items[i], "id"), text_at(items[i], "since"), text_at(items[i], "until"),
               text_at(summary, "opened"), text_at(summary, "recovered"), text_at(summary, "open"),
               text_at(summary, "repeat_offenders")});
  }
  table.write(style.colour, out);
  if (shown < items.size() || !answer.at("next").is_null())
    out << "More with --cursor " << text_at(items[shown - 1], "id") << '\n';
}

}  // namespace

std::vector<Route> kept_report_routes() {
  return {{.path = "reports",
           .summary = "The reports that a server has made on its schedule, newest first",
           .parameters = {"since", "until", "limit", "cursor"},
           .answer = reports,
           .renderings = {{"table", write_reports}},
           .command = "reports",
           .descriptions = {{"since", "Only those that end after this time"},
                            {"until", "Only those that begin at or before this time"}}},
          {.path = "reports/{id}",
           .summary = "One kept report, as it was made",
           .answer = one_report,
           .renderings = report_renderings(),
           .command = "reports"}};
}

}  // namespace fabscope::query
