#include "storage/records/settings.h"

#include "storage/connection.h"
#include "storage/records/events.h"

namespace fabscope::storage {

Settings load_settings(const History& history) {
  const auto rows = all_rows<std::pair<std::string, std::string>>(history, "SELECT key, value FROM settings");
  return {rows.begin(), rows.end()};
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
