#pragma once

#include "probes/host/host.h"

namespace fabscope::ethernet {

Snapshot read(const Host& host);

}  // namespace fabscope::ethernet
