#pragma once

#include "health/causes.h"

// Links that go bad together on one switch, host, adapter or GPU have one cause there.

namespace fabscope {

// The kinds of cause that only this rule, or all of a device's links, can give.
bool is_shared_part(std::string_view kind);

// When its present trouble began, or else when it was last seen.
Onset onset_of(const LinkEntry& entry);
// Whether `later` came within a moment of `first`, or in the very next sweep.
bool is_together(Time first, const Onset& later, const Limits& limits);

// Moves such links from `links` to a new cause, or to one in `causes` that they extend.
void group_together(const State& state, LinkSet& links, Causes& causes);

}  // namespace fabscope
