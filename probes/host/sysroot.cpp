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

#include "graph/error.h"
#include "probes/host/sysroot_kinds.h"

namespace fabscope {
namespace {

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  int number;
};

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

std::optional<std::string> resolve_below(const std::string& root, const std::string& path) {
  return sysroot::follow_links(path, [&](const std::string& part) -> std::optional<std::string> {
    std::array<char, PATH_MAX> target;
    const ssize_t size = readlink((root + part).c_str(), target.data(), target.size());
    if (size > 0) return std::string(target.data(), size);
    return errno == EINVAL ? std::optional("") : std::nullopt;
  });
}

class ThisMachine final : public Sysroot {
 public:
  std::optional<std::string> read(const std::string& path) const override {
    return content_of(Descriptor(open(path.c_str(), kToRead)));
  }
  std::vector<std::string> list(const std::string& path) const override { return names_in(path); }
  std::optional<std::string> resolve(const std::string& path) const override {
    return resolve_below("", path);
  }
};

// It is found by name at each read, so it may be replaced between two readings.
class Folder final : public Sysroot {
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

  std::optional<std::string> resolve(const std::string& path) const override {
    return resolve_below(path_, path);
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

}  // namespace

std::shared_ptr<const Sysroot> open_sysroot(const std::string& path) {
  if (path == "/") return std::make_shared<ThisMachine>();
  try {
    std::error_code error;
    const bool is_folder = std::filesystem::is_directory(path, error);
    if (!error && access(path.c_str(), is_folder ? R_OK | X_OK : R_OK) != 0)
      error.assign(errno, std::generic_category());
    if (error) throw Error("cannot be read: " + error.message());
    if (!is_folder) return sysroot::open_archive(path);
    return std::make_shared<Folder>(path + sysroot::top_folder(Folder(path)));
  } catch (const Error& error) {
    throw error.in(path);
  }
}

}  // namespace fabscope
