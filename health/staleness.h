#pragma once

#include "health/view.h"

namespace fabscope {

// What falls silent as a whole: the host, for each of an agent's sources, and else the source.
std::string reporter_of(const std::string& source);

// The view as it stands at `now`: links that only silent sources saw are unknown, and each such source
// is an incident. It is worked out when asked and never stored, so it also holds while no writer runs.
View aged(View view, Time now);

}  // namespace fabscope
