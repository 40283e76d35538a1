#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "probes/formats/pcc/records.h"

namespace fabscope::pcc {

// Values in buckets that are at most 1.6% wide, so that memory has a bound.
class Histogram {
 public:
  void add(std::uint32_t value);
  std::uint64_t count() const { return count_; }
  // By the nearest rank, as the mean of its bucket. There must be a value.
  double percentile(double share) const;
  std::uint32_t least() const { return least_; }
  std::uint32_t most() const { return most_; }

 private:
  struct Bucket {
    std::uint32_t floor;
    std::uint64_t count;
    double sum;
  };
  std::vector<Bucket> buckets_;  // in order
  std::uint64_t count_ = 0;
  std::uint32_t least_ = UINT32_MAX;
  std::uint32_t most_ = 0;
};

struct Figures {
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
  std::uint64_t packets = 0;
  std::uint64_t acks = 0;
  std::uint64_t nacks = 0;
  std::array<std::uint64_t, 5> nacks_by_subtype{};  // the last is of those that are not known
  std::uint64_t cnps = 0;
  Histogram round_trips;

  void add(const Record& record);
  // What flows are ranked by, the weightiest first.
  std::array<double, 3> badness() const;
};

struct FlowId {
  std::uint32_t queue_pair = 0;
  std::uint32_t tag = 0;

  auto operator<=>(const FlowId&) const = default;
};

// Sums records up, in a memory that does not grow with their number.
class Summary {
 public:
  static constexpr std::size_t kMostFlows = 16384;

  void add(const Record& record);
  // From the first event to the last, across any number of wraps.
  double seconds() const { return static_cast<double>(latest_ - earliest_) / 1e9; }

  std::array<std::uint64_t, 256> by_type{};
  Figures all;
  std::map<std::uint8_t, Figures> ports;
  std::map<std::pair<std::uint8_t, std::uint8_t>, Figures> planes;  // by port and plane
  std::map<FlowId, Figures> flows;
  std::uint64_t flows_dropped = 0;  // the quietest, when there were too many; the sums above still count them

 private:
  void advance_clock(std::uint32_t nanoseconds);
  void drop_quiet_flows();

  std::optional<std::uint32_t> clock_;
  std::int64_t now_ = 0;
  std::int64_t earliest_ = 0;
  std::int64_t latest_ = 0;
};

}  // namespace fabscope::pcc
