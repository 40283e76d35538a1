#include "storage/records/reports.h"

#include <fmt/core.h>

#include "storage/connection.h"

namespace fabscope::storage {

std::vector<KeptReport> kept_reports(const History& history, const Window& window) {
  return all_rows<KeptReport>(
      history,
      "SELECT id, since, until, made, json_object('summary', json_extract(body, '$.summary'), "
      "'is_blind', json(coalesce(json_type(body, '$.trend.period.is_blind'), 'false'))) FROM reports "
      "WHERE until > ? AND since <= ? AND id < ? ORDER BY id DESC LIMIT ?",
      window.since, window.until, window.before_seq, window.limit);
}

KeptReport the_report(const History& history, std::int64_t id) {
  auto report = first_row<KeptReport>(history, "SELECT * FROM reports WHERE id = ?", id);
  if (!report) throw Error(fmt::format("no report {}", id), Error::Cause::not_found);
  return std::move(*report);
}

std::optional<Time> reported_until(const History& history) {
  return first_row<Time>(history, "SELECT time FROM report_cursor");
}

void advance_reports(const Store& store, Time until, const std::optional<KeptReport>& report) {
  store.connection().transact([&](Handle& db) {
    if (report) {
      run(db, "INSERT INTO reports VALUES (NULL, ?, ?, ?, ?)", report->since, report->until, report->made,
          report->json);
    }
    return run(db, "INSERT OR REPLACE INTO report_cursor (rowid, time) VALUES (1, ?)", until);
  });
}

}  // namespace fabscope::storage
