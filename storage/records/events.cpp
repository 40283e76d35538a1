#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/ranges.h"
#include "base/text.h"
#include "storage/codec.h"
#include "storage/connection.h"
#include "storage/history.h"
#include "storage/records/events.h"

namespace fabscope::storage {
namespace {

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

// Reads one index back in time. Its first three values bound the stretch, and the fourth is for `test`.
Statement walk_of(Handle& db, const char* index, std::string test, std::span<const Condition> others) {
  constexpr int kFirstValue = 5;
  std::vector<std::string> values;
  for (const Condition& other : others) {
    std::vector<std::string> places;
    for (const std::string& value : other.values) {
      places.push_back(fmt::format("?{}", values.size() + kFirstValue));
      values.push_back(value);
    }
    test += " AND (0";
    for (const auto& column : other.columns)
      test += fmt::format(" OR +{} IN ({})", column.first, joined(places, ","));
    test += ")";
  }
  Statement rows(db,
                 fmt::format("SELECT time, seq FROM events INDEXED BY {} WHERE time BETWEEN ?1 AND ?2 AND "
                             "(time < ?2 OR seq < ?3) AND {} ORDER BY time DESC, seq DESC",
                             index, test));
  for (std::size_t i = 0; i < values.size(); ++i) rows.bind(static_cast<int>(i) + kFirstValue, values[i]);
  return rows;
}

// Walks the index of one condition for each of its values, so that no more is read than a page needs.
std::set<Place, std::greater<>> find_events(Handle& db, const Window& window, const EventFilter& filter) {
  Place before{window.until, kNewest};
  if (window.before_seq != kNewest) {
    const auto time = first_row<Time>(db, "SELECT time FROM events WHERE seq = ?", window.before_seq);
    if (!time) return {};  // it has aged out, and so has all before it
    before = std::min(before, {*time, window.before_seq});
  }
  std::set<Place, std::greater<>> found;
  const auto take = [&](Statement& rows, const auto&... value) {
    for (with(rows, window.since, before.first, before.second, value...); rows.executeStep();) {
      const auto place = row_as<Place>(rows);
      found.insert(place);
      if (found.size() > window.limit && found.extract(std::prev(found.end())).value() == place) return;
    }
  };
  const std::vector<Condition> conditions = conditions_of(filter);
  if (conditions.empty()) {
    Statement rows = walk_of(db, "events_time", "1", {});
    take(rows);
    return found;
  }
  for (const auto& [column, index] : conditions.front().columns) {
    Statement rows = walk_of(db, index, fmt::format("{} = ?4", column), std::span(conditions).subspan(1));
    for (const std::string& value : conditions.front().values) take(rows, value);
  }
  return found;
}

Event event_at(Statement& row) {
  return {time_at(row, 1),
          stored_name<EventKind>(text_at(row, 2)),
          text_at(row, 3),
          text_at(row, 4),
          from_name<Fabric>(text_at(row, 5)),
          from_name<Status>(text_at(row, 6)),
          {text_at(row, 7), text_at(row, 8)},
          {text_at(row, 9), text_at(row, 10)},
          text_at(row, 11),
          text_at(row, 12),
          from_name<Verb>(text_at(row, 13))};
}

}  // namespace

void write_event(Handle& db, const Event& event) {
  Statement& row = db.prepared("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  run(row, event.time, name_of(event.kind), event.text, event.link, name_of(event.fabric),
      name_of(event.status), event.devices[0], event.devices[1], event.hosts[0], event.hosts[1], event.user,
      event.reason, name_of(event.verb));
}

void add_event(const Store& store, const Event& event) {
  store.connection().transact([&](Handle& db) {
    write_event(db, event);
    return true;
  });
}

std::vector<Numbered<Event>> History::events(const Window& window, const EventFilter& filter) const {
  return connection_->transact([&](Handle& db) {
    Statement row(db, "SELECT * FROM events WHERE seq = ?");
    std::vector<Numbered<Event>> events;
    EventFilter wanted = filter;
    for (std::string& host : wanted.hosts) host = lower(host);
    for (const auto& [time, seq] : find_events(db, window, wanted)) {
      with(row, seq).executeStep();
      events.push_back({seq, event_at(row)});
    }
    return events;
  });
}

}  // namespace fabscope::storage
