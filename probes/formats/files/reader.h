#pragma once

#include <string_view>

#include "base/error.h"
#include "graph/snapshot.h"

namespace fabscope {

inline constexpr const char* kUnnamedHost = "localhost";

inline constexpr const char* kUnnamedSource = "snapshot";

// It is in none of the formats, as opposed to broken in one.
class UnknownFormat : public Error {
 public:
  using Error::Error;
};

struct Reading {
  Snapshot snapshot;
  bool has_time = false;    // else the caller supplies it
  bool has_source = false;  // else it is a dump, filed under its probe's name
  bool lacks_zone = false;  // its time was read as a local one
};

// Whether any line is of an InfiniBand dump.
bool holds_dump(std::string_view text);

// Recognises a dump or a snapshot by its content and reads it. Throws Error, with the line where there
// is one; the caller adds the file's name. `host` is whose output it is, for the formats that do not say.
Reading read_saved(std::string_view text, const std::string& host = kUnnamedHost);

}  // namespace fabscope
