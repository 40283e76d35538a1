#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "health/memory.h"
#include "health/view.h"

// The bodies of rows, in the protobuf wire format. docs/dev/storage.md has the rules for changing them.

namespace fabscope::storage {

// For KnownDevice, Link, Incident, Coverage, LinkMemory, Unit, Account, Levels and Snapshot. Decoding throws
// Error on damage.
template <class T>
std::string encode(const T& value);
template <class T>
T decode(std::string_view bytes);

// Without the cost of decoding the rest.
Status status_of_link(std::string_view bytes);

// The value with each of its times moved, also those in its texts. For Link, Incident, LinkMemory, Unit,
// Snapshot and Readings.
using MoveTime = std::function<Time(Time)>;
template <class T>
T retimed(T value, const MoveTime& move);
std::string retime_text(std::string text, const MoveTime& move);

// All that a LinkMemory kept of repairs until then.
std::optional<Time> repair_time_in_schema_4(std::string_view link_memory);

// With zstd. `unpack` throws Error on damage.
std::string pack(std::string_view bytes);
std::string unpack(std::string_view bytes);
Error damaged();

// A source's latest snapshot and the counters carried past it, compressed.
struct Readings {
  Snapshot snapshot;
  std::vector<Baseline> baselines;
};
std::string encode_readings(const FoldedSnapshot& snapshot, const std::vector<Baseline>& baselines);
Readings decode_readings(std::string_view bytes);

// The same of a later snapshot with the same outline. It is for `encode` and `decode`.
struct Counts {
  FoldedSnapshot::Numbers numbers;
  std::vector<Baseline> baselines;
};

// Throws `damaged()` if E has no such name.
template <Named E>
E stored_name(std::string_view name) {
  if (const auto value = from_name<E>(name)) return *value;
  throw damaged();
}

}  // namespace fabscope::storage
