#pragma once

#include <cstdint>
#include <optional>

#include "base/time.h"
#include "graph/counters.h"

// What two readings of a counter mean. Verdicts, traffic and jobs all go by this; docs/concepts/counters.md
// has the rules.
namespace fabscope {

struct CounterChange {
  enum class Kind : std::uint8_t { rise, clear, reset, wrap, pinned, misread };

  Kind kind = Kind::rise;
  std::optional<Count> amount;  // empty if unknown; `saturated` here means "at least"
  bool corrects = false;        // the earlier reading was wrong, and the amount is since the trusted one

  bool restarted() const { return kind == Kind::clear || kind == Kind::reset; }
};

// A fall or a jump may prove to be a misreading, so the value before it is kept for a while.
struct Doubt {
  // What the port's data counters, in which a return is plain to see, say of the doubted reading.
  enum class Evidence : std::uint8_t { none, misread, real };

  std::uint64_t trusted = 0;
  Duration age{0};        // of the trusted value
  bool is_fresh = false;  // only one reading has come since
  Evidence evidence = Evidence::none;
};

struct Circumstances {
  Duration elapsed{0};
  std::optional<double> gbps;  // the most that the link may have run at
  bool rebooted = false;
  bool is_uncleared = false;   // its port's counters are cleared all at once, and others of them have risen
  std::optional<Count> wiped;  // the value just before our own clear
  std::optional<Doubt> doubt;
};

CounterChange classify(Counter counter, Count before, Count after, const Circumstances& known);

// Whether no counter can have got there: a device that does not answer reads as all ones.
bool is_misread(Counter counter, Count count);

// The mask of those that are worth exporting. A pinned one would show a rate of zero.
std::uint64_t countable(const Counters& counters);

// What a link carries in that time at its full rate.
inline double most_bytes(double gbps, Duration length) { return gbps * 1e9 / 8 * seconds(length); }

// a + b, or the largest number if that is more.
inline std::uint64_t capped_sum(std::uint64_t a, std::uint64_t b) { return a + b < a ? UINT64_MAX : a + b; }

}  // namespace fabscope
