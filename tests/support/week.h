#pragma once

#include <string>

namespace fabscope::test {

// Records the week of docs/guide/week.md in a new database, and returns the cabling plan of its cluster.
std::string record_week(const std::string& db);

}  // namespace fabscope::test
