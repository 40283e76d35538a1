#include "probes/pcie/probe.h"

namespace fabscope::pcie {

Snapshot read(const Host&) { return {}; }

}  // namespace fabscope::pcie
