#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace fabscope {

// A host's files: this machine's, or a copy of another's. Paths are absolute, as on that host, and
// symbolic links never lead outside the root. Any thread may call it.
class Sysroot {
 public:
  virtual ~Sysroot() = default;
  // The file's bytes; nothing if it is absent or cannot be read.
  virtual std::optional<std::string> read(const std::string& path) const = 0;
  // The names in a folder, sorted; none if it is absent.
  virtual std::vector<std::string> list(const std::string& path) const = 0;
  // The path with its symbolic links followed; nothing if it is absent.
  virtual std::optional<std::string> resolve(const std::string& path) const = 0;

  // What a symbolic link in a folder says, even if a capture has left that out; empty if it is no link.
  virtual std::string link_target(const std::string& folder, const std::string& name) const = 0;

  // For a file that only a change of hardware changes: it is read again after some minutes, not in every
  // round.
  std::optional<std::string> read_constant(const std::string& path) const;

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::string> constants_;
  mutable std::chrono::steady_clock::time_point constants_expire_;
};

// "/" for this machine, another folder, or a tar archive, which may be compressed. Throws Error.
std::shared_ptr<const Sysroot> open_sysroot(const std::string& path);

}  // namespace fabscope
