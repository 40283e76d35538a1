#pragma once

#include <map>

#include "health/rules/sampling.h"

// A partial snapshot tells of a change at once, and leaves the record to the next sweep: it changes no
// wiring, no counter and no source's time. This rule's part of a link's memory is `spot`.

namespace fabscope {

using Spots = std::map<LinkEntry*, Spot, InOrder>;

// Those of the source's links whose state or rate it shows to have changed.
Spots find_spots(const State& state, const Snapshot& partial);

// Keeps them. Returns a sample of each link that could go down together with theirs.
std::vector<Sample> take_spots(State& state, const SourceEntry& source, const Spots& spots);

void expire_spot(const Topology& topology, LinkEntry& entry);

}  // namespace fabscope
