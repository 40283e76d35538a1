#pragma once

#include <optional>
#include <span>

#include "health/rules/verdict.h"

namespace fabscope {

// Notes when the link's trouble began. Call it before the link takes `next` as its status.
void track_trouble(const State& state, const Case& link, Status next, LinkMemory& memory);

// Takes the link's new verdict, and the step's rises, into its log of repairs.
void track_repairs(const State& state, LinkEntry& entry, std::span<const Rise> rises);

// The repair that the link's present trouble has followed or outlasted, if any.
std::optional<Repair> recent_repair(const State& state, const LinkEntry& entry);

// The end of a link that has vanished along with all of its host, as when that has no power. Else null.
const DeviceEntry* dark_end(const State& state, const LinkEntry& entry);

}  // namespace fabscope
