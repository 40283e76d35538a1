#pragma once

#include "api/document.h"
#include "api/report.h"

// A report's period beside the one before, and over time.

namespace fabscope::render {

api::DocumentSection trend_of(const api::Trend& trend);
std::string trend_in_a_line(const api::Trend& trend);

}  // namespace fabscope::render
