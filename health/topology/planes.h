#pragma once

#include <vector>

#include "health/rules/sampling.h"

namespace fabscope {

// An XDR cable carries up to four planes, each to the same port of another chip of one switch. Each plane
// is a link with counters of its own. This leaves in their memory which cable they are of, and how it stands.
void join_planes(const Source& source, const std::vector<Sample>& samples);

}  // namespace fabscope
