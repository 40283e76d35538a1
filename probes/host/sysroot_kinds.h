#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/host/sysroot.h"

// What the kinds of Sysroot share.

namespace fabscope::sysroot {

// A sysfs attribute is one page. A larger file than this counts as unreadable.
inline constexpr std::size_t kMaxFileBytes = std::size_t{1} << 20;

// Without the empty ones and ".".
std::vector<std::string> components(const std::string& path);

// Follows links as the kernel does in a chroot, where neither "/" nor ".." leaves the root.
class LinkFollower : public Sysroot {
 public:
  std::optional<std::string> resolve(const std::string& path) const override;
  std::string link_target(const std::string& folder, const std::string& name) const override;

 private:
  // Given a path with no link before its last part: that link's target, "" for what is no link, or nothing.
  virtual std::optional<std::string> link_at(const std::string& path) const = 0;
};

// "/NAME" where a capture has its `sys` in one folder at its top, and else "".
std::string top_folder(const Sysroot& capture);

// Whether a capture is of `sys` itself, and not of the folder above.
bool is_sys(const Sysroot& capture);

std::shared_ptr<const Sysroot> open_archive(const std::string& path);

}  // namespace fabscope::sysroot
