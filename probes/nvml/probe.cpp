#include "probes/nvml/probe.h"

namespace fabscope::nvml {

Snapshot read(const Host&) { return {}; }

}  // namespace fabscope::nvml
