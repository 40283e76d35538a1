#include "storage/store.h"

#include <fmt/core.h>

#include "storage/closed.h"
#include "storage/codec.h"
#include "storage/connection.h"
#include "storage/jobs.h"
#include "storage/retention.h"
#include "storage/traffic/shards.h"

namespace fabscope::storage {
namespace {

using SQLite::Statement;

std::int64_t as_signed(std::uint64_t number) { return static_cast<std::int64_t>(number); }

// Ends each id's current version, and starts a new one unless find(id) gives null.
template <class Find>
void write_versions(Handle& db, const char* table, const std::set<std::string>& ids, Time time, Find find) {
  if (ids.empty()) return;
  Statement& end =
      db.prepared(fmt::format("UPDATE {0} SET until = ?2 WHERE id = ?1 AND +until IS NULL "
                              "AND since = (SELECT max(since) FROM {0} WHERE id = ?1)",
                              table));
  Statement& start = db.prepared(fmt::format("INSERT OR REPLACE INTO {} VALUES (?, ?, NULL, ?)", table));
  for (const std::string& id : ids) {
    with(end, id, time).exec();
    if (const auto* value = find(id)) with(start, id, time, Blob{encode(*value)}).exec();
  }
}

template <class Pairs>
void overwrite(Handle& db, const char* table, const Pairs& values) {
  if (values.empty()) return;
  Statement& put = db.prepared(fmt::format("INSERT OR REPLACE INTO {} VALUES (?, ?)", table));
  Statement& remove = db.prepared(fmt::format("DELETE FROM {} WHERE id = ?", table));
  for (const auto& [id, value] : values)
    (value ? with(put, id, Blob{encode(*value)}) : with(remove, id)).exec();
}

void write_view(Handle& db, const Changes& changes) {
  const View& view = changes.view;
  write_versions(db, "devices", changes.devices, view.time,
                 [&](const std::string& id) { return view.devices.find(id); });
  write_versions(db, "links", changes.links, view.time,
                 [&](const std::string& id) { return view.links.find(id); });
  write_versions(db, "incidents", changes.incidents, view.time,
                 [&](const std::string& id) { return view.incidents.find(id); });
  write_versions(db, "coverage", changes.coverage, view.time, [&](const std::string& id) {
    const Source* source = view.sources.find(id);
    return source ? &source->coverage : nullptr;
  });
  for (const Incident& incident : changes.closed_incidents) add_closed(db, incident, view.time);
}

void write_logs(Handle& db, const Changes& changes) {
  if (const auto& report = changes.report) {
    Statement& row = db.prepared("INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)");
    with(row, report->source, report->time, changes.view.time, report->silent_after,
         as_signed(report->digest), as_signed(report->devices), as_signed(report->failures),
         as_signed(report->complete ? 1 : 0))
        .exec();
    if (!host_of_source(report->source).empty()) thin_reports(db, report->source, report->time);
  }
  Statement& event_row = db.prepared("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  for (const Event& event : changes.events) {
    with(event_row, event.time, event.kind, event.text, event.link,
         event.fabric ? name_of(*event.fabric) : "", event.status ? name_of(*event.status) : "",
         event.devices[0], event.devices[1], event.hosts[0], event.hosts[1], event.user, event.reason)
        .exec();
  }
  Statement& rise_row = db.prepared("INSERT INTO rises VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)");
  for (const auto& [link, rise] : changes.rises) {
    with(rise_row, link, rise.from, rise.time, rise.source, as_signed(rise.end), name_of(rise.counter),
         as_signed(rise.amount))
        .exec();
  }
}

void write_memory(Handle& db, const Changes& changes) {
  overwrite(db, "link_memory", changes.link_memory);
  overwrite(db, "units", changes.units);
  Statement& row = db.prepared("INSERT OR REPLACE INTO readings VALUES (?, ?)");
  for (const auto& [source, baselines] : changes.baselines) {
    with(row, source, Blob{encode_readings(*changes.view.sources.find(source)->whole(), baselines)}).exec();
  }
  for (const std::string& source : changes.coverage) {
    if (changes.view.sources.find(source)) continue;
    Statement& forgotten = db.prepared("DELETE FROM readings WHERE id = ?");
    with(forgotten, source).exec();
  }
}

}  // namespace

Store::Store(const std::string& path, Duration keep, Writer writer)
    : connection_(Connection::for_writing(path, writer)),
      history_(path.empty() ? History(connection_) : History(path)),
      keep_(keep) {}

void Store::write(std::span<const Changes> steps) {
  if (steps.empty()) return;
  connection_->transact([&](Handle& db) {
    Statement& newest = db.prepared("SELECT newest FROM clock");
    newest.executeStep();
    const Time before = time_at(newest, 0);
    newest.reset();
    const Time now = steps.back().view.time;
    for (const Changes& changes : steps) {
      write_view(db, changes);
      append_traffic(db, changes);  // before this report is logged: it goes by the source's earlier ones
      reopen_accounts(db, changes);
      write_logs(db, changes);
      write_memory(db, changes);
    }
    Statement& clock = db.prepared("UPDATE clock SET newest = ?");
    with(clock, now).exec();
    using std::chrono::hours;
    if (std::chrono::floor<hours>(now) != std::chrono::floor<hours>(before)) forget_before(db, now - keep_);
    return true;
  });
}

}  // namespace fabscope::storage
