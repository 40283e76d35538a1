#pragma once

#include <cstddef>
#include <functional>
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

// Given a path with no link before its last part: that link's target, "" for what is no link, or nothing.
using ReadLink = std::function<std::optional<std::string>(const std::string&)>;
// Follows links as the kernel does in a chroot, where neither "/" nor ".." leaves the root.
std::optional<std::string> follow_links(const std::string& path, const ReadLink& read_link);

// "/NAME" where a capture has its `sys` in one folder at its top, and else "".
std::string top_folder(const Sysroot& capture);

// Whether a capture is of `sys` itself, and not of the folder above.
bool is_sys(const Sysroot& capture);

std::shared_ptr<const Sysroot> open_archive(const std::string& path);

}  // namespace fabscope::sysroot
