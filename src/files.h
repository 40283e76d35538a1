#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/snapshot.h"

namespace fabscope {

// The source under which each file replaces the one before, even if they show different subnets.
inline constexpr std::string_view kComparedFiles = "compared";

// A snapshot, and the file or probe that it came from, for messages.
struct Input {
  std::string origin;
  Snapshot snapshot;
};

// Reads the files of --from, and returns them in time order. A `time` or a `source`, if given, replaces
// the files' own; a file with no time is of `now`, and one that names no host is of `host`. Throws Error,
// naming the file.
std::vector<Input> read_files(const std::vector<std::string>& paths, const std::optional<Time>& time,
                              const std::string& source, const std::string& host, Time now);

}  // namespace fabscope
