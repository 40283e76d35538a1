#include "probes/infiniband/opensm_log.h"

#include <sys/stat.h>

#include "base/text.h"
#include "graph/snapshot.h"

namespace fabscope::infiniband {

OpensmLog::OpensmLog(std::string path) : path_(std::move(path)) {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  file_.open(path_, std::ios::binary);
  inode_ = status.st_ino;
  offset_ = status.st_size;
}

std::set<std::uint16_t> OpensmLog::read() {
  constexpr std::int64_t kMostAtOnce = 4 << 20;
  constexpr std::string_view kFrom = " from LID:";
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) return {};
  if (status.st_ino != inode_ || status.st_size < offset_) {
    *this = OpensmLog(path_);
    offset_ = 0;
  }
  offset_ = std::max(offset_, status.st_size - kMostAtOnce);
  std::string text(status.st_size - offset_, '\0');
  file_.clear();
  if (text.empty() || !file_.seekg(offset_).read(text.data(), std::ssize(text))) return {};
  text.resize(text.rfind('\n') + 1);  // the last line may be half written
  offset_ += std::ssize(text);
  std::set<std::uint16_t> lids;
  for (std::size_t at = 0; (at = text.find(" num:128 ", at)) != std::string::npos;) {
    const std::string_view line = std::string_view(text).substr(at, text.find('\n', at) - at);
    at += line.size();
    if (line.find(kFrom) == std::string_view::npos) continue;
    const std::string_view rest = line.substr(line.find(kFrom) + kFrom.size());
    if (const auto lid = unicast_lid(parse_number(rest.substr(0, rest.find(' '))))) lids.insert(*lid);
  }
  return lids;
}

}  // namespace fabscope::infiniband
