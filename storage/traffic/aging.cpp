#include <algorithm>

#include "storage/connection.h"
#include "storage/retention.h"
#include "storage/traffic/shards.h"
#include "storage/traffic/traffic.h"

namespace fabscope::storage {
namespace {

struct Oldest {
  Shelf shelf;
  Time until;
};

std::optional<Oldest> oldest_of(Handle& db, std::int64_t tier) {
  return first_row<Oldest>(
      db, "SELECT shard, tier, level, until FROM traffic WHERE tier = ? ORDER BY until LIMIT 1", tier);
}

// Over the cap, the tier that is furthest beyond its share gives way.
std::optional<std::int64_t> fullest_tier(Handle& db, std::uint64_t max_bytes) {
  constexpr std::array kShares{0.5, 0.3, 0.2};
  std::array<double, kShares.size()> fullness{};
  std::uint64_t total = 0;
  for (Statement rows(db, "SELECT tier, bytes FROM traffic_tiers"); rows.executeStep();) {
    const std::size_t tier = rows.getColumn(0).getUInt();
    total += number_at(rows, 1);
    fullness.at(tier) = rows.getColumn(1).getDouble() / kShares.at(tier);
  }
  if (total <= max_bytes) return std::nullopt;
  return std::ranges::max_element(fullness) - fullness.begin();
}

// Moves one shard's oldest blocks to the next tier, or from the last out of the history.
void retire(Handle& db, const Oldest& oldest, Time cutoff) {
  // Small blocks go together; large ones one at a time, to bound the memory.
  const Time until = oldest.shelf.level == kTopLevel ? oldest.until : std::max(oldest.until, cutoff);
  Block block;
  take_from(db, oldest.shelf, until, block);
  run(db, "UPDATE traffic_tiers SET horizon = max(horizon, ?) WHERE tier = ?", until, oldest.shelf.tier);
  if (oldest.shelf.tier + 1 < std::ssize(kTierSteps))
    shelve(db, {oldest.shelf.shard, oldest.shelf.tier + 1}, std::move(block));
}

// Returns whether there was anything to do.
bool age_one(Handle& db, const TrafficLimits& limits, Time now) {
  const std::array kept{limits.every_sample, std::max(limits.five_minutes, limits.every_sample), limits.keep};
  for (std::int64_t tier = 0; tier < std::ssize(kept); ++tier) {
    const Time cutoff = counted_back(db, now, std::min(kept.at(tier), limits.keep));
    if (const auto oldest = oldest_of(db, tier); oldest && oldest->until < cutoff) {
      retire(db, *oldest, cutoff);
      return true;
    }
  }
  const auto tier = fullest_tier(db, limits.max_bytes);
  const auto oldest = tier ? oldest_of(db, *tier) : std::nullopt;
  if (oldest) retire(db, *oldest, oldest->until);
  return oldest.has_value();
}

}  // namespace

void age_traffic(const Store& store, const TrafficLimits& limits, Time now) {
  constexpr int kAtOnce = 8;
  store.connection().transact_in_slices([&](Handle& db) {
    int done = 0;
    while (done < kAtOnce && age_one(db, limits, now)) ++done;
    return done == kAtOnce;
  });
}

}  // namespace fabscope::storage
