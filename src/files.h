#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/snapshot.h"

namespace fabscope {

// A snapshot, and the file or probe that it came from, for messages.
struct Input {
  std::string origin;
  Snapshot snapshot;
};

// Reads the files of --from, and returns them in time order. A `time` or a `source`, if given, replaces
// the files' own; a file with no time is of `now`, and one that names no host is of `host`. `in_turn` is
// Options::files_in_turn. Throws Error, naming the file.
std::vector<Input> read_files(const std::vector<std::string>& paths, const std::optional<Time>& time,
                              const std::string& source, const std::string& host, bool in_turn, Time now);

}  // namespace fabscope
