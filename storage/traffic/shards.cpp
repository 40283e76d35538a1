#include "storage/traffic/shards.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "storage/connection.h"

namespace fabscope::storage {
namespace {

// Enough for a block to fill its pages, and few enough that one port's history is quick to read.
constexpr std::size_t kPortsInShard = 128;

// Shards differ, so that they do not all merge in the same sweep.
std::int64_t blocks_on_full(Shelf shelf) {
  if (shelf.tier > 0) return shelf.level == 0 ? 4 : 3 + shelf.shard % 3;
  return shelf.level == 0 ? 12 + shelf.shard % 7 : 7 + shelf.shard % 3;
}

// Where each of a source's ports is. New ones are added at the end.
class Directory {
 public:
  Directory(Handle& db, const std::string& source) : db_(db), source_(source) {
    Statement& rows = db.prepared("SELECT id, ports FROM shards WHERE source = ? ORDER BY id");
    for (with(rows, source); rows.executeStep();) {
      last_ = {number_at(rows, 0), 0};
      for (const std::string_view line : split_at(texts_.emplace_back(text_at(rows, 1)), '\n'))
        lines_.emplace_back(line, Place{last_.shard, last_.index++});
    }
  }

  struct Place {
    std::int64_t shard = 0;
    std::size_t index = kPortsInShard;
  };
  Place place_of(const PortFlow& item) {
    key_.assign(name_of(item.fabric))
        .append("\t")
        .append(item.port.device)
        .append("\t")
        .append(item.port.port);
    // A source's ports mostly come in the order in which they first came.
    if (next_ < lines_.size() && lines_[next_].first == key_) return lines_[next_++].second;
    if (places_.empty()) places_.insert(lines_.begin(), lines_.end());
    if (const auto found = places_.find(key_); found != places_.end()) return found->second;
    if (last_.index == kPortsInShard) {
      run(db_.prepared("INSERT INTO shards VALUES (NULL, ?, '')"), source_);
      last_ = {db_.getLastInsertRowid(), 0};
    }
    added_[last_.shard].append(key_).append("\n");
    devices_.emplace(item.port.device, last_.shard);
    return places_[texts_.emplace_back(key_)] = {last_.shard, last_.index++};
  }

  void save() {
    if (added_.empty()) return;
    Statement& ports = db_.prepared("UPDATE shards SET ports = ports || ? WHERE id = ?");
    for (const auto& [shard, lines] : added_) run(ports, lines, shard);
    Statement& devices = db_.prepared("INSERT OR IGNORE INTO shard_devices VALUES (?, ?)");
    for (const auto& [device, shard] : devices_) run(devices, device, shard);
  }

 private:
  Handle& db_;
  const std::string& source_;
  std::deque<std::string> texts_;
  boost::unordered_flat_map<std::string_view, Place, std::hash<std::string_view>> places_;
  std::vector<std::pair<std::string_view, Place>> lines_;
  std::size_t next_ = 0;
  Place last_;
  std::string key_;
  std::map<std::int64_t, std::string> added_;
  std::set<std::pair<std::string, std::int64_t>> devices_;
};

// A flow longer than this spans a gap: the source missed its reports or, if it promises none, its usual pace.
Duration longest_sample(Handle& db, const std::string& source) {
  constexpr Duration kNeverAGap = std::chrono::minutes{5};
  Statement& rows =
      db.prepared("SELECT time, silent_after FROM snapshots WHERE source = ? ORDER BY time DESC LIMIT 2");
  if (!with(rows, source).executeStep()) return Duration::max();
  const Time last = time_at(rows, 0);
  if (const auto silent_after = time_or_none(rows, 1)) return *silent_after - last;
  return rows.executeStep() ? std::max(3 * (last - time_at(rows, 0)), kNeverAGap) : Duration::max();
}

}  // namespace

void shelve(Handle& db, Shelf shelf, Block block) {
  Time since = Time::max();
  Time until;
  for (auto& [place, flows] : block) {
    put_in_order(flows);
    if (flows.size() > 1) roll_up(flows, kTierSteps.at(shelf.tier));
    for (const Flow& flow : flows) {
      since = std::min(since, flow.from);
      until = std::max(until, flow.to);
    }
  }
  if (since > until) return;
  Statement& insert = db.prepared("INSERT INTO traffic VALUES (NULL, ?, ?, ?, ?, ?, ?)");
  run(insert, shelf.shard, shelf.tier, shelf.level, since, until, Blob{encode_block(block, since)});
  if (shelf.level == kTopLevel) return;
  Statement& count = db.prepared("SELECT count(*) FROM traffic WHERE shard = ? AND tier = ? AND level = ?");
  with(count, shelf.shard, shelf.tier, shelf.level).executeStep();
  const std::int64_t blocks = number_at(count, 0);
  count.reset();
  if (blocks < blocks_on_full(shelf)) return;
  Block merged;
  take_from(db, shelf, Time::max(), merged);
  shelve(db, {shelf.shard, shelf.tier, shelf.level + 1}, std::move(merged));
}

void take_from(Handle& db, Shelf shelf, Time until, Block& into) {
  constexpr const char* kRows = "FROM traffic WHERE shard = ? AND tier = ? AND level = ? AND until <= ?";
  Statement& rows = db.prepared(fmt::format("SELECT since, body {} ORDER BY until", kRows));
  for (with(rows, shelf.shard, shelf.tier, shelf.level, until); rows.executeStep();)
    decode_block(bytes_at(rows, 1), time_at(rows, 0), into);
  run(db.prepared(fmt::format("DELETE {}", kRows)), shelf.shard, shelf.tier, shelf.level, until);
}

void append_traffic(Handle& db, const Changes& changes) {
  if (changes.flows.empty()) return;
  const std::string& source = changes.report->source;
  const Duration longest = longest_sample(db, source);
  Directory directory(db, source);
  std::map<std::int64_t, std::vector<std::pair<std::size_t, const Flow*>>> by_shard;
  for (const PortFlow& item : changes.flows) {
    const Directory::Place place = directory.place_of(item);
    by_shard[place.shard].emplace_back(place.index, &item.flow);
  }
  directory.save();
  for (const auto& [shard, flows] : by_shard) {
    Block block;
    for (const auto& [index, flow] : flows)
      block[index].emplace_back(*flow).bridged = flow->length() > longest;
    shelve(db, {shard}, std::move(block));
  }
}

}  // namespace fabscope::storage
