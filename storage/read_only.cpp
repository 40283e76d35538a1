#include "storage/read_only.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <utility>

#include "storage/connection.h"

namespace fabscope::storage {
namespace {

namespace fs = std::filesystem;

std::string uri_of(const std::string& path, const char* options) {
  std::string uri = "file:";
  for (const char c : path)
    uri += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02x}", c) : std::string(1, c);
  return uri + options;
}

}  // namespace

bool lock_first_byte(int file, short type) {
  const struct flock first_byte { .l_type = type, .l_whence = SEEK_SET, .l_len = 1 };
  return fcntl(file, F_OFD_SETLK, &first_byte) == 0;
}

// SQLite's own readers make a -wal and a -shm file. They cannot in a read-only folder, and in any other they
// would leave them under the reader's name, where the server could not write to them. So a file at rest is
// read as it is.
ReadOnlyFile::ReadOnlyFile(std::string path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error))
    throw Error(error ? "cannot be read: " + error.message() : "is not a file").in(path);
  path_ = fs::canonical(path, error);
  const auto is_in_use = [&] {
    return fs::exists(path_ + "-shm", error) || fs::exists(path_ + "-journal", error);
  };
  if (is_in_use()) return;
  lock_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (lock_ < 0) throw Error("cannot be read: " + std::generic_category().message(errno)).in(path);
  if (!lock_first_byte(lock_, F_RDLCK) || is_in_use()) close(std::exchange(lock_, -1));
  has_log_ = fs::exists(path_ + "-wal", error);
}

ReadOnlyFile::~ReadOnlyFile() {
  if (lock_ >= 0) close(lock_);
}

std::unique_ptr<Handle> ReadOnlyFile::open() const {
  const char* options = lock_ < 0 ? "" : has_log_ ? "?vfs=unix-none" : "?immutable=1";
  auto db = std::make_unique<Handle>(uri_of(path_, options),
                                     SQLite::OPEN_READONLY | SQLite::OPEN_URI | SQLite::OPEN_NOMUTEX,
                                     kBusyTimeoutMs);
  // A copy that came with its -wal: the index of that is then built in memory.
  if (lock_ >= 0 && has_log_) db->exec("PRAGMA locking_mode = EXCLUSIVE");
  return db;
}

}  // namespace fabscope::storage
