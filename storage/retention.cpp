#include "storage/retention.h"

#include <fmt/core.h>

#include "storage/connection.h"

namespace fabscope::storage {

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
}

}  // namespace fabscope::storage
