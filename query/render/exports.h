#pragma once

#include <iosfwd>
#include <string>

#include "query/questions.h"

namespace fabscope::query {

void write_links_csv(const Json& links, std::ostream& out);
void write_events_csv(const Json& events, std::ostream& out);
// A device that is only known as the end of a link is added to these two.
void write_dot(const Json& devices, const Json& links, std::ostream& out);
void write_graphml(const Json& devices, const Json& links, std::ostream& out);

}  // namespace fabscope::query
