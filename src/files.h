#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/snapshot.h"
#include "probes/formats/files/reader.h"
#include "probes/formats/tables/tables.h"

namespace fabscope {

// A snapshot, and the file or probe that it came from, for messages.
struct Input {
  std::string origin;
  Snapshot snapshot;
  bool is_unnamed = false;    // its source is only a default, so it is filed with the subnet that it shows
  bool is_own = false;        // of a monitor's own probe
  std::string user;           // who posted it
  bool is_backdated = false;  // its time is only worked out from a later one's
};

// What is known of saved readings beside their content.
struct Filing {
  Time now;                  // of one that has no time
  std::optional<Time> time;  // these two replace their own
  std::string source;
  std::string host = kUnnamedHost;  // of one that names none
  bool in_turn = false;             // Options::files_in_turn
};

struct Inputs {
  std::vector<Input> inputs;         // in time order
  std::vector<std::string> remarks;  // on what was used of a folder or an archive, and what was not
};

// These read the files of --from, and what is posted. They throw Error, naming the file.
// Forwarding tables are skipped with a remark, unless there is a place for them.
Inputs read_files(const std::vector<std::string>& paths, const Filing& filing,
                  std::vector<SavedTables>* tables = nullptr);
Inputs read_body(std::string bytes, std::size_t limit, const Filing& filing);

}  // namespace fabscope
