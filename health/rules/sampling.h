#pragma once

#include <array>
#include <vector>

#include "health/state.h"
#include "health/topology/evidence.h"

namespace fabscope {

// What happened to one link between a source's previous snapshot and its latest.
struct Sample {
  LinkEntry* entry = nullptr;
  Evidence evidence;
  bool lost_signal = false;
  std::uint64_t counted_downs = 0;  // by how much more a down counter rose than sampling had seen
  bool was_up = false;              // and not only in Init
  bool vanished = false;
  bool returned = false;
  std::array<int, 2> traffic{};        // at each end: 1 if its data counters rose, -1 if they fell
  std::array<Time, 2> counted_from{};  // when they were read before
  std::vector<Rise> rises;             // of error counters, as the history keeps them
};

// Compares each of the source's links with `previous`, which may be null, and adds what it finds to the
// link's memory. The samples are in the order of the source's links.
std::vector<Sample> take_samples(State& state, SourceEntry& source, const Source* previous);

// Notes a change of state in the link's memory. Harmless to repeat.
void track_state(const State& known, LinkEntry& entry, const Evidence& evidence, Sample* sample = nullptr);

}  // namespace fabscope
