#include "storage/records/groups.h"

#include "storage/codec.h"
#include "storage/connection.h"
#include "storage/retention.h"

namespace fabscope::storage {

std::vector<Group> all_groups(const History& history) {
  return all_rows<Group>(history, "SELECT * FROM groups ORDER BY name");
}

void put_group(const Store& store, const Group& group) {
  run(store, "INSERT OR REPLACE INTO groups VALUES (?, ?, ?)", group.name, group.members.hosts,
      group.members.gpus);
}

void remove_group(const Store& store, const std::string& name) {
  run(store, "DELETE FROM groups WHERE name = ?", name);
}

std::vector<Watch> all_watches(const History& history) {
  return history.connection().transact([](Handle& db) {
    std::vector<Watch> watches;
    for (Statement rows(db, "SELECT * FROM watches ORDER BY name"); rows.executeStep();) {
      Watch& watch =
          watches.emplace_back(Watch{text_at(rows, 0), text_at(rows, 1), 0, Duration(number_at(rows, 3)),
                                     Duration(number_at(rows, 4)), number_at(rows, 5)});
      for (const std::string& name : names_at(rows, 2)) {
        if (const auto counter = from_name<Counter>(name)) watch.counters |= bit_of(*counter);
      }
    }
    return watches;
  });
}

void put_watch(const Store& store, const Watch& watch) {
  std::set<std::string> counters;
  for (const Counter counter : counters_in(watch.counters)) counters.emplace(name_of(counter));
  run(store, "INSERT OR REPLACE INTO watches VALUES (?, ?, ?, ?, ?, ?)", watch.name, watch.group, counters,
      watch.every.count(), watch.max_age.count(), watch.max_samples);
}

void remove_watch(const Store& store, const std::string& name) {
  store.connection().transact([&](Handle& db) {
    return run(db, "DELETE FROM watches WHERE name = ?", name) +
           run(db, "DELETE FROM watch_samples WHERE watch = ?", name);
  });
}

void add_sample(const Store& store, const Watch& watch, const Snapshot& sample, Duration apart) {
  store.connection().transact([&](Handle& db) {
    const auto last = first_row<Numbered<Time>>(
        db,
        "SELECT number, time FROM watch_samples WHERE watch = ? AND source = ? ORDER BY number DESC LIMIT 1",
        watch.name, sample.source);
    if (last && sample.time - last->value < std::max(apart, Duration{1})) return false;
    const std::int64_t number = last ? last->seq + 1 : 1;
    // The watch may have been removed while this was read.
    run(db, "INSERT INTO watch_samples SELECT name, ?, ?, ?, ? FROM watches WHERE name = ?", sample.source,
        number, sample.time, Blob{pack(encode(sample))}, watch.name);
    if (watch.max_samples > 0) {
      run(db, "DELETE FROM watch_samples WHERE watch = ? AND source = ? AND number <= ?", watch.name,
          sample.source, number - watch.max_samples);
    }
    if (watch.max_age > Duration{0})
      run(db, "DELETE FROM watch_samples WHERE watch = ? AND time < ?", watch.name,
          counted_back(db, sample.time, watch.max_age));
    return true;
  });
}

SampleCount count_samples(const History& history, const std::string& watch, Time since) {
  return *first_row<SampleCount>(
      history,
      "SELECT count(*), count(DISTINCT source), max(time) FROM watch_samples WHERE watch = ? AND time >= ?",
      watch, since);
}

std::vector<Snapshot> samples_of(const History& history, const std::string& watch, Time since,
                                 std::int64_t most) {
  return history.connection().transact([&](Handle& db) {
    Statement rows(db, R"sql(
      SELECT body FROM (SELECT source, max(number) AS last FROM watch_samples WHERE watch = ?1 GROUP BY source) AS latest
      CROSS JOIN watch_samples AS sample ON sample.watch = ?1 AND sample.source = latest.source AND number > last - ?3
      WHERE time >= ?2 ORDER BY time)sql");
    std::vector<Snapshot> samples;
    for (with(rows, watch, since, most); rows.executeStep();)
      samples.push_back(decode<Snapshot>(unpack(bytes_at(rows, 0))));
    return samples;
  });
}

}  // namespace fabscope::storage
