#pragma once

#include <stop_token>

#include "src/config.h"
#include "src/server/writer.h"

namespace fabscope {

// Keeps a report for each period that has ended by `now` and has none. Returns when the next one ends.
Time keep_due_reports(const Writer& writer, const ReportSchedule& schedule, Time now);

// Does that by the wall clock until it is stopped; with no schedule it returns at once.
void run_reporter(const Writer& writer, const ReportSchedule& schedule, const std::stop_token& stop);

}  // namespace fabscope
