#include "storage/records/period.h"

#include <algorithm>

#include "storage/codec.h"
#include "storage/connection.h"
#include "storage/retention.h"

namespace fabscope::storage {
namespace {

// The plus keeps SQLite from walking the whole past in the order of the ids.
constexpr std::string_view kVersionsDuring = R"sql(
  SELECT +id, since, until, body FROM links WHERE until IS NULL AND since <= ?2 UNION ALL
  SELECT +id, since, until, body FROM links WHERE until > ?1 AND since <= ?2 AND since < until)sql";

LinkVersion link_version_in(Statement& row) {
  return {time_at(row, 1), time_or_none(row, 2).value_or(Time::max()), decode<Link>(bytes_at(row, 3))};
}

}  // namespace

std::optional<Time> history_begins(const History& history) {
  return history.connection().transact([](Handle& db) {
    Statement row(db, "SELECT max(horizon, (SELECT min(applied) FROM snapshots)) FROM clock");
    row.executeStep();
    return time_or_none(row, 0);
  });
}

Time counted_back(const History& history, Time now, Duration age) {
  return history.connection().transact([&](Handle& db) { return counted_back(db, now, age); });
}

void for_each_link(const History& history, Period period,
                   const std::function<void(std::span<LinkVersion>)>& visit) {
  history.connection().transact([&](Handle& db) {
    Statement rows(db, std::string(kVersionsDuring) + " ORDER BY 1, 2");
    std::vector<LinkVersion> versions;
    for (with(rows, period.since, period.until); rows.executeStep();) {
      if (!versions.empty() && versions.back().link.id != bytes_at(rows, 0)) {
        visit(versions);
        versions.clear();
      }
      versions.push_back(link_version_in(rows));
    }
    if (!versions.empty()) visit(versions);
    return true;
  });
}

void for_each_version(const History& history, Period period, bool (*wanted)(Status),
                      const std::function<void(const LinkVersion&)>& visit) {
  history.connection().transact([&](Handle& db) {
    Statement rows(db, std::string(kVersionsDuring));
    for (with(rows, period.since, period.until); rows.executeStep();) {
      if (wanted(status_of_link(bytes_at(rows, 3)))) visit(link_version_in(rows));
    }
    return true;
  });
}

std::vector<std::string> sources_at(const History& history, Time time) {
  return history.connection().transact([&](Handle& db) {
    Statement rows(db, R"sql(
      SELECT id FROM coverage WHERE until IS NULL AND since <= ?1 UNION ALL
      SELECT id FROM coverage WHERE until > ?1 AND since <= ?1)sql");
    std::vector<std::string> ids;
    for (with(rows, time); rows.executeStep();) ids.push_back(text_at(rows, 0));
    return ids;
  });
}

SharedMap<KnownDevice> devices_during(const History& history, Period period, SharedMap<KnownDevice> present) {
  return history.connection().transact([&](Handle& db) {
    // Also those that came after `present` was taken.
    Statement rows(db, R"sql(
      SELECT id, until, body FROM devices WHERE until > ?1 AND since <= ?2 UNION ALL
      SELECT id, until, body FROM devices WHERE until IS NULL AND since <= ?2 ORDER BY until DESC)sql");
    for (with(rows, period.since, period.until); rows.executeStep();) {
      if (time_or_none(rows, 1) > period.until || !present.find(bytes_at(rows, 0)))
        present.put(decode<KnownDevice>(bytes_at(rows, 2)));
    }
    return present;
  });
}

namespace {

std::map<std::string, std::vector<Rise>> summed_rises(const History& history, Period period,
                                                      Time begun_before) {
  constexpr double kLargest = 9e18;
  return history.connection().transact([&](Handle& db) {
    // SQLite takes the other columns from the row that has the maximum.
    Statement rows(db, R"sql(
      SELECT link, first, last, source, side, counter, max(sum) FROM (
        SELECT link, min(since) AS first, max(time) AS last, source, side, counter, total(abs(amount + 0.0)) AS sum
        FROM rises INDEXED BY rises_time WHERE time BETWEEN ? AND ? AND since < ?
        GROUP BY link, side, counter, source)
      GROUP BY link, side, counter)sql");
    std::map<std::string, std::vector<Rise>> rises;
    for (with(rows, period.since, period.until, begun_before); rows.executeStep();) {
      const auto counter = from_name<Counter>(bytes_at(rows, 5));
      if (!counter) continue;
      rises[text_at(rows, 0)].push_back(
          {time_at(rows, 1), time_at(rows, 2), text_at(rows, 3),
           static_cast<End>(rows.getColumn(4).getInt() & 1), *counter,
           static_cast<std::uint64_t>(std::min(rows.getColumn(6).getDouble(), kLargest))});
    }
    return rises;
  });
}

}  // namespace

std::map<std::string, std::vector<Rise>> rises_during(const History& history, Period period) {
  return summed_rises(history, period, Time::max());
}

std::map<std::string, std::vector<Rise>> rises_across(const History& history, Time time) {
  constexpr Duration kLongestSample = std::chrono::days{1};
  return summed_rises(history, {time + Duration{1}, time + kLongestSample}, time);
}

std::vector<Report> reports_around(const History& history, const std::string& source, Period period) {
  return history.connection().transact([&](Handle& db) {
    Statement rows(db, R"sql(
      SELECT source, time, silent_after, digest, devices, failures, complete, host FROM snapshots WHERE source = ?1 AND
        time >= coalesce((SELECT max(time) FROM snapshots WHERE source = ?1 AND time <= ?2), ?2) ORDER BY time)sql");
    std::vector<Report> reports;
    with(rows, source, period.since);
    while ((reports.empty() || reports.back().time <= period.until) && rows.executeStep())
      reports.push_back(row_as<Report>(rows));
    return reports;
  });
}

}  // namespace fabscope::storage
