#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/counter_change.h"
#include "graph/snapshot.h"

// Traffic as it is kept and asked about: by how much a port's counters rose from one time to another.

namespace fabscope {

struct Flow {
  Time from;  // these two are the times of snapshots
  Time to;
  Duration skew{0};        // how much longer than that it took by the source's own clock
  std::uint64_t mbps = 0;  // the link's rate; 0 if unread
  bool bridged = false;    // it spans a gap in the readings: its sum is known, but not when it came
  Counters amounts;        // `saturated` here means "at least": a clear or a ceiling hid the rest
  Counters peaks;          // the most in a minute, where several samples were rolled into this one

  Duration length() const { return to - from; }
  bool is_idle() const;
  // Whether any of it can be put between two times. Of a gap that reaches beyond them, none can.
  bool tells_of(Time since, Time until) const {
    return bridged ? from >= since && to <= until : to > since && from < until;
  }
  // For each second. The counter must be among the amounts.
  double rate(Counter counter) const;
  double peak(Counter counter) const;
  // The part of an amount that falls between two times. Adjacent parts add up to the whole.
  std::uint64_t part(Counter counter, Time since, Time until) const;

  bool operator==(const Flow&) const = default;
};

struct PortFlow {
  Fabric fabric = Fabric::infiniband;
  PortRef port;
  Flow flow;
};

// One counter of a port, as a source read it there or at the far end.
struct Testimony {
  const std::vector<Flow>* flows = nullptr;
  Counter counter = Counter::tx_bytes;
  std::string_view source;
};
// The flows of whoever counted the most between two times, who is put first, with their holes filled by the
// others. They hold the amounts `as` that one counter.
std::vector<Flow> piece_together(std::vector<Testimony>& all, Counter as, Time since, Time until);

// Sorts them by their ends. Where one spans a misreading, what was made of that reading is dropped.
void put_in_order(std::vector<Flow>& flows);

// Joins the adjacent flows that end in the same `step`, keeping their sums and peaks. Idle ones are joined
// whatever the step, which may be zero.
void roll_up(std::vector<Flow>& flows, Duration step);

// A counter's rate as a share of what the link can carry, if that has a meaning.
std::optional<double> share_of_capacity(Counter counter, double rate, double mbps);

}  // namespace fabscope
