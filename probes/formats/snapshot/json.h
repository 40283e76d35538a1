#pragma once

#include <iosfwd>
#include <string_view>

#include "probes/formats/files/reader.h"

// A snapshot as JSON; docs/reference/snapshot.md has the format.

namespace fabscope {

inline constexpr int kSnapshotSchema = 1;
// An earlier release would take a partial snapshot for a whole one, so this makes it refuse them.
inline constexpr int kPartialSchema = 2;

// Throws Error with the line or the path of what is wrong.
Reading read_snapshot_json(std::string_view text);

// Writes a normalized snapshot, one device to a line.
void write_snapshot_json(const Snapshot& snapshot, std::ostream& out);
// The same of any snapshot.
std::string to_snapshot_json(Snapshot snapshot);

}  // namespace fabscope
