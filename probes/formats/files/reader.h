#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "graph/snapshot.h"

namespace fabscope {

inline constexpr const char* kUnnamedHost = "localhost";

inline constexpr const char* kUnnamedSource = "snapshot";

// The failure of a snapshot that speaks of some ports of a subnet, and is no map of it.
inline constexpr const char* kListing = "listing";
bool is_listing(const std::vector<Failure>& failures);

// It is in none of the formats, as opposed to broken in one.
class UnknownFormat : public Error {
 public:
  using Error::Error;
};

struct Reading {
  Snapshot snapshot;
  bool has_time = false;            // else the caller supplies it
  bool has_source = false;          // else it is a dump, filed under its probe's name
  bool lacks_zone = false;          // its time was read as a local one
  bool may_drop_time = false;       // a host's clock gave it, which is not believed if it lies ahead
  bool has_optics = false;          // modules or error rates, which the other dumps of its fabric lack
  std::uint64_t ports_checked = 0;  // by a tool that lists every error of theirs, and no counter that is zero
  Duration age{0};                  // it was taken so long before the time that the caller supplies
};

struct SavedFile {
  std::string label;
  Reading reading;
  bool keeps_source = false;  // as a host's probe does in a capture, whatever --source says
};

// Whether any line is of an InfiniBand dump.
bool holds_dump(std::string_view text);

// For a text that gives one reading; a Bundle takes any. Throws Error, with the line where there is one; the
// caller adds the file's name. `host` is whose output it is, for the formats that do not say.
Reading read_saved(std::string_view text, const std::string& host = kUnnamedHost);

}  // namespace fabscope
