#pragma once

#include <string>

#include "graph/time.h"
#include "storage/handle.h"

namespace fabscope::storage {

// Deletes the history that ended before `cutoff`. What still held then stays, however old it is.
void forget_before(SQLite::Database& db, Time cutoff);

// Thousands of agents would log millions of snapshots a day. Called for each new one, this folds the
// source's snapshot of a quarter of an hour ago into the one before, unless it made an event, began an
// hour, or stood next to a silence.
void thin_reports(Handle& db, const std::string& source, Time newest);

}  // namespace fabscope::storage
