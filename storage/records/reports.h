#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/store.h"

// The reports that a server has made on its schedule.

namespace fabscope::storage {

struct KeptReport {
  std::int64_t id = 0;
  Time since;
  Time until;
  Time made;
  std::string json;
};

// Those that overlap the window, newest first, each with only its `summary` and its period's `is_blind`.
std::vector<KeptReport> kept_reports(const History& history, const Window& window);
// Throws Error if there is none.
KeptReport the_report(const History& history, std::int64_t id);

// Where the next report begins; nothing if no schedule has run yet.
std::optional<Time> reported_until(const History& history);
// Moves that on, and keeps the report for the time passed, if any: both or neither.
void advance_reports(const Store& store, Time until, const std::optional<KeptReport>& report);

}  // namespace fabscope::storage
