#include "storage/schema.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>

#include <array>

#include "graph/error.h"

namespace fabscope::storage {
namespace {

constexpr int kApplicationId = 0x46616253;  // "FabS"

// A released step is never edited: a change is a new step. Times are milliseconds since 1970.
constexpr std::array kMigrations{R"sql(
  -- One row for each version of a thing, which held from `since` to just before `until`.
  CREATE TABLE devices   (id TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER, body BLOB NOT NULL, UNIQUE (id, since));
  CREATE TABLE links     (id TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER, body BLOB NOT NULL, UNIQUE (id, since));
  CREATE TABLE incidents (id TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER, body BLOB NOT NULL, UNIQUE (id, since));
  CREATE TABLE coverage  (id TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER, body BLOB NOT NULL, UNIQUE (id, since));
  CREATE INDEX devices_until ON devices (until, since);
  CREATE INDEX links_until ON links (until, since);
  CREATE INDEX incidents_until ON incidents (until, since);
  CREATE INDEX coverage_until ON coverage (until, since);

  CREATE TABLE closed_incidents (id TEXT PRIMARY KEY, time INTEGER NOT NULL, body BLOB NOT NULL);
  CREATE INDEX closed_incidents_time ON closed_incidents (time);

  -- `applied` is when it took effect: later than `time` if another source had already reported past that.
  CREATE TABLE snapshots (
    seq INTEGER PRIMARY KEY, source TEXT NOT NULL, time INTEGER NOT NULL, applied INTEGER NOT NULL,
    silent_after INTEGER, digest INTEGER NOT NULL, devices INTEGER NOT NULL, failures INTEGER NOT NULL,
    complete INTEGER NOT NULL, UNIQUE (source, time));
  CREATE INDEX snapshots_applied ON snapshots (applied);

  CREATE TABLE events (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, link TEXT NOT NULL,
    fabric TEXT NOT NULL, status TEXT NOT NULL, device_a TEXT NOT NULL, device_b TEXT NOT NULL,
    host_a TEXT NOT NULL, host_b TEXT NOT NULL);
  CREATE INDEX events_time ON events (time);
  CREATE INDEX events_link ON events (link);

  CREATE TABLE rises (
    seq INTEGER PRIMARY KEY, link TEXT NOT NULL, since INTEGER NOT NULL, time INTEGER NOT NULL,
    source TEXT NOT NULL, side INTEGER NOT NULL, counter TEXT NOT NULL, amount INTEGER NOT NULL);
  CREATE INDEX rises_link ON rises (link, time);
  CREATE INDEX rises_time ON rises (time);

  -- What the rules remember; overwritten in place.
  CREATE TABLE link_memory (id TEXT PRIMARY KEY, body BLOB NOT NULL) WITHOUT ROWID;
  CREATE TABLE units (id TEXT PRIMARY KEY, body BLOB NOT NULL) WITHOUT ROWID;
  CREATE TABLE readings (id TEXT PRIMARY KEY, body BLOB NOT NULL);

  -- `newest` is the present; before `horizon`, retention has removed part of the past.
  CREATE TABLE clock (newest INTEGER NOT NULL, horizon INTEGER NOT NULL);
  INSERT INTO clock VALUES (0, 0);
)sql"};

}  // namespace

Migrations migrations() { return kMigrations; }

int schema_version(SQLite::Database& db, Migrations steps) {
  const int version = db.execAndGet("PRAGMA user_version").getInt();
  if (version > std::ssize(steps) && db.execAndGet("PRAGMA application_id").getInt() == kApplicationId) {
    throw Error(fmt::format("was written by a newer version of fabscope (schema {}; this one reads up to {})",
                            version, steps.size()));
  }
  const bool empty = version == 0 && db.execAndGet("SELECT count(*) FROM sqlite_schema").getInt() == 0;
  if (!empty && (version < 1 || db.execAndGet("PRAGMA application_id").getInt() != kApplicationId)) {
    throw Error("is a database of some other program, or of a newer version of fabscope");
  }
  return version;
}

void migrate(SQLite::Database& db, Migrations steps) {
  const int version = schema_version(db, steps);
  if (version == std::ssize(steps)) return;
  SQLite::Transaction transaction(db);
  for (const char* step : steps.subspan(version)) db.exec(step);
  db.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, steps.size()));
  transaction.commit();
}

}  // namespace fabscope::storage
