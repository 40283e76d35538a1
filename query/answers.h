#pragma once

#include "query/parameters.h"

// One function for each route. Private to this folder.

namespace fabscope::query {

// fabric.cpp
Json summary(const Parameters& asked);
Json topology(const Parameters& asked);
Json devices(const Parameters& asked);
Json links(const Parameters& asked);
Json incidents(const Parameters& asked);
Json coverage(const Parameters& asked);

// past.cpp
Json events(const Parameters& asked);
Json snapshots(const Parameters& asked);
Json link_history(const Parameters& asked);

// show.cpp
Json one_link(const Parameters& asked);
Json one_device(const Parameters& asked);
Json show(const Parameters& asked);

}  // namespace fabscope::query
