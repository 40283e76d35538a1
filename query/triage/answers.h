#pragma once

#include "query/parameters.h"

// Who a fault hurts. Each answer has a file, and text.cpp words them all.

namespace fabscope::query {

Json triage(const Parameters& asked);
Json bottlenecks(const Parameters& asked);
Json path(const Parameters& asked);
Json impact(const Parameters& asked);
Json fit(const Parameters& asked);

void write_triage_text(const Json& answer, const Style& style, std::ostream& out);
void write_bottlenecks_text(const Json& answer, const Style& style, std::ostream& out);
void write_path_text(const Json& answer, const Style& style, std::ostream& out);
void write_impact_text(const Json& answer, const Style& style, std::ostream& out);
void write_fit_text(const Json& answer, const Style& style, std::ostream& out);

}  // namespace fabscope::query
