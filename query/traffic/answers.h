#pragma once

#include "api/traffic.h"
#include "query/parameters.h"

// How busy links were. Each answer has a file.

namespace fabscope::query {

api::CounterHistory counter_history(const Parameters& asked);
api::Top top(const Parameters& asked);
api::Congestion congestion(const Parameters& asked);

// Where the queues of these links start, by the last five minutes.
std::vector<api::Queue> queues_of(const Parameters& asked, const std::set<std::string>& links);

}  // namespace fabscope::query
