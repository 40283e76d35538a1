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

// A member as printable text; empty if it, or the object, is null or absent.
std::string text_at(const Json& object, const char* key);
// That member of each item of a list.
std::string join_at(const Json& list, const char* key, const char* separator);

}  // namespace fabscope::query
