#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/snapshot.h"

// InfiniBand's linear forwarding tables: through which port a switch sends a packet for a LID. They are too
// large for a snapshot, so a question asks for the blocks that it needs.

namespace fabscope {

inline constexpr std::size_t kLidsInBlock = 64;
inline constexpr std::uint8_t kNoRoute = 255;

struct SwitchTable {
  std::map<std::uint16_t, std::array<std::uint8_t, kLidsInBlock>> blocks;  // by LID / kLidsInBlock
  bool is_adaptive = false;  // the switch may take any equal port in place of the table's
};

// Both by a switch's id.
using Tables = std::map<std::string, SwitchTable>;
using WantedBlocks = std::map<std::string, std::set<std::uint16_t>>;

// Any thread may call these, and either may be empty. What could not be read is left out of the result.
struct TableReader {
  std::function<Tables(const WantedBlocks&)> read;
  // The P_Keys of adapters' ports, each with its bit of full membership.
  std::function<std::map<PortRef, std::vector<std::uint16_t>>(const std::set<PortRef>&)> partitions;
  std::optional<Time> saved;  // for tables from files, the time of the topology that they came with
};

}  // namespace fabscope
