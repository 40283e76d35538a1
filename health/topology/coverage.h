#pragma once

#include <functional>

#include "health/view.h"

namespace fabscope {

// Whether a snapshot shows that the source itself has lost the fabric: it is empty, or has only one
// host's adapters left, all without signal, of a fabric that was larger. `previous` may be null.
bool is_blind(const Snapshot& snapshot, const Source* previous, bool had_links, bool of_host);

// It leaves out the failures that are moot.
Coverage measure_coverage(const Snapshot& snapshot, const std::function<bool(const Failure&)>& is_moot = {});

}  // namespace fabscope
