#include "storage/records/reports.h"

#include <fmt/core.h>

#include "storage/connection.h"

namespace fabscope::storage {
namespace {

using SQLite::Database;
using SQLite::Statement;

KeptReport report_at(Statement& row) {
  return {row.getColumn(0).getInt64(), time_at(row, 1), time_at(row, 2), time_at(row, 3),
          row.getColumn(4).getString()};
}

}  // namespace

std::vector<KeptReport> kept_reports(const History& history, const Window& window) {
  return history.connection().transact([&](Database& db) {
    Statement rows(db,
                   "SELECT id, since, until, made, json_extract(body, '$.summary') FROM reports "
                   "WHERE until > ? AND since <= ? AND id < ? ORDER BY id DESC LIMIT ?");
    with(rows, window.since, window.until, window.before_seq, static_cast<std::int64_t>(window.limit));
    std::vector<KeptReport> reports;
    while (rows.executeStep()) reports.push_back(report_at(rows));
    return reports;
  });
}

KeptReport the_report(const History& history, std::int64_t id) {
  return history.connection().transact([&](Database& db) {
    Statement row(db, "SELECT * FROM reports WHERE id = ?");
    if (!with(row, id).executeStep()) throw Error(fmt::format("no report {}", id), Error::Cause::not_found);
    return report_at(row);
  });
}

std::optional<Time> reported_until(const History& history) {
  return history.connection().transact([](Database& db) {
    Statement row(db, "SELECT time FROM report_cursor");
    return row.executeStep() ? std::optional(time_at(row, 0)) : std::nullopt;
  });
}

void advance_reports(const Store& store, Time until, const std::optional<KeptReport>& report) {
  store.connection().transact([&](Database& db) {
    if (report) {
      Statement row(db, "INSERT INTO reports VALUES (NULL, ?, ?, ?, ?)");
      with(row, report->since, report->until, report->made, report->json).exec();
    }
    Statement cursor(db, "INSERT OR REPLACE INTO report_cursor (rowid, time) VALUES (1, ?)");
    return with(cursor, until).exec();
  });
}

}  // namespace fabscope::storage
