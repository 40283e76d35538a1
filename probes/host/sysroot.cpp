#include "probes/host/sysroot.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "probes/host/descriptor.h"
#include "probes/host/sysroot_kinds.h"

namespace fabscope {
namespace {

constexpr int kToRead = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

std::optional<std::string> content_of(const Descriptor& file) {
  if (file.number < 0) return std::nullopt;
  std::string bytes;
  std::array<char, 8192> chunk;
  while (bytes.size() <= sysroot::kMaxFileBytes) {
    const ssize_t count = ::read(file.number, chunk.data(), chunk.size());
    if (count == 0) return bytes;
    if (count < 0 && errno != EINTR) break;
    if (count > 0) bytes.append(chunk.data(), count);
  }
  return std::nullopt;
}

std::vector<std::string> names_in(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size > 0) return std::string(target.data(), size);
  return errno == EINVAL ? std::optional("") : std::nullopt;
}

class ThisMachine final : public sysroot::LinkFollower {
 public:
  std::optional<std::string> read(const std::string& path) const override {
    return content_of(Descriptor(open(path.c_str(), kToRead)));
  }
  std::vector<std::string> list(const std::string& path) const override { return names_in(path); }
  std::optional<std::string> link_at(const std::string& path) const override { return read_link(path); }
  std::string link_target(const std::string& folder, const std::string& name) const override {
    return read_link(folder + "/" + name).value_or("");
  }
};

// It is found by name at each read, so it may be replaced between two readings.
class Folder final : public sysroot::LinkFollower {
 public:
  explicit Folder(std::string path) : path_(std::move(path)) {}

  std::optional<std::string> read(const std::string& path) const override {
    const Descriptor root(open(path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    // Merely opening a device may set it off, and O_PATH does not open.
    const Descriptor found(open_inside(root, path, O_PATH | O_CLOEXEC));
    struct stat status {};
    if (fstat(found.number, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return content_of(Descriptor(open_inside(root, path, kToRead)));
  }

  std::vector<std::string> list(const std::string& path) const override {
    const auto real = resolve(path);
    return real ? names_in(path_ + *real) : std::vector<std::string>{};
  }

  std::optional<std::string> link_at(const std::string& path) const override {
    return read_link(path_ + path);
  }

 private:
  // The kernel does in one call, from Linux 5.6 on, what takes `resolve` one for each part of the path.
  int open_inside(const Descriptor& root, const std::string& path, int flags) const {
    open_how how{.flags = static_cast<unsigned>(flags), .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    const auto file = static_cast<int>(syscall(SYS_openat2, root.number, path.c_str(), &how, sizeof how));
    if (file >= 0 || errno == ENOENT) return file;
    const auto real = resolve(path);
    return real ? open((path_ + *real).c_str(), flags | O_NOFOLLOW) : -1;
  }

  std::string path_;
};

// A folder that is itself `sys`. What lies beside it is no part of the capture.
class SysFolder final : public sysroot::LinkFollower {
 public:
  explicit SysFolder(const std::string& path) : inside_(path) {}

  std::optional<std::string> read(const std::string& path) const override {
    const auto inner = below_sys(resolve(path).value_or(""));
    return inner ? inside_.read(*inner) : std::nullopt;
  }

  std::vector<std::string> list(const std::string& path) const override {
    const auto inner = below_sys(resolve(path).value_or(""));
    return inner ? inside_.list(*inner) : std::vector<std::string>{};
  }

  std::optional<std::string> link_at(const std::string& path) const override {
    const auto inner = below_sys(path);
    return inner ? inside_.link_at(*inner) : std::nullopt;
  }

 private:
  static std::optional<std::string> below_sys(const std::string& path) {
    constexpr std::string_view kSys = "/sys/";
    if (path == "/sys") return "/";
    return path.starts_with(kSys) ? std::optional(path.substr(kSys.size() - 1)) : std::nullopt;
  }

  Folder inside_;
};

std::shared_ptr<const Sysroot> open_folder(const std::string& path) {
  if (sysroot::is_sys(Folder(path))) return std::make_shared<SysFolder>(path);
  return std::make_shared<Folder>(path + sysroot::top_folder(Folder(path)));
}

// What a copy of /sys/class or /sys/bus alone gives.
void refuse_dangling(const Sysroot& capture) {
  std::string dangling;
  for (const char* folder :
       {"/sys/bus/pci/devices/", "/sys/class/infiniband/", "/sys/class/net/", "/sys/class/kfd/"}) {
    for (const std::string& name : capture.list(folder)) {
      if (!capture.list(folder + name).empty()) return;
      if (dangling.empty() && !capture.resolve(folder + name)) dangling = folder + name;
    }
  }
  if (dangling.empty()) return;
  throw Error("its devices, such as " + in_quotes(dangling) +
              ", are all links that lead nowhere: a capture needs /sys/devices too");
}

}  // namespace

std::optional<std::string> Sysroot::read_constant(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= constants_expire_) {
    constants_.clear();
    constants_expire_ = now + std::chrono::minutes{5};
  }
  if (const auto found = constants_.find(path); found != constants_.end()) return found->second;
  std::optional<std::string> bytes = read(path);
  if (bytes) constants_.emplace(path, *bytes);
  return bytes;
}

std::shared_ptr<const Sysroot> open_sysroot(const std::string& path) {
  if (path == "/") return std::make_shared<ThisMachine>();
  try {
    std::error_code error;
    const bool is_folder = std::filesystem::is_directory(path, error);
    if (!error && access(path.c_str(), is_folder ? R_OK | X_OK : R_OK) != 0)
      error.assign(errno, std::generic_category());
    if (error) throw Error("cannot be read: " + error.message());
    auto capture = is_folder ? open_folder(path) : sysroot::open_archive(path);
    refuse_dangling(*capture);
    return capture;
  } catch (const Error& error) {
    throw error.in(path);
  }
}

}  // namespace fabscope
