#pragma once

#include "query/parameters.h"

namespace fabscope::query {

// The most harmful first.
std::vector<const Incident*> live_incidents(const View& view);

api::Summary summary(const Parameters& asked);
api::Page<api::Incident> incidents(const Parameters& asked);

}  // namespace fabscope::query
