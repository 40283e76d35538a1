#include "storage/records/versions.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/codec.h"
#include "storage/connection.h"

namespace fabscope::storage {
namespace {

// Ends each id's current version, and starts a new one unless find(id) gives null. A thing's versions stay in
// the order of their commits, whatever time_of(id, value) says.
template <class Find, class TimeOf>
void write_table(Handle& db, const char* table, const std::set<std::string>& ids, Find find, TimeOf time_of) {
  if (ids.empty()) return;
  Statement& last = db.prepared(
      fmt::format("SELECT rowid, since, until FROM {} WHERE id = ? ORDER BY since DESC LIMIT 1", table));
  Statement& end = db.prepared(fmt::format("UPDATE {} SET until = ? WHERE rowid = ?", table));
  Statement& start = db.prepared(fmt::format("INSERT OR REPLACE INTO {} VALUES (?, ?, NULL, ?)", table));
  for (const std::string& id : ids) {
    const auto* value = find(id);
    Time time = time_of(id, value);
    if (with(last, id).executeStep()) {
      const std::int64_t row = number_at(last, 0);
      const std::optional<Time> ended = time_or_none(last, 2);
      time = std::max(time, ended.value_or(time_at(last, 1)));
      if (!ended) run(end, time, row);
    }
    last.reset();
    if (value) run(start, id, time, Blob{encode(*value)});
  }
}

struct Version {
  Time since;
  Time until;
  Status status;
  std::string body;
};

std::optional<Version> version_of(Handle& db, const std::string& link, Time time, const char* chosen) {
  Statement& row =
      db.prepared(fmt::format("SELECT since, until, body FROM links WHERE id = ? AND {} LIMIT 1", chosen));
  if (!with(row, link, time).executeStep()) return std::nullopt;
  Version version{time_at(row, 0), time_or_none(row, 1).value_or(Time::max()),
                  decode<Link>(bytes_at(row, 2)).status, std::string(bytes_at(row, 2))};
  row.reset();
  return version;
}

}  // namespace

void write_versions(Handle& db, const Changes& changes) {
  const View& view = changes.view;
  const auto of_step = [&](const std::string&, const void*) { return changes.time; };
  write_table(
      db, "devices", changes.devices, [&](const std::string& id) { return view.devices.find(id); }, of_step);
  write_table(
      db, "links", changes.links, [&](const std::string& id) { return view.links.find(id); },
      [&](const std::string&, const Link* link) {
        return link ? std::max(link->revised, changes.time) : changes.time;
      });
  write_table(
      db, "incidents", changes.incidents, [&](const std::string& id) { return view.incidents.find(id); },
      [&](const std::string&, const Incident* incident) {
        return incident && !incident->timeline.empty()
                   ? std::max(incident->timeline.back().time, changes.time)
                   : changes.time;
      });
  write_table(
      db, "coverage", changes.coverage,
      [&](const std::string& id) {
        const Source* source = view.sources.find(id);
        return source ? &source->coverage : nullptr;
      },
      of_step);
}

bool splice(Handle& db, const PastVerdict& verdict) {
  const Link& link = verdict.link;
  const Time time = link.since;
  std::optional<Version> held = version_of(db, link.id, time, "since <= ? ORDER BY since DESC");
  if (held && held->until <= time) held.reset();
  const std::optional<Version> next = version_of(db, link.id, time, "since > ? ORDER BY since");
  if (held && held->since != verdict.follows) {
    const bool is_told_next = next && next->status == link.status && next->since <= time + kSameRound;
    if (link.status == Status::healthy || held->status == link.status || is_told_next) return false;
  }
  const Time until =
      std::min({verdict.until, held ? held->until : Time::max(), next ? next->since : Time::max()});
  Statement& put = db.prepared("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?)");
  if (held) {
    run(put, link.id, held->since, time, Blob{held->body});
    const auto ended = held->until == Time::max() ? std::nullopt : std::optional(held->until);
    if (until < held->until) run(put, link.id, until, ended, Blob{held->body});
  }
  run(put, link.id, time, until, Blob{encode(link)});
  return true;
}

}  // namespace fabscope::storage
