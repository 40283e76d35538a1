#pragma once

#include "health/state.h"

namespace fabscope {

// Learns the snapshot's aliases and rewrites its ids. Devices that turn out to be one are merged, and
// their links keep what the rules remember of them.
void unify_devices(State& state, Snapshot& snapshot);

// Makes `snapshot` the source's latest: updates devices, adds new links, and retires each link of which a
// port has a new partner.
void rewire(State& state, SourceEntry& source, std::shared_ptr<const Snapshot> snapshot,
            const Source* previous);

// The link stays the same cable, with its id and all that is known of it. The entry is invalid afterwards.
void rename_end(State& state, LinkEntry& entry, End end, const Interned& port);

}  // namespace fabscope
