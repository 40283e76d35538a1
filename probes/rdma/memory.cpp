#include "probes/rdma/memory.h"

#include <algorithm>

namespace fabscope::rdma {

std::shared_ptr<Memory> Memory::of(const std::shared_ptr<const Sysroot>& root) {
  static std::mutex mutex;
  static std::map<std::weak_ptr<const Sysroot>, std::shared_ptr<Memory>, std::owner_less<>> memories;
  const std::lock_guard lock(mutex);
  std::erase_if(memories, [](const auto& entry) { return entry.first.expired(); });
  return memories.try_emplace(root, std::make_shared<Memory>()).first->second;
}

std::optional<std::string> Memory::read_sparingly(const Sysroot& root, const std::string& path) {
  constexpr int kLongestPause = 63;
  const std::lock_guard lock(mutex_);
  if (const auto found = pauses_.find(path); found != pauses_.end() && found->second.left-- > 0)
    return std::nullopt;
  auto bytes = root.read(path);
  if (bytes) {
    pauses_.erase(path);
  } else if (const auto [found, is_first] = pauses_.try_emplace(path); !is_first) {
    Pause& pause = found->second;
    pause.left = pause.length = std::min(2 * pause.length + 1, kLongestPause);
  }
  return bytes;
}

bool Memory::manages_nvswitches(const Sysroot& root, const std::string& folder) {
  const std::lock_guard lock(mutex_);
  const auto [found, is_new] = managers_.try_emplace(folder);
  if (is_new) found->second = root.read(folder + "/vpd").value_or("").find("SW_MNG") != std::string::npos;
  return found->second;
}

}  // namespace fabscope::rdma
