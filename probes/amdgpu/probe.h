#pragma once

#include "probes/host/host.h"

namespace fabscope::amdgpu {

Snapshot read(const Host& host);

}  // namespace fabscope::amdgpu
