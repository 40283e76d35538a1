#pragma once

#include <functional>

#include "health/incidents/causes.h"

// Links that go bad together on one switch, host, adapter or GPU have one cause there.

namespace fabscope {

// When its present trouble began, or else when it was last seen.
inline Onset onset_of(const LinkEntry& entry) {
  return entry.memory->onset.value_or(Onset{entry.link->since});
}
inline Time onset_time(const LinkEntry* entry) { return onset_of(*entry).time; }
// Whether `later` came within a moment of `first`, or in the very next sweep.
bool is_together(Time first, const Onset& later, const Limits& limits);
// The largest group of these that began together and is enough. Empty if there is none.
std::vector<LinkEntry*> largest_wave(const State& state, std::vector<LinkEntry*> links,
                                     const std::function<bool(const std::vector<LinkEntry*>&)>& is_enough);

// A failing part takes its links over a minute or so. Of too few that have just gone bad alike at one part,
// these are all but the first, for as long as a monitor's next two samples may bring more.
std::vector<LinkEntry*> awaiting_company(const State& state, const LinkSet& links,
                                         const std::set<CauseKey>& open);

// Each host on a dead switch reports its own cable before the sweep finds the switch. Of such cables, these
// are those of all hosts but the first.
std::vector<LinkEntry*> awaiting_the_sweep(const State& state, const LinkSet& links);

// Moves such links from `links` to a new cause, or to one in `causes` that they extend.
void group_together(const State& state, LinkSet& links, Causes& causes);

}  // namespace fabscope
