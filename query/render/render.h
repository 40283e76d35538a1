#pragma once

#include <iosfwd>

#include "query/questions.h"

// Answers as people and other programs read them. All work from the JSON, so an answer looks the same
// whether it came from a sweep, a database or a server.

namespace fabscope::query {

void render_topology(const Json& answer, const Style& style, std::ostream& out);
void render_thing(const Json& answer, const Style& style, std::ostream& out);
void render_events(const Json& answer, const Style& style, std::ostream& out);

}  // namespace fabscope::query
