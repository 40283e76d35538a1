#pragma once

#include "query/parameters.h"

namespace fabscope::query {

api::Summary summary(const Parameters& asked);
api::Page<api::Incident> incidents(const Parameters& asked);

}  // namespace fabscope::query
