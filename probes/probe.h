#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "graph/snapshot.h"

namespace fabscope {

// How a caller watches a sweep, and ends it early.
struct SweepControl {
  std::stop_token stop;
  std::function<void(std::string_view stage, std::size_t done)> progress;
};

// A source that reads hardware.
struct Probe {
  std::string name;
  std::string source;      // under which its snapshots are filed
  bool by_default = true;  // whether it runs when no probe is named
  // Leaves the time and the source to the caller. What could not be read is among the snapshot's failures; it
  // throws Error only if it could not look at all.
  std::function<Snapshot(const SweepControl&)> collect;
};

}  // namespace fabscope
