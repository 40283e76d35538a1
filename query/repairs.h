#pragma once

#include <iosfwd>

#include "query/parameters.h"

// Nobody tells fabscope of a repair. It is a link coming back after trouble, or a new one taking its port.

namespace fabscope::query {

// Whether the latest repair at this link's ports has held, with the earlier ones. Null if there was none.
Json repair_json(const Parameters& asked, const Link& link);
void write_repair_text(const Json& repair, std::ostream& out);

}  // namespace fabscope::query
