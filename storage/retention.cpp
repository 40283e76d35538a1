#include "storage/retention.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "storage/connection.h"

namespace fabscope::storage {

namespace {

constexpr Duration kLongestCounted = std::chrono::days{1};

}  // namespace

Time counted_back(SQLite::Database& db, Time now, Duration age) {
  // The wall clock may have jumped since the last snapshot.
  SQLite::Statement gaps(
      db, "SELECT since, until FROM gaps UNION ALL SELECT newest, ? FROM clock ORDER BY 2 DESC");
  Time cutoff = now - age;
  for (with(gaps, now); gaps.executeStep();) {
    const Time until = std::min(time_at(gaps, 1), now);
    if (until - kLongestCounted < cutoff) break;
    cutoff -= std::max(until - time_at(gaps, 0) - kLongestCounted, Duration{0});
  }
  return cutoff;
}

void note_gap(Handle& db, Time time, Time newest) {
  if (newest == Time{} || std::chrono::abs(time - newest) <= kLongestCounted) return;
  const Time oldest(Duration(db.execAndGet("SELECT min(applied) FROM snapshots").getInt64()));
  if (time > newest) run(db, "INSERT INTO gaps VALUES (?, ?)", newest, time);
  if (time < oldest - kLongestCounted) run(db, "INSERT INTO gaps VALUES (?, ?)", time, oldest);
}

void forget_before(SQLite::Database& db, Time cutoff) {
  const auto run = [&](const std::string& sql) {
    SQLite::Statement statement(db, sql);
    return with(statement, cutoff).exec();
  };
  int removed = 0;
  for (const char* table : {"devices", "links", "incidents", "coverage"}) {
    removed += run(fmt::format("DELETE FROM {} WHERE until < ?1", table));
  }
  // Each source keeps its last snapshot before the cutoff, which dates the view there.
  removed +=
      run("DELETE FROM snapshots WHERE applied < ?1 AND seq NOT IN "
          "(SELECT max(seq) FROM snapshots WHERE applied < ?1 GROUP BY source)");
  if (removed > 0) run("UPDATE clock SET horizon = max(horizon, ?1)");
  for (const char* table : {"events", "rises", "closed_incidents"})
    run(fmt::format("DELETE FROM {} WHERE time < ?1", table));
  run("DELETE FROM reports WHERE until < ?1");
  run("DELETE FROM silences WHERE ends < ?1");
  if (run("DELETE FROM jobs WHERE ends < ?1") > 0) run("DELETE FROM job_hosts WHERE ends < ?1");
}

void thin_reports(Handle& db, const std::string& source, Time newest) {
  struct Row {
    std::int64_t seq;
    Time time;
    Time applied;
    Time silent_after;  // 1970 if it gave no interval
  };
  constexpr std::chrono::minutes kKeptWhole{15};
  SQLite::Statement& query = db.prepared(
      "SELECT seq, time, applied, silent_after FROM snapshots WHERE source = ? AND time "
      "< ? ORDER BY time DESC LIMIT 3");
  std::vector<Row> rows;
  for (with(query, source, newest - kKeptWhole); query.executeStep();)
    rows.push_back({query.getColumn(0).getInt64(), time_at(query, 1), time_at(query, 2), time_at(query, 3)});
  if (rows.size() < 3) return;
  const Row& after = rows[0];
  const Row& folded = rows[1];
  const Row& before = rows[2];
  using std::chrono::hours;
  if (std::chrono::floor<hours>(before.time) != std::chrono::floor<hours>(folded.time) ||
      before.silent_after < folded.applied || folded.silent_after < after.applied)
    return;
  SQLite::Statement& remove =
      db.prepared("DELETE FROM snapshots WHERE seq = ? AND NOT EXISTS (SELECT 1 FROM events WHERE time = ?)");
  if (with(remove, folded.seq, folded.applied).exec() == 0) return;
  SQLite::Statement& extend = db.prepared("UPDATE snapshots SET silent_after = ? WHERE seq = ?");
  with(extend, folded.silent_after, before.seq).exec();
}

}  // namespace fabscope::storage
