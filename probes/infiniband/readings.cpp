#include "probes/infiniband/readings.h"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace fabscope::infiniband {
namespace {

// The largest code is not the widest link: 2x came last.
std::optional<int> widest(std::uint64_t mask) {
  for (const auto& [bit, lanes] :
       {std::pair(8, 12), std::pair(4, 8), std::pair(2, 4), std::pair(16, 2), std::pair(1, 1)}) {
    if ((mask & bit) != 0) return lanes;
  }
  return std::nullopt;
}

std::string_view fastest(const Speeds& speeds) {
  const std::array<std::pair<bool, std::string_view>, 9> candidates{{{speeds.extended2 != 0, "XDR"},
                                                                     {(speeds.extended & 8) != 0, "NDR"},
                                                                     {(speeds.extended & 4) != 0, "HDR"},
                                                                     {(speeds.extended & 2) != 0, "EDR"},
                                                                     {(speeds.extended & 1) != 0, "FDR"},
                                                                     {speeds.fdr10, "FDR10"},
                                                                     {(speeds.base & 4) != 0, "QDR"},
                                                                     {(speeds.base & 2) != 0, "DDR"},
                                                                     {(speeds.base & 1) != 0, "SDR"}}};
  for (const auto& [present, name] : candidates) {
    if (present) return name;
  }
  return {};
}

Rate best_of(const RateMasks& masks) {
  return {widest(masks.widths), infiniband_lane_gbps(fastest(masks.speeds))};
}

// All ones in an enabled mask means "whatever is supported".
RateMasks within(RateMasks enabled, const RateMasks& supported) {
  if (supported.widths != 0) enabled.widths &= supported.widths;
  if (fastest(supported.speeds).empty()) return enabled;
  enabled.speeds.base &= supported.speeds.base;
  enabled.speeds.extended &= supported.speeds.extended;
  enabled.speeds.extended2 &= supported.speeds.extended2;
  enabled.speeds.fdr10 &= supported.speeds.fdr10;
  return enabled;
}

}  // namespace

PortState port_state(std::uint64_t logical, std::uint64_t physical) {
  constexpr std::uint64_t kDown = 1;
  constexpr std::uint64_t kActive = 4;
  constexpr std::uint64_t kDisabled = 3;
  constexpr std::uint64_t kLinkUp = 5;
  constexpr std::uint64_t kErrorRecovery = 6;
  if (physical == kDisabled) return PortState::disabled;
  if (logical == 0) return PortState::unknown;
  if (logical == kDown || (physical != 0 && physical != kLinkUp && physical != kErrorRecovery))
    return PortState::down;
  return logical >= kActive ? PortState::up : PortState::init;
}

void set_rates(Port& port, const RateMasks& active, const RateMasks& enabled, const RateMasks& supported) {
  constexpr std::uint64_t kKnownExtended = 15;
  port.rate = best_of(active);
  port.speed = fastest(active.speeds);
  if (active.speeds.extended > kKnownExtended && active.speeds.extended2 == 0) {
    port.rate.lane_gbps.reset();  // newer than we know: the base field beside it is not the speed
    port.speed = fmt::format("extended speed {:#x}", active.speeds.extended);
  }
  port.enabled = best_of(within(enabled, supported));
  if (const Rate most = best_of(supported); most != port.enabled) port.supported = most;
}

int narrow_bits(Counter counter) {
  using enum Counter;
  switch (counter) {
    case link_integrity_errors:
    case buffer_overruns: return 4;
    case link_recoveries:
    case link_downs:
    case xmit_constraint_errors:
    case rcv_constraint_errors: return 8;
    case symbol_errors:
    case rcv_errors:
    case rcv_remote_errors:
    case rcv_relay_errors:
    case xmit_discards:
    case vl15_dropped:
    case qp1_dropped: return 16;
    case xmit_wait:
    case tx_bytes:
    case rx_bytes:
    case tx_packets:
    case rx_packets: return 32;
    default: return 0;
  }
}

std::optional<Count> combine_counter(Counter counter, std::optional<std::uint64_t> narrow,
                                     std::optional<std::uint64_t> wide) {
  // Real ConnectX-7 adapters offer wide error counters that stay at 0 while the narrow one counts, and
  // others that read just under 2^64. So the larger plausible value is taken.
  constexpr std::uint64_t kImplausible = std::uint64_t{1} << 62;
  if (wide >= kImplausible) wide.reset();
  const bool is_data = counter == Counter::tx_bytes || counter == Counter::rx_bytes;
  const bool is_traffic = is_data || counter == Counter::tx_packets || counter == Counter::rx_packets;
  Count count;
  if (wide && (is_traffic || wide >= narrow)) {
    count = {*wide, false};
  } else if (narrow) {
    count = {*narrow, *narrow == (std::uint64_t{1} << narrow_bits(counter)) - 1};
  } else {
    return std::nullopt;
  }
  if (is_data) count.value *= 4;  // on every width: the unit is not the lane count
  return count;
}

}  // namespace fabscope::infiniband
