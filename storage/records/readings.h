#pragma once

#include <string>
#include <utility>
#include <vector>

#include "health/changes.h"
#include "storage/codec.h"
#include "storage/history.h"

// Each source's latest snapshot, and the counters carried past it. Private to the storage.

namespace fabscope::storage {

// Of a snapshot whose outline is stored already, it writes only the numbers.
void write_readings(Handle& db, const Changes& changes);
std::pair<FoldedSnapshot, std::vector<Baseline>> load_readings(Handle& db, const std::string& source);
void retime_readings(Handle& db, const MoveTime& move);

}  // namespace fabscope::storage
