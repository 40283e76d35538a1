#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "storage/codec.h"
#include "storage/connection.h"
#include "storage/history.h"
#include "storage/records/events.h"

namespace fabscope::storage {
namespace {

using SQLite::Database;
using SQLite::Statement;
using Place = std::pair<Time, std::int64_t>;  // an event's time and number

// One of the filter's lists. Any of its columns may hold any of its values.
struct Condition {
  const std::vector<std::string>& values;
  std::vector<std::pair<const char*, const char*>> columns;  // each with its index
};

// Those that pick the fewest events come first.
std::vector<Condition> conditions_of(const EventFilter& filter) {
  std::vector<Condition> conditions;
  for (const Condition& condition : std::initializer_list<Condition>{
           {filter.links, {{"link", "events_link"}}},
           {filter.devices, {{"device_a", "events_device_a"}, {"device_b", "events_device_b"}}},
           {filter.hosts, {{"lower(host_a)", "events_host_a"}, {"lower(host_b)", "events_host_b"}}},
           {filter.statuses, {{"status", "events_status"}}},
           {filter.kinds, {{"kind", "events_kind"}}},
           {filter.fabrics, {{"fabric", "events_fabric"}}}}) {
    if (!condition.values.empty()) conditions.push_back(condition);
  }
  return conditions;
}

// Walks the index of one condition back in time for each of its values, so that no more is read than a page
// needs.
class Search {
 public:
  Search(Database& db, const Window& window, const EventFilter& filter)
      : db_(db), window_(window), conditions_(conditions_of(filter)) {}

  std::set<Place, std::greater<>> run() {
    Place before{window_.until, kNewest};
    if (window_.before_seq != kNewest) {
      Statement row(db_, "SELECT time FROM events WHERE seq = ?");
      if (!with(row, window_.before_seq).executeStep())
        return {};  // it has aged out, and so has all before it
      before = std::min(before, {time_at(row, 0), window_.before_seq});
    }
    if (conditions_.empty()) {
      Statement rows = prepare("events_time", "1");
      take(with(rows, window_.since, before.first, before.second));
      return found_;
    }
    for (const auto& [column, index] : conditions_.front().columns) {
      Statement rows = prepare(index, fmt::format("{} = ?4", column));
      for (const std::string& value : conditions_.front().values)
        take(with(rows, window_.since, before.first, before.second, value));
    }
    return found_;
  }

 private:
  Statement prepare(const char* index, std::string test) const {
    constexpr int kFirstValue = 5;
    std::vector<std::string> values;
    for (std::size_t i = 1; i < conditions_.size(); ++i) {
      std::vector<std::string> places;
      for (const std::string& value : conditions_[i].values) {
        places.push_back(fmt::format("?{}", values.size() + kFirstValue));
        values.push_back(value);
      }
      test += " AND (0";
      for (const auto& column : conditions_[i].columns)
        test += fmt::format(" OR +{} IN ({})", column.first, fmt::join(places, ","));
      test += ")";
    }
    Statement rows(db_,
                   fmt::format("SELECT time, seq FROM events INDEXED BY {} WHERE time BETWEEN ?1 AND ?2 AND "
                               "(time < ?2 OR seq < ?3) AND {} ORDER BY time DESC, seq DESC",
                               index, test));
    for (std::size_t i = 0; i < values.size(); ++i) rows.bind(static_cast<int>(i) + kFirstValue, values[i]);
    return rows;
  }

  void take(Statement& rows) {
    while (rows.executeStep()) {
      const Place place{time_at(rows, 0), rows.getColumn(1).getInt64()};
      found_.insert(place);
      if (found_.size() > window_.limit && found_.extract(std::prev(found_.end())).value() == place) return;
    }
  }

  Database& db_;
  const Window& window_;
  std::vector<Condition> conditions_;
  std::set<Place, std::greater<>> found_;
};

}  // namespace

void write_event(Handle& db, const Event& event) {
  Statement& row = db.prepared("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  with(row, event.time, name_of(event.kind), event.text, event.link, name_of(event.fabric),
       name_of(event.status), event.devices[0], event.devices[1], event.hosts[0], event.hosts[1], event.user,
       event.reason, name_of(event.verb))
      .exec();
}

void add_event(const Store& store, const Event& event) {
  store.connection().transact([&](Handle& db) {
    write_event(db, event);
    return true;
  });
}

std::vector<Numbered<Event>> History::events(const Window& window, const EventFilter& filter) const {
  return connection_->transact([&](Database& db) {
    Statement row(
        db,
        "SELECT kind, text, link, fabric, status, device_a, device_b, host_a, host_b, user, reason, verb "
        "FROM events WHERE seq = ?");
    std::vector<Numbered<Event>> events;
    EventFilter wanted = filter;
    for (std::string& host : wanted.hosts) host = lower(host);
    for (const auto& [time, seq] : Search(db, window, wanted).run()) {
      with(row, seq).executeStep();
      events.push_back({seq,
                        {time,
                         stored_name<EventKind>(text_at(row, 0)),
                         text_at(row, 1),
                         text_at(row, 2),
                         from_name<Fabric>(text_at(row, 3)),
                         from_name<Status>(text_at(row, 4)),
                         {text_at(row, 5), text_at(row, 6)},
                         {text_at(row, 7), text_at(row, 8)},
                         text_at(row, 9),
                         text_at(row, 10),
                         from_name<Verb>(text_at(row, 11))}});
    }
    return events;
  });
}

}  // namespace fabscope::storage
