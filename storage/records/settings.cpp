#include "storage/records/settings.h"

#include "storage/connection.h"
#include "storage/records/events.h"

namespace fabscope::storage {

Settings load_settings(const History& history) {
  return history.connection().transact([](SQLite::Database& db) {
    Settings settings;
    for (SQLite::Statement rows(db, "SELECT key, value FROM settings"); rows.executeStep();)
      settings.emplace(text_at(rows, 0), text_at(rows, 1));
    return settings;
  });
}

void save_settings(const Store& store, const Settings& settings, const Event& event) {
  store.connection().transact([&](Handle& db) {
    db.exec("DELETE FROM settings");
    for (const auto& [key, value] : settings) run(db, "INSERT INTO settings VALUES (?, ?)", key, value);
    write_event(db, event);
    return true;
  });
}

}  // namespace fabscope::storage
