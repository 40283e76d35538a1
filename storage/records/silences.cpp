#include "storage/records/silences.h"

#include <fmt/core.h>

#include "storage/connection.h"

namespace fabscope::storage {
namespace {

using SQLite::Database;
using SQLite::Statement;

Silence silence_at(Statement& row) {
  return {row.getColumn(0).getInt64(),
          time_at(row, 1),
          time_at(row, 2),
          row.getColumn(3).getString(),
          names_at(row, 4),
          names_at(row, 5),
          names_at(row, 6),
          names_at(row, 7),
          names_at(row, 8),
          text_at(row, 9),
          text_at(row, 10)};
}

}  // namespace

std::vector<Silence> silences_ending_after(const History& history, Time time) {
  return history.connection().transact([&](Database& db) {
    Statement rows(db, "SELECT * FROM silences WHERE ends > ? ORDER BY +id DESC");
    std::vector<Silence> silences;
    for (with(rows, time); rows.executeStep();) silences.push_back(silence_at(rows));
    return silences;
  });
}

Silence the_silence(const History& history, std::int64_t id) {
  return history.connection().transact([&](Database& db) {
    Statement row(db, "SELECT * FROM silences WHERE id = ?");
    if (!with(row, id).executeStep()) throw Error(fmt::format("no silence {}", id), Error::Cause::not_found);
    return silence_at(row);
  });
}

std::int64_t add_silence(const Store& store, const Silence& silence) {
  return store.connection().transact([&](Database& db) {
    Statement row(db, "INSERT INTO silences VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, '')");
    with(row, silence.starts, silence.ends, silence.reason, silence.hosts, silence.devices, silence.links,
         silence.fabrics, silence.kinds, silence.user)
        .exec();
    return db.getLastInsertRowid();
  });
}

void end_silence(const Store& store, std::int64_t id, Time now, const std::string& user) {
  store.connection().transact([&](Database& db) {
    Statement row(
        db,
        "UPDATE silences SET starts = min(starts, ?2), ends = ?2, ended_by = ?3 WHERE id = ?1 AND ends > ?2");
    return with(row, id, now, user).exec();
  });
}

}  // namespace fabscope::storage
