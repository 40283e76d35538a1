#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/names.h"

namespace fabscope {

// Databases store the numbers. flit_crc_errors and data_crc_errors are the parts of crc_errors.
WORDS(Counter, symbol_errors, link_recoveries, link_downs, rcv_errors, rcv_remote_errors, rcv_relay_errors,
      xmit_discards, xmit_constraint_errors, rcv_constraint_errors, link_integrity_errors, buffer_overruns,
      vl15_dropped, xmit_wait, qp1_dropped, tx_bytes, rx_bytes, tx_packets, rx_packets, tx_unicast_packets,
      rx_unicast_packets, tx_multicast_packets, rx_multicast_packets, replays, crc_errors, cnp_packets,
      corrected_errors, uncorrected_errors, link_degrades, transport_errors, rx_pauses, tx_pauses,
      fec_corrected_blocks, fec_uncorrected_blocks, fec_corrected_symbols, effective_errors, flit_crc_errors,
      data_crc_errors, rx_discards)

// Damage on this link, as opposed to traffic, congestion, configuration or an earlier hop's echo.
bool is_physical(Counter counter);
// Rises worth a row of history. Left out are those that move on a sound link in every sweep.
bool is_error(Counter counter);
// Bytes and packets.
inline bool is_traffic(Counter counter) {
  return counter >= Counter::tx_bytes && counter <= Counter::rx_multicast_packets;
}

// A set of counters is a mask of these bits.
constexpr std::uint64_t bit_of(Counter counter) { return std::uint64_t{1} << static_cast<unsigned>(counter); }
inline constexpr std::uint64_t kAllCounters = (std::uint64_t{1} << names(Counter{}).size()) - 1;
std::vector<Counter> counters_in(std::uint64_t mask);
// "symbol_errors, link_downs"
std::string counter_names(std::uint64_t mask);

struct Count {
  std::uint64_t value = 0;
  bool saturated = false;  // pinned at its maximum, so blind to anything new

  bool operator==(const Count&) const = default;
};

// The counters that were read from one port. One that was not read is absent. Most are zero, and take no
// room.
class Counters {
 public:
  void set(Counter counter, Count count);
  std::optional<Count> get(Counter counter) const;
  bool empty() const { return present_ == 0; }
  bool any_saturated() const { return saturated_ != 0; }
  std::uint64_t present() const { return present_; }
  std::uint64_t saturated() const { return saturated_; }
  std::uint64_t moved() const { return moved_; }
  // 0 for one that is absent, so only for where that makes no difference.
  std::uint64_t value_or_zero(Counter counter) const { return get(counter).value_or(Count{}).value; }
  Counters only(std::uint64_t mask) const;
  // Keeps only which are present, and which saturated.
  void zero() {
    moved_ = 0;
    values_.clear();
  }
  // Whether every counter that `other` has is here too.
  bool covers(const Counters& other) const { return (other.present_ & ~present_) == 0; }

  template <class Visit>
  void for_each(Visit visit) const {
    std::size_t slot = 0;
    for (std::uint64_t left = present_; left != 0; left &= left - 1) {
      const int index = std::countr_zero(left);
      const std::uint64_t value = (moved_ >> index & 1) != 0 ? values_[slot++] : 0;
      visit(static_cast<Counter>(index), Count{value, (saturated_ >> index & 1) != 0});
    }
  }

  bool operator==(const Counters&) const = default;

 private:
  static_assert(names(Counter{}).size() < 64);

  std::uint64_t present_ = 0;
  std::uint64_t saturated_ = 0;
  std::uint64_t moved_ = 0;            // those that are not zero
  std::vector<std::uint64_t> values_;  // one for each bit of moved_
};

}  // namespace fabscope
