#pragma once

#include <span>

namespace SQLite {
class Database;
}

namespace fabscope::storage {

// The SQL that takes a database from each version to the next. Version 0 is an empty file, and the
// current version is the number of steps.
using Migrations = std::span<const char* const>;
Migrations migrations();

// Reads only. Throws Error if the database is another program's, or from a newer fabscope.
int schema_version(SQLite::Database& db, Migrations steps = migrations());

// Runs the steps that are missing: all of them or none.
void migrate(SQLite::Database& db, Migrations steps = migrations());

}  // namespace fabscope::storage
