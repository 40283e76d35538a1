#pragma once

#include "health/rules/sampling.h"

// Nearly every report of a host says what its last one said, with more traffic. The rules would give each
// link the verdict that it has, so they are not asked. Nothing of this is stored: after a restart they are
// asked again, and must agree.

namespace fabscope {

// Meters the traffic of such a report. For any other it returns false, having changed nothing: then call the
// next two around the rules.
bool take_quietly(State& state, const SourceEntry& source, const Snapshot& snapshot,
                  const FoldedSnapshot& folded, const Source* previous);

// Also wakes the hosts whose verdicts this snapshot bears on without giving one.
void begin_watch_for_changes(State& state, const SourceEntry& source, const Snapshot& snapshot,
                             const FoldedSnapshot& folded, const Source* previous);
// Lets the source rest if the rules changed nothing on its host, and time alone cannot either.
void rest_if_unchanged(State& state, const SourceEntry& source, const std::vector<Sample>& samples);

}  // namespace fabscope
