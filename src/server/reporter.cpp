#include "src/server/reporter.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/timer.h"
#include "src/clock.h"
#include "storage/records/period.h"
#include "storage/records/reports.h"

namespace fabscope {
namespace {

// After a longer absence, the first report covers all that the others do not.
constexpr int kMostCaughtUp = 31;
// The wall clock can be set, so no sleep is longer.
constexpr Duration kLongestSleep = std::chrono::minutes{1};

Time last_end(const ReportSchedule& schedule, Time time) {
  const Time monday = std::chrono::sys_days{std::chrono::year{1970} / 1 / 5};
  return time - (time - monday - schedule.offset % schedule.every) % schedule.every;
}

std::optional<storage::KeptReport> report_of(const Writer& writer, Time since, Time until, Time now) {
  const auto begins = storage::history_begins(writer.store().history());
  if (!begins || *begins >= until) return std::nullopt;
  since = std::max(since, *begins);
  const api::Request request{{"report"}, {{"since", format_time(since)}, {"until", format_time(until)}}};
  return storage::KeptReport{0, since, until, now, query::answer(writer.context(now), request).json()};
}

}  // namespace

Time keep_due_reports(const Writer& writer, const ReportSchedule& schedule, Time now) {
  const Time latest = last_end(schedule, now);
  Time since = storage::reported_until(writer.store().history()).value_or(latest - schedule.every);
  while (since < latest) {
    const Time until =
        std::max(last_end(schedule, since) + schedule.every, latest - (kMostCaughtUp - 1) * schedule.every);
    storage::advance_reports(writer.store(), until, report_of(writer, since, until, now));
    since = until;
  }
  return latest + schedule.every;
}

void run_reporter(const Writer& writer, const ReportSchedule& schedule, const std::stop_token& stop) {
  if (schedule.every == Duration{0}) return;
  // A sweep is dated when it began, and agents' snapshots take a moment to come.
  const Duration settling = std::min(schedule.every / 10, kSameRound);
  for (bool failing = false; !stop.stop_requested();) {
    Duration sleep = kLongestSleep;
    try {
      const Time next = keep_due_reports(writer, schedule, wall_clock() - settling);
      sleep = std::min(sleep, next + settling - wall_clock());
      failing = false;
    } catch (const std::exception& error) {
      if (!std::exchange(failing, true)) log_warning(fmt::format("a report is held up: {}", error.what()));
    }
    Timer().wait(sleep, stop);
  }
}

}  // namespace fabscope
