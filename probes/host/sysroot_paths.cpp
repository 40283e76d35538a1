#include <boost/algorithm/string/split.hpp>

#include "probes/host/sysroot_kinds.h"

namespace fabscope::sysroot {

std::vector<std::string> components(const std::string& path) {
  std::vector<std::string> parts;
  boost::split(parts, path, [](char c) { return c == '/'; });
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  return parts;
}

std::optional<std::string> LinkFollower::resolve(const std::string& path) const {
  constexpr int kMaxLinks = 40;    // as in Linux
  std::vector<std::string> ahead;  // the next part last
  const auto push = [&](const std::string& text) {
    const std::vector<std::string> parts = components(text);
    ahead.insert(ahead.end(), parts.rbegin(), parts.rend());
  };
  std::string real;
  const auto go_up = [&] { real.resize(real.empty() ? 0 : real.rfind('/')); };
  push(path);
  for (int links = 0; !ahead.empty();) {
    const std::string part = std::move(ahead.back());
    ahead.pop_back();
    if (part == "..") {
      go_up();
      continue;
    }
    real.append("/").append(part);
    const auto target = link_at(real);
    if (!target) return std::nullopt;
    if (target->empty()) continue;
    if (++links > kMaxLinks) return std::nullopt;
    go_up();
    if (target->starts_with('/')) real.clear();
    push(*target);
  }
  return real.empty() ? "/" : real;
}

std::string LinkFollower::link_target(const std::string& folder, const std::string& name) const {
  const auto real = resolve(folder);
  return real ? link_at(*real + "/" + name).value_or("") : "";
}

bool is_sys(const Sysroot& capture) {
  return !capture.resolve("/sys") && (capture.resolve("/class") || capture.resolve("/bus/pci"));
}

std::string top_folder(const Sysroot& capture) {
  if (capture.resolve("/sys")) return "";
  std::vector<std::string> found;
  for (const std::string& name : capture.list("/")) {
    const std::string top = "/" + name;
    if (capture.resolve(top) == top && capture.resolve(top + "/sys")) found.push_back(top);
  }
  return found.size() == 1 ? found[0] : "";
}

}  // namespace fabscope::sysroot
