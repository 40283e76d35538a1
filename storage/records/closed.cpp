#include "storage/records/closed.h"

#include "storage/codec.h"
#include "storage/connection.h"

namespace fabscope::storage {
namespace {

void rank(Handle& db, const Incident& incident, Time time) {
  const std::string order = incident_order(incident);
  Statement row(db, "INSERT OR REPLACE INTO closed_ranks VALUES (?, ?, ?, ?)");
  for (const std::string& key : {std::string(), std::string(name_of(incident.kind))})
    run(row, key, order, incident.id, time);
  for (const std::string& link : incident.links) run(row, link, order, incident.id, time);
  for (const auto* hosts : {&incident.hosts, &incident.cut_off}) {
    for (const std::string& host : *hosts) run(row, key_of_host(host), order, incident.id, time);
  }
}

}  // namespace

std::vector<Incident> worst_closed(const History& history, const ClosedWanted& wanted) {
  return history.connection().transact([&](Handle& db) {
    Statement ranks(
        db, "SELECT id FROM closed_ranks WHERE key = ? AND rank > ? AND time BETWEEN ? AND ? ORDER BY rank");
    Statement body(db, "SELECT body FROM closed_incidents WHERE id = ?");
    std::vector<Incident> found;
    std::map<std::string, bool> admitted;
    for (const std::string& key : wanted.keys.empty() ? std::vector<std::string>{""} : wanted.keys) {
      with(ranks, key, wanted.after, wanted.period.since, wanted.period.until);
      for (std::size_t count = 0; count < wanted.limit && ranks.executeStep();) {
        const auto [known, is_new] = admitted.try_emplace(text_at(ranks, 0));
        if (is_new && with(body, known->first).executeStep()) {
          Incident incident = decode<Incident>(bytes_at(body, 0));
          known->second = wanted.admits(incident);
          if (known->second) found.push_back(std::move(incident));
        }
        count += known->second ? 1 : 0;
      }
    }
    return found;
  });
}

void add_closed(Handle& db, const Incident& incident, Time time) {
  run(db, "DELETE FROM closed_incidents WHERE id = ?", incident.id);
  run(db, "INSERT INTO closed_incidents VALUES (?, ?, ?)", incident.id, time, Blob{encode(incident)});
  rank(db, incident, time);
}

void rank_closed_incidents(Handle& db) {
  if (db.execAndGet("SELECT EXISTS (SELECT 1 FROM closed_ranks)").getInt() != 0) return;
  SQLite::Transaction transaction(db);
  for (Statement rows(db, "SELECT time, body FROM closed_incidents"); rows.executeStep();)
    rank(db, decode<Incident>(bytes_at(rows, 1)), time_at(rows, 0));
  transaction.commit();
}

}  // namespace fabscope::storage
