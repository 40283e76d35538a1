#include "storage/history.h"

#include <fmt/format.h>

#include <algorithm>

#include "storage/codec.h"
#include "storage/connection.h"
#include "storage/records/period.h"
#include "storage/records/readings.h"

namespace fabscope::storage {
namespace {

// Calls take(id, body) for the versions that held at `time`.
template <class Take>
void each_version(Handle& db, const char* table, Time time, Take take) {
  Statement rows(db, fmt::format("SELECT id, body FROM {0} WHERE until IS NULL AND since <= ?1 UNION ALL "
                                 "SELECT id, body FROM {0} WHERE until > ?1 AND since <= ?1",
                                 table));
  for (with(rows, time); rows.executeStep();) take(text_at(rows, 0), bytes_at(rows, 1));
}

template <class T>
SharedMap<T> versions_at(Handle& db, const char* table, Time time) {
  std::vector<std::shared_ptr<const T>> decoded;
  each_version(db, table, time, [&](const std::string&, std::string_view body) {
    decoded.push_back(std::make_shared<const T>(decode<T>(body)));
  });
  SharedMap<T> values;
  values.put_all(std::move(decoded));
  return values;
}

constexpr const char* kReportColumns =
    "seq, source, time, silent_after, digest, devices, failures, complete, host, user";

View view_at(Handle& db, Time time) {
  View view{.devices = versions_at<KnownDevice>(db, "devices", time),
            .links = versions_at<Link>(db, "links", time),
            .incidents = versions_at<Incident>(db, "incidents", time)};
  Statement row(db, fmt::format("SELECT {} FROM snapshots WHERE source = ?1 AND time <= ?2 AND applied <= ?2 "
                                "ORDER BY time DESC LIMIT 1",
                                kReportColumns));
  each_version(db, "coverage", time, [&](const std::string& id, std::string_view body) {
    if (!with(row, id, time).executeStep()) return;
    const Report report = row_as<Numbered<Report>>(row).value;
    view.sources.put(
        {id, report.time, report.silent_after, report.digest, decode<Coverage>(body), report.host});
    view.time = std::max(view.time, report.time);
  });
  return view;
}

// A late report can give a link a past in which another source had not yet named its device.
void add_devices_named_later(Handle& db, View& view, Time time) {
  Statement row(db, "SELECT body FROM devices WHERE id = ?1 ORDER BY abs(since - ?2) LIMIT 1");
  view.links.for_each([&](const Link& link) {
    for (const End end : kEnds) {
      const PortRef* port = link.end(end);
      if (!port || view.devices.find(port->device)) continue;
      view.devices.put(with(row, port->device, time).executeStep() ? decode<KnownDevice>(bytes_at(row, 0))
                                                                   : KnownDevice{.id = port->device});
    }
  });
}

// Most links remember the same as many others.
decltype(Memory::links) load_link_memory(Handle& db) {
  decltype(Memory::links) links;
  std::unordered_map<std::string, std::shared_ptr<const LinkMemory>> by_body;
  for (Statement rows(db, "SELECT id, body FROM link_memory"); rows.executeStep();) {
    auto& memory = by_body[std::string(bytes_at(rows, 1))];
    if (!memory) memory = std::make_shared<const LinkMemory>(decode<LinkMemory>(bytes_at(rows, 1)));
    links.emplace(text_at(rows, 0), memory);
  }
  return links;
}

std::map<std::string, Unit> load_units(Handle& db) {
  std::map<std::string, Unit> units;
  for (Statement rows(db, "SELECT id, body FROM units"); rows.executeStep();)
    units.emplace(text_at(rows, 0), decode<Unit>(bytes_at(rows, 1)));
  return units;
}

}  // namespace

History::History(const std::string& path) : connection_(Connection::for_reading(path)) {}

std::pair<View, Memory> History::load() const {
  return connection_->transact([](Handle& db) {
    View view = view_at(db, Time::max());
    view.time = Time(Duration(db.execAndGet("SELECT newest FROM clock").getInt64()));
    Memory memory{load_link_memory(db), load_units(db)};
    SharedMap(view.sources).for_each([&](Source source) {
      auto [snapshot, baselines] = load_readings(db, source.id);
      memory.baselines[source.id] = std::move(baselines);
      source.take(std::move(snapshot));
      view.sources.put(std::move(source));
    });
    return std::pair(std::move(view), std::move(memory));
  });
}

View History::at(Time time) const {
  if (const auto begins = history_begins(*this); time < begins) {
    throw Error(fmt::format("nothing is known of {}: the history begins at {}", format_time(time),
                            format_time(*begins)),
                Error::Cause::not_found);
  }
  return connection_->transact([&](Handle& db) {
    View view = view_at(db, time);
    add_devices_named_later(db, view, time);
    return view;
  });
}

std::vector<Numbered<Report>> History::reports(const Window& window,
                                               const std::optional<std::set<std::string>>& sources) const {
  constexpr std::size_t kFewSources = 64;
  const bool each = sources && sources->size() <= kFewSources;
  return connection_->transact([&](Handle& db) {
    std::vector<Numbered<Report>> reports;
    Statement rows(db,
                   fmt::format("SELECT {} FROM snapshots WHERE time BETWEEN ?1 AND ?2 AND seq < ?3 {} DESC",
                               kReportColumns, each ? "AND source = ?4 ORDER BY time" : "ORDER BY seq"));
    for (const std::string& source : each ? *sources : std::set<std::string>{""}) {
      with(rows, window.since, window.until, window.before_seq);
      if (each) rows.bind(4, source);
      for (const std::size_t full = reports.size() + window.limit;
           reports.size() < full && rows.executeStep();) {
        auto report = row_as<Numbered<Report>>(rows);
        if (!sources || sources->contains(report.value.source)) reports.push_back(std::move(report));
      }
    }
    std::ranges::sort(reports, std::greater(), &Numbered<Report>::seq);
    reports.resize(std::min(reports.size(), window.limit));
    return reports;
  });
}

std::vector<LinkRecord> History::link_records(const std::string& id, const Window& window) const {
  return connection_->transact([&](Handle& db) {
    Statement rows(db, R"sql(
      SELECT * FROM (
        SELECT since AS time, 0 AS seq, body, 0, '', 0, '', 0 FROM links WHERE id = ?5
        UNION ALL SELECT time, seq, NULL, since, source, side, counter, amount FROM rises WHERE link = ?5)
      WHERE time BETWEEN ?1 AND ?2 AND (time < ?2 OR seq < ?3) ORDER BY time DESC, seq DESC LIMIT ?4)sql");
    std::vector<LinkRecord> records;
    for (with(rows, window.since, window.until, window.before_seq, window.limit, id); rows.executeStep();) {
      const Time time = time_at(rows, 0);
      const std::int64_t seq = number_at(rows, 1);
      if (seq == 0) {
        records.push_back({time, seq, decode<Link>(bytes_at(rows, 2))});
      } else if (const auto counter = from_name<Counter>(text_at(rows, 6))) {
        const End end = number_at(rows, 5) == 0 ? 0 : 1;
        const auto amount = static_cast<std::uint64_t>(number_at(rows, 7));
        records.push_back({time, seq, Rise{time_at(rows, 3), time, text_at(rows, 4), end, *counter, amount}});
      }
    }
    return records;
  });
}

std::optional<Link> History::last_version(const std::string& id) const {
  return first_row<Link>(*this, "SELECT body FROM links WHERE id = ? ORDER BY since DESC LIMIT 1", id);
}

std::vector<Incident> History::closed_incidents(Time since, Time until) const {
  return all_rows<Incident>(*this, "SELECT body FROM closed_incidents WHERE time BETWEEN ? AND ?", since,
                            until);
}

bool History::has_report(const std::string& source, Time time, std::uint64_t digest) const {
  constexpr const char* kSql = "SELECT 1 FROM snapshots WHERE source = ? AND time = ? AND digest = ?";
  return first_row<bool>(*this, kSql, source, time, digest).has_value();
}

}  // namespace fabscope::storage
