#pragma once

#include <optional>

#include "storage/store.h"

namespace fabscope::storage {

// The stretch of a history that lay in the future, and where it lies now.
struct Rewound {
  Time first;
  Time newest;
  Time new_first;
  Time new_newest;

  Time operator()(Time time) const;

  Time edge;  // what is not later than this stays
};

// Moves all that is dated after `now` back, in its order, so that it ends at `now`. It keeps its pace if it
// fits after the rest, and is pressed together if not. Nothing if there is none. The engine must be loaded
// anew. Throws Error.
std::optional<Rewound> rewind(const Store& store, Time now);

// Whether the newest snapshot was ahead of the clock when it came, as opposed to the clock being wrong then
// or now.
bool came_early(const History& history);

}  // namespace fabscope::storage
