#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "health/memory.h"
#include "health/view.h"

// The bodies of rows, in the protobuf wire format. docs/history.md has the rules for changing them.

namespace fabscope::storage {

// For KnownDevice, Link, Incident, Coverage, LinkMemory and Unit. Decoding throws Error on damage.
template <class T>
std::string encode(const T& value);
template <class T>
T decode(std::string_view bytes);

// A source's latest snapshot and the counters carried past it, compressed.
struct Readings {
  Snapshot snapshot;
  std::vector<Baseline> baselines;
};
std::string encode_readings(const Snapshot& snapshot, const std::vector<Baseline>& baselines);
Readings decode_readings(std::string_view bytes);

}  // namespace fabscope::storage
