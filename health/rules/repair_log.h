#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "health/thresholds.h"
#include "health/view.h"

// Nobody tells fabscope of a repair: it is a link coming back after trouble, or a new one taking its port.
// The engine follows each link by these rules for its advice, and `show` replays the history through them.
namespace fabscope {

struct Repair {
  Time time;
  std::string trouble;  // what was wrong before
  bool new_link = false;
  std::optional<Time> relapsed;
  std::string relapse;
  std::uint64_t downs = 0;
  std::uint64_t errors = 0;
  bool with_reboot = false;  // so it was a repair only if it holds
  bool of_fault = false;     // the cable was worked on for a fault of its own, and did not just come back

  bool operator==(const Repair&) const = default;
};

// As much of a link's last readable version as the rules need.
struct Condition {
  PortState state = PortState::up;
  Status status = Status::healthy;
  std::optional<double> slow_gbps;  // only if it is below its normal rate
  bool has_errors = false;
  bool is_inactive = false;
  bool has_rebooted = false;
  std::string why;

  bool operator==(const Condition&) const = default;
};

struct SourceErrors {
  std::string source;
  std::uint64_t count = 0;

  bool operator==(const SourceErrors&) const = default;
};

struct RepairLog {
  Condition seen;
  std::string trouble;    // since the last repair
  bool was_sound = true;  // before its latest down
  bool was_slow = false;
  bool was_dark = false;  // during it, as when its host has no power; the engine sets this
  Time down_since;
  std::optional<Time> last_return;
  std::vector<SourceErrors> errors;  // since the last repair
  std::vector<Repair> repairs;       // oldest first

  bool is_under_repair() const { return !has_signal(seen.state) && !was_sound; }
  // A link that is down now has relapsed, unless it comes back as after another repair.
  std::vector<Repair> outcome() const;
  bool operator==(const RepairLog&) const = default;
};

// Takes a link's versions and rises into a log, oldest first.
class RepairFinder {
 public:
  // `bounces` are the times of our own.
  RepairFinder(RepairLog& log, const Limits& limits, std::vector<Time> bounces)
      : log_(log), limits_(limits), bounces_(std::move(bounces)) {}

  // `previous` may be null, or another link that had one of its ports.
  void see(Time time, const Link* previous, const Link& link);
  void see(const Rise& rise);

 private:
  void judge_condition(Time time);
  bool was_bounced(Time from, Time to) const;
  void came_back(Time time, bool deliberate, bool of_fault, std::uint64_t downs, bool sampled);
  void repaired(Time time, bool of_fault, bool new_link = false);
  void relapse(Time time, const std::string& why);

  RepairLog& log_;
  const Limits& limits_;
  std::vector<Time> bounces_;
};

bool is_slow(const Link& link);

}  // namespace fabscope
