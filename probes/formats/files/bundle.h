#pragma once

#include <string>
#include <vector>

#include "probes/formats/files/contents.h"
#include "probes/formats/files/reader.h"
#include "probes/formats/tables/tables.h"
#include "probes/formats/walks/walks.h"

namespace fabscope {

// The readings in some files, folders and tar or zip archives. Of the dumps of one fabric in a folder or an
// archive, only the richest is taken.
struct Bundle {
  // Both throw Error, naming the file. `host` is whose output it is, for the formats that do not say.
  void add_path(const std::string& path, const std::string& host);
  void add_bytes(const std::string& label, std::string bytes, std::size_t limit, const std::string& host);

  // For what is already unpacked. The caller adds the file's name to an Error.
  void add_text(const std::string& label, std::string_view text, const std::string& host);
  // Call it once, after the last file: it joins what they say of the same hosts and subnets. Throws Error.
  void finish(const std::string& host);

  std::vector<SavedFile> files;
  std::vector<HostOutput> outputs;             // until `finish`
  std::vector<walks::SavedSwitch> switches;    // likewise
  std::vector<std::string> remarks;            // on what was used, and what was skipped
  std::vector<SavedTables>* tables = nullptr;  // where forwarding tables go; if null, they are skipped
};

}  // namespace fabscope
