#pragma once

#include <array>
#include <cstdint>

#include "health/changes.h"
#include "storage/history.h"
#include "storage/traffic/block.h"

// How blocks lie in the database. Private to the storage.

namespace fabscope::storage {

// What the flows of each tier are rolled up to.
inline constexpr std::array<Duration, 3> kTierSteps{Duration{0}, std::chrono::minutes{5},
                                                    std::chrono::hours{1}};
// Blocks of this level are merged no further.
inline constexpr std::int64_t kTopLevel = 2;

struct Shelf {
  std::int64_t shard = 0;
  std::int64_t tier = 0;
  std::int64_t level = 0;
};

// Adds a step's flows, as a small block for each shard.
void append_traffic(Handle& db, const Changes& changes);

// Rolls the block up to its tier and stores it. When a shelf is full, its blocks become one of the next
// level.
void shelve(Handle& db, Shelf shelf, Block block);
// Removes the shelf's blocks that end by `until`, and adds their flows to `into`.
void take_from(Handle& db, Shelf shelf, Time until, Block& into);

}  // namespace fabscope::storage
