#pragma once

#include <iosfwd>

#include "query/questions.h"

namespace fabscope::query {

// These two take a page of incidents.
void write_incidents_text(const Json& answer, const Style& style, std::ostream& out);
void write_incidents_csv(const Json& answer, const Style& style, std::ostream& out);
// This takes what `incident_detail` gives.
void write_incident_text(const Json& answer, const Style& style, std::ostream& out);

}  // namespace fabscope::query
