#pragma once

#include <set>
#include <string>
#include <vector>

#include "storage/records/groups.h"

namespace fabscope::query {

// A watch with its group's members, ready to pick from snapshots.
struct WatchPlan {
  storage::Watch watch;
  std::set<std::string> hosts;  // keys
  std::set<std::string> gpus;

  // The watched counters of the members' ports. It has no devices if the snapshot has none of those.
  Snapshot sample_of(const Snapshot& snapshot, const View& view) const;
};

std::vector<WatchPlan> watch_plans(const storage::History& history);

}  // namespace fabscope::query
