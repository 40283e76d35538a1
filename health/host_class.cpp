#include "health/host_class.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"

namespace fabscope {

bool HostClass::has(const std::string& host) const {
  if (host.empty()) return false;
  const std::string key = host_key(host);
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), key.c_str(), 0) == 0;
  };
  return (hosts.empty() && patterns.empty()) || hosts.contains(key) || std::ranges::any_of(patterns, matches);
}

}  // namespace fabscope
