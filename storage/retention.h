#pragma once

#include <string>

#include "base/time.h"
#include "storage/store.h"

namespace fabscope::storage {

// The time that lies `age` before `now`, where a gap in the history counts for a day at most. So neither a
// wrong clock nor a long pause ages anything out.
Time counted_back(Handle& db, Time now, Duration age);

// Called for each step before it is written. `newest` is the history's newest time until then.
void note_gap(Handle& db, Time time, Time newest);

// Deletes the history that ended longer than `keep` before `now`, in short transactions. What still held then
// stays, however old it is.
void forget_old(const Store& store, Time now, Duration keep);

// Thousands of agents would log millions of snapshots a day. Called for each new one, this folds the
// source's snapshot of a quarter of an hour ago into the one before, unless it made an event, began an
// hour, or stood next to a silence.
void thin_reports(Handle& db, const std::string& source, Time newest);

}  // namespace fabscope::storage
