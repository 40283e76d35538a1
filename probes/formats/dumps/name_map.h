#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "graph/snapshot.h"

namespace fabscope {

using NameMap = std::unordered_map<std::string, std::string>;  // device id to name

// Reads the node name map of infiniband-diags: on each line a GUID and a name, which may be in quotes.
// Throws Error with the line.
NameMap read_name_map(std::string_view text);

// Renames the devices whose node or port GUID is in the map. An adapter's host follows its new name.
void apply_name_map(const NameMap& names, Snapshot& snapshot);

}  // namespace fabscope
