#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "storage/store.h"

// Named sets of hosts or GPUs, the watches on them, and what those have sampled. Failures are Error.

namespace fabscope::storage {

struct Members {
  std::set<std::string> hosts;  // with all that is in them
  std::set<std::string> gpus;   // ids

  bool operator==(const Members&) const = default;
};

struct Group {
  std::string name;
  Members members;
};
// By name.
std::vector<Group> all_groups(const History& history);
void put_group(const Store& store, const Group& group);
void remove_group(const Store& store, const std::string& name);

struct Watch {
  std::string name;
  std::string group;
  std::uint64_t counters = 0;
  Duration every{0};
  Duration max_age{0};  // either of these two is 0 for no limit
  std::int64_t max_samples = 0;

  bool operator==(const Watch&) const = default;
};
// By name.
std::vector<Watch> all_watches(const History& history);
void put_watch(const Store& store, const Watch& watch);
void remove_watch(const Store& store, const std::string& name);

// Keeps it unless its source's last is less than `apart` older, and drops what is beyond the watch's limits.
void add_sample(const Store& store, const Watch& watch, const Snapshot& sample, Duration apart);

struct SampleCount {
  std::int64_t samples = 0;
  std::int64_t sources = 0;
  std::optional<Time> latest;
};
SampleCount count_samples(const History& history, const std::string& watch, Time since);
// Of each source the latest `most` since then, oldest first.
std::vector<Snapshot> samples_of(const History& history, const std::string& watch, Time since,
                                 std::int64_t most);

}  // namespace fabscope::storage
