#include "base/ranges.h"
#include "storage/codec.h"
#include "storage/connection.h"
#include "storage/traffic/shards.h"
#include "storage/traffic/traffic.h"

namespace fabscope::storage {
namespace {

using Devices = std::optional<std::set<std::string>>;

std::vector<std::int64_t> shards_of(Handle& db, const Devices& devices) {
  if (!devices) return all_rows<std::int64_t>(db, "SELECT id FROM shards ORDER BY id");
  std::vector<std::int64_t> shards;
  Statement rows(db, "SELECT shard FROM shard_devices WHERE device = ?");
  for (const std::string& device : *devices) {
    for (with(rows, device); rows.executeStep();) shards.push_back(number_at(rows, 0));
  }
  sort_unique(shards);
  return shards;
}

struct Stored {
  std::string source;
  std::string ports;
  std::vector<std::pair<Time, std::string>> blocks;
};

Stored load_shard(Handle& db, std::int64_t shard, Period period) {
  Stored stored;
  Statement head(db, "SELECT source, ports FROM shards WHERE id = ?");
  if (with(head, shard).executeStep()) stored = {text_at(head, 0), text_at(head, 1)};
  stored.blocks = all_rows<std::pair<Time, std::string>>(
      db,
      "SELECT since, body FROM traffic INDEXED BY traffic_shard WHERE shard = ? AND tier IN (0, 1, 2) AND "
      "level IN (0, 1, 2) AND until > ? AND since < ?",
      shard, period.since, period.until);
  sort_by(stored.blocks, [](const auto& block) { return block.first; });
  return stored;
}

Series series_of(const std::string& source, std::string_view line) {
  const std::vector<std::string_view> parts = split_at(line, '\t');
  const auto fabric = parts.size() == 3 ? from_name<Fabric>(parts[0]) : std::nullopt;
  if (!fabric) throw damaged();
  return {source, *fabric, {std::string(parts[1]), std::string(parts[2])}};
}

}  // namespace

// A shard at a time, so that a long question holds up no other.
void for_each_series(const History& history, const Devices& devices, Period period, std::uint64_t counters,
                     const std::function<void(Series&)>& visit) {
  Connection& connection = history.connection();
  for (const std::int64_t shard : connection.transact([&](Handle& db) { return shards_of(db, devices); })) {
    const Stored stored = connection.transact([&](Handle& db) { return load_shard(db, shard, period); });
    if (stored.blocks.empty()) continue;
    std::vector<Series> all;
    std::vector<bool> wanted;
    for (const std::string_view line : split_at(stored.ports, '\n')) {
      all.push_back(series_of(stored.source, line));
      wanted.push_back(!devices || devices->contains(all.back().port.device));
    }
    Block block;
    for (const auto& [since, body] : stored.blocks)
      decode_block(body, since, block, counters,
                   [&](std::size_t place) { return place < wanted.size() && wanted[place]; });
    for (auto& [place, flows] : block) {
      std::erase_if(flows,
                    [&](const Flow& flow) { return flow.to <= period.since || flow.from >= period.until; });
      if (flows.empty()) continue;
      put_in_order(flows);
      Series series = std::move(all[place]);
      series.flows = std::move(flows);
      visit(series);
    }
  }
}

TrafficSpan traffic_span(const History& history) {
  return *first_row<TrafficSpan>(history, "SELECT max(horizon), sum(bytes) FROM traffic_tiers");
}

}  // namespace fabscope::storage
