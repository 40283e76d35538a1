#pragma once

#include <cstdint>
#include <string>

namespace fabscope::storage {

// Copies a database as it is at one moment, while its writer goes on. The copy is one file, and gets its name
// only once it is checked and on disk. Returns its size. Throws Error.
std::uint64_t back_up(const std::string& db, const std::string& copy, bool replace);

}  // namespace fabscope::storage
