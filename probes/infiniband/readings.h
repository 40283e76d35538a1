#pragma once

#include <cstdint>
#include <optional>

#include "graph/snapshot.h"

// From InfiniBand's encodings of state, rate and counters to a snapshot's.

namespace fabscope::infiniband {

PortState port_state(std::uint64_t logical, std::uint64_t physical);

// From SMInfo's SMState. One that is unread or unknown is `silent`.
inline ManagerState manager_state(std::optional<std::uint64_t> code) {
  return code && *code <= 3 ? static_cast<ManagerState>(*code) : ManagerState::silent;
}

// One bit for each speed. A later field overrules an earlier one.
struct Speeds {
  std::uint64_t base = 0;       // SDR, DDR, QDR
  std::uint64_t extended = 0;   // FDR, EDR, HDR, NDR
  std::uint64_t extended2 = 0;  // XDR
  bool fdr10 = false;
  bool operator==(const Speeds&) const = default;
};

struct RateMasks {
  std::uint64_t widths = 0;
  Speeds speeds;
  bool operator==(const RateMasks&) const = default;
};

void set_rates(Port& port, const RateMasks& active, const RateMasks& enabled, const RateMasks& supported);

// The width of a counter in PortCounters, or 0 if it is only in PortCountersExtended.
int narrow_bits(Counter counter);

// One value from the two attributes, either of which may be unread. Data is turned into bytes.
std::optional<Count> combine_counter(Counter counter, std::optional<std::uint64_t> narrow,
                                     std::optional<std::uint64_t> wide);

}  // namespace fabscope::infiniband
