#pragma once

#include <optional>
#include <string_view>

#include "graph/forwarding.h"

namespace fabscope {

// What one file says of routes and partitions. It means nothing without a topology.
struct SavedTables {
  struct Switch {
    SwitchTable table;
    std::uint16_t first = 0;  // the LIDs that were dumped; the blocks say nothing of others
    std::uint16_t last = 0;
  };
  struct Member {
    std::uint64_t guid = 0;
    std::uint16_t lid = 0;
    std::uint16_t key = 0;  // with its bit of full membership
  };

  std::string label;
  std::map<std::string, Switch> switches;
  std::vector<std::uint64_t> guids;  // of the port that had each LID, or 0
  std::vector<Member> members;
  bool is_adaptive = false;
  std::string flaw;  // why it could not be read; it then holds nothing
};

// Whether it is the output of ibroute or dump_fts, one of OpenSM's two dumps, or ibdiagnet's file of tables,
// of partitions or of adaptive routing. Only the last is known by its name.
bool holds_tables(std::string_view name, std::string_view text);
SavedTables read_tables(const std::string& name, std::string_view text);

}  // namespace fabscope
