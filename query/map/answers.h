#pragma once

#include "api/map.h"
#include "query/parameters.h"

// The questions that the web page needs beside the others.

namespace fabscope::query {

api::Overview overview(const Parameters& asked);
api::FabricMap map(const Parameters& asked);
api::Hits search(const Parameters& asked);

}  // namespace fabscope::query
