#pragma once

#include <cstdint>
#include <fstream>
#include <set>
#include <string>

namespace fabscope::infiniband {

// Follows OpenSM's log, in which it writes each trap at once. It starts at the end, and goes on after the log
// is rotated.
class OpensmLog {
 public:
  explicit OpensmLog(std::string path);

  bool is_open() const { return file_.is_open(); }
  // The LIDs of the switches that have sent trap 128 since the last call.
  std::set<std::uint16_t> read();

 private:
  std::string path_;
  std::ifstream file_;
  std::uint64_t inode_ = 0;
  std::int64_t offset_ = 0;
};

}  // namespace fabscope::infiniband
