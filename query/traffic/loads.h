#pragma once

#include <array>
#include <deque>
#include <optional>

#include "api/traffic.h"
#include "query/period.h"

// What each link carried in a window of time.

namespace fabscope::query {

// Traffic windows end at the newest snapshot, not by the wall clock, so that old dumps can be asked about.
Period traffic_period(const Parameters& asked, Duration usual);

// A counter over the time in which it was read.
struct Figure {
  std::uint64_t amount = 0;
  double seconds = 0;  // by the source's own clock
  double peak = 0;
  std::uint64_t largest = 0;  // in one sample
  double megabits = 0;        // what the link could have carried meanwhile; 0 if its rate was ever unread
  bool at_least = false;

  void add(const Flow& flow, Counter counter, Time since, Time until);
  // These give nothing if it was never read.
  std::optional<std::uint64_t> total() const { return rate() ? std::optional(amount) : std::nullopt; }
  std::optional<double> peak_rate() const { return rate() ? std::optional(peak) : std::nullopt; }
  std::optional<double> rate() const;
  std::optional<double> share(Counter counter) const;

 private:
  bool rate_unread_ = false;
};

// One direction of a link, from whichever end and source counted more.
struct Direction {
  Figure bytes;
  Figure packets;
  Figure waits;
  Figure pauses;
  Figure discards;
  Figure cnps;

  double pressure() const { return waits.rate().value_or(0) + pauses.rate().value_or(0); }
  bool is_pressure_read() const { return waits.rate() || pauses.rate(); }
  bool is_congested(const Limits& limits) const;
};

struct Load {
  const Link* link = nullptr;
  std::array<Direction, 2> ways;  // by the end that sends
};

struct Loads {
  // Of the links that pass the filter, or of all. It points into the view.
  Loads(const Parameters& asked, Period period, const Filter* filter = nullptr);

  std::deque<Load> read;
  std::size_t unread = 0;         // links that are up and have no figures
  std::size_t waits_unread = 0;   // of the others, cables with a direction in which no queue would show
  std::size_t pauses_unread = 0;  // those of them that are Ethernet

 private:
  std::deque<Link> unlinked_;  // stand-ins for ports that count traffic and name no link
};

api::Flow flow_of(const View& view, const Load& load, End from);

}  // namespace fabscope::query
