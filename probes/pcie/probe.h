#pragma once

#include "probes/host/host.h"

namespace fabscope::pcie {

Snapshot read(const Host& host);

}  // namespace fabscope::pcie
