#pragma once

#include <array>
#include <memory>
#include <optional>

#include "health/state.h"

namespace fabscope {

// The freshest reading of one end, from whichever source.
struct EndReading {
  PortState state = PortState::unknown;
  std::shared_ptr<const Port> port;  // null if unread, or if it is down by its absence from a whole dump
  const Source* source = nullptr;
  Time time;
};

// What the sources' latest snapshots say of one link, with both ends taken together.
struct Evidence {
  std::array<EndReading, 2> ends;
  PortState state = PortState::unknown;
  Time time;                       // of the freshest reading
  const Source* silent = nullptr;  // a source that was left out because it has stopped reporting
  Rate rate;                       // the lower end's; empty without signal
  Rate enabled;                    // what both ends have enabled, where both say
  Rate supported;                  // the ceiling that either end sets

  // The end that alone is in `wanted` state.
  std::optional<End> only_end(PortState wanted) const;
};

// Of the snapshots up to `until`.
Evidence gather_evidence(const State& state, const LinkEntry& entry, Time until = Time::max());

}  // namespace fabscope
