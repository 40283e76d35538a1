#include "graph/counters.h"

#include "base/ranges.h"

namespace fabscope {

bool is_physical(Counter counter) {
  using enum Counter;
  return counter == symbol_errors || counter == link_recoveries || counter == rcv_errors ||
         counter == link_integrity_errors || counter == replays || counter == crc_errors ||
         counter == corrected_errors || counter == uncorrected_errors || counter == link_degrades ||
         counter == effective_errors || counter == fec_uncorrected_blocks;
}

bool is_error(Counter counter) {
  using enum Counter;
  return is_physical(counter) || counter == link_downs || counter == rcv_remote_errors ||
         counter == xmit_discards || counter == buffer_overruns || counter == xmit_constraint_errors ||
         counter == rcv_constraint_errors || counter == rx_discards;
}

std::vector<Counter> counters_in(std::uint64_t mask) {
  std::vector<Counter> counters;
  for (; mask != 0; mask &= mask - 1) counters.push_back(static_cast<Counter>(std::countr_zero(mask)));
  return counters;
}

std::string counter_names(std::uint64_t mask) {
  return joined(mapped(counters_in(mask), [](Counter counter) { return name_of(counter); }));
}

void Counters::set(Counter counter, Count count) {
  const std::uint64_t bit = bit_of(counter);
  if (count.value != 0 && values_.empty()) values_.reserve(8);
  const auto slot = moved_ < bit ? values_.end() : values_.begin() + std::popcount(moved_ & (bit - 1));
  if ((moved_ & bit) == 0) {
    if (count.value != 0) values_.insert(slot, count.value);
  } else if (count.value != 0) {
    *slot = count.value;
  } else {
    values_.erase(slot);
  }
  moved_ = count.value != 0 ? moved_ | bit : moved_ & ~bit;
  present_ |= bit;
  saturated_ = count.saturated ? saturated_ | bit : saturated_ & ~bit;
}

Counters Counters::only(std::uint64_t mask) const {
  Counters chosen;
  for_each([&](Counter counter, Count count) {
    if ((mask & bit_of(counter)) != 0) chosen.set(counter, count);
  });
  return chosen;
}

std::optional<Count> Counters::get(Counter counter) const {
  const std::uint64_t bit = bit_of(counter);
  if ((present_ & bit) == 0) return std::nullopt;
  return Count{(moved_ & bit) != 0 ? values_[std::popcount(moved_ & (bit - 1))] : 0, (saturated_ & bit) != 0};
}

}  // namespace fabscope
