#pragma once

#include "graph/time.h"

namespace SQLite {
class Database;
}

namespace fabscope::storage {

// Deletes the history that ended before `cutoff`. What still held then stays, however old it is.
void forget_before(SQLite::Database& db, Time cutoff);

}  // namespace fabscope::storage
