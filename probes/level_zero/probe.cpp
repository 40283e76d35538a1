#include "probes/level_zero/probe.h"

namespace fabscope::level_zero {

Snapshot read(const Host&) { return {}; }

}  // namespace fabscope::level_zero
