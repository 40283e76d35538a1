#include "storage/records/silences.h"

#include <fmt/core.h>

#include "storage/connection.h"

namespace fabscope::storage {

std::vector<Silence> silences_ending_after(const History& history, Time time) {
  return all_rows<Silence>(history, "SELECT * FROM silences WHERE ends > ? ORDER BY +id DESC", time);
}

Silence the_silence(const History& history, std::int64_t id) {
  if (const auto silence = first_row<Silence>(history, "SELECT * FROM silences WHERE id = ?", id))
    return *silence;
  throw Error(fmt::format("no silence {}", id), Error::Cause::not_found);
}

std::int64_t add_silence(const Store& store, const Silence& silence) {
  return store.connection().transact([&](Handle& db) {
    run(db, "INSERT INTO silences VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, '', ?)", silence.starts,
        silence.ends, silence.reason, silence.hosts, silence.devices, silence.links, silence.fabrics,
        silence.kinds, silence.user, silence.incident);
    return db.getLastInsertRowid();
  });
}

void extend_silence(const Store& store, std::int64_t id, Time ends) {
  run(store, "UPDATE silences SET ends = max(ends, ?2) WHERE id = ?1", id, ends);
}

void end_silence(const Store& store, std::int64_t id, Time now, const std::string& user) {
  run(store,
      "UPDATE silences SET starts = min(starts, ?2), ends = ?2, ended_by = ?3 WHERE id = ?1 AND ends > ?2",
      id, now, user);
}

}  // namespace fabscope::storage
