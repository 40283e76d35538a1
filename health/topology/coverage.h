#pragma once

#include "health/view.h"

namespace fabscope {

// Whether a snapshot shows that the source itself has lost the fabric: it is empty, or has only one
// host's adapters left, all without signal, of a fabric that was larger. `previous` may be null.
bool is_blind(const Snapshot& snapshot, const Source* previous, bool had_links, bool of_host);

Coverage measure_coverage(const Snapshot& snapshot);

}  // namespace fabscope
