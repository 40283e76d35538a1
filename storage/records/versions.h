#pragma once

#include "health/changes.h"
#include "storage/history.h"

// The tables that have a row for each version of a thing. Private to the storage.
namespace fabscope::storage {

// Starts a version of all that the step changed, at the time when that was seen.
void write_versions(Handle& db, const Changes& changes);

// Puts a late report's verdict between the link's other versions. Returns false if they already tell as much.
bool splice(Handle& db, const PastVerdict& verdict);

}  // namespace fabscope::storage
