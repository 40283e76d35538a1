#pragma once

#include <optional>
#include <string>

#include "health/state.h"
#include "health/topology/evidence.h"

// Every GPU, adapter and port in sight is judged, unused for a stated reason, or named as unaccounted for.
// docs/guide/inventory.md has the rules.

namespace fabscope {

// A probe expects the GPU links that a model has. The site knows better.
void unexpect_what_is_meant(const State& state, Snapshot& snapshot);

// Moves what is unaccounted for to that list of the source's coverage, and adds what the site's classes of
// hosts miss. The source's links must have been judged.
void take_inventory(State& state, SourceEntry& source, bool is_first_report);

// Makes what the source's coverage lists known to the incidents.
void note_unaccounted(State& state, const Source& source, bool is_new_report);

// The reason against a link that is slower than a class of its host states, if it is.
std::optional<Finding> stated_rate_reason(const State& state, const LinkEntry& entry,
                                          const Evidence& evidence);

}  // namespace fabscope
