#include "storage/records/reports.h"

#include "api/report.h"
#include "query/fabric/past.h"
#include "query/parameters.h"
#include "render/report.h"

namespace fabscope::query {
namespace {

struct Gist {
  api::ReportSummary summary;
  bool is_blind = false;
};
DESCRIBE(Gist, (), (summary, is_blind))

api::Page<api::ListedReport> reports(const Parameters& asked) {
  const auto shape = [](const storage::KeptReport& kept) {
    const auto gist = from_json<Gist>(kept.json);
    return api::ListedReport{{kept.since, kept.until}, kept.id, kept.made, gist.summary, gist.is_blind};
  };
  return page_of(asked, storage::kept_reports(asked.history(), window_of(asked)), shape,
                 &storage::KeptReport::id);
}

api::KeptReport one_report(const Parameters& asked) {
  const storage::KeptReport kept = storage::the_report(asked.history(), asked.numeric_id("report"));
  return {from_json<api::Report>(kept.json), kept.id, kept.made};
}

api::Document kept_document(const Parameters& asked) { return render::document_of(one_report(asked)); }

}  // namespace

template <>
std::vector<Route> routes_of<Feature::kept_reports>() {
  return {{.path = "reports",
           .summary = "The reports that a server has made on its schedule, newest first",
           .parameters = {"since", "until", "limit", "cursor"},
           .handler = handler<reports, Format::table>(),
           .command = "reports",
           .descriptions = {{"since", "Only those that end after this time"},
                            {"until", "Only those that begin at or before this time"}}},
          {.path = "reports/{id}",
           .summary = "One kept report, as it was made",
           .handler = handler<one_report, Format::table, Format::markdown, Format::html, Format::csv>(),
           .command = "reports"},
          {.path = "reports/{id}/document",
           .summary = "The sections and words of a kept report",
           .handler = handler<kept_document>()}};
}

}  // namespace fabscope::query
