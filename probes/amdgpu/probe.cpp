#include "probes/amdgpu/probe.h"

namespace fabscope::amdgpu {

Snapshot read(const Host&) { return {}; }

}  // namespace fabscope::amdgpu
