#pragma once

#include "probes/host/host.h"

namespace fabscope::level_zero {

Snapshot read(const Host& host);

}  // namespace fabscope::level_zero
