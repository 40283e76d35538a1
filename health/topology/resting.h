#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/interned.h"

namespace fabscope {

struct SourceEntry;

// The sources of hosts on which nothing has changed since the source's last report began.
class Resting {
 public:
  // The other sources whose readings its links' verdicts rest on.
  using Companions = std::vector<const SourceEntry*>;

  Companions& add(const Interned& host, const SourceEntry& source) { return by_host_[host][&source] = {}; }
  // Null unless it rests.
  Companions* find(const Interned& host, const SourceEntry& source) {
    const auto sources = by_host_.find(host);
    return sources != by_host_.end() && sources->second.contains(&source) ? &sources->second.at(&source)
                                                                          : nullptr;
  }
  void wake(const Interned& host, const SourceEntry& source) {
    if (find(host, source)) by_host_.at(host).erase(&source);
  }
  void wake(const Interned& host) { by_host_.erase(host); }
  void wake_all() { by_host_.clear(); }

 private:
  std::unordered_map<Interned, std::map<const SourceEntry*, Companions>> by_host_;
};

}  // namespace fabscope
