#pragma once

#include "probes/host/host.h"

namespace fabscope::nvml {

Snapshot read(const Host& host);

}  // namespace fabscope::nvml
