#pragma once

#include <span>
#include <string_view>

#include "health/view.h"

namespace fabscope {

// What one alert says in place of many. It is no incident of the fabric's. They come worst first.
Incident storm_of(std::span<const Incident* const> incidents, Time began);

}  // namespace fabscope
