#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "health/traffic/flow.h"

// The flows of some ports, compressed without loss. docs/dev/storage.md has the format.

namespace fabscope::storage {

using Block = std::map<std::size_t, std::vector<Flow>>;  // by the port's place in its shard

// No flow may begin before `since`.
std::string encode_block(const Block& block, Time since);

// Appends the flows of the wanted places, with only the counters of `mask`. Throws Error on damage.
void decode_block(std::string_view bytes, Time since, Block& into, std::uint64_t mask = kAllCounters,
                  const std::function<bool(std::size_t place)>& wanted = {});

}  // namespace fabscope::storage
