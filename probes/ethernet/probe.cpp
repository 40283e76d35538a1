#include "probes/ethernet/probe.h"

namespace fabscope::ethernet {

Snapshot read(const Host&) { return {}; }

}  // namespace fabscope::ethernet
