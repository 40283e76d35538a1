#include "storage/backup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "storage/connection.h"
#include "storage/schema.h"

namespace fabscope::storage {
namespace {

namespace fs = std::filesystem;

Error failure(const std::string& what, const std::string& path) {
  return Error(fmt::format("{}: {}", what, std::generic_category().message(errno))).in(path);
}

void sync_to_disk(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool synced = file >= 0 && fsync(file) == 0;
  if (file >= 0) close(file);
  if (!synced) throw failure("cannot be synced", path);
}

class Scratch {
 public:
  explicit Scratch(const std::string& beside) : path(beside + ".partial-XXXXXX") {
    const int file = mkstemp(path.data());
    if (file < 0) throw failure("cannot be written", beside);
    close(file);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { unlink(path.c_str()); }

  std::string path;
};

void refuse_to_overwrite(const std::string& db, const std::string& copy, bool replace) {
  std::error_code ignored;
  for (const char* suffix : {"", "-wal", "-shm"}) {
    if (fs::weakly_canonical(copy, ignored) == fs::weakly_canonical(db, ignored).string() + suffix)
      throw Error("is the database itself").in(copy);
  }
  if (!fs::exists(copy, ignored)) return;
  if (!fs::is_regular_file(copy, ignored))
    throw Error("is not a file: give the name that the copy is to have").in(copy);
  if (fs::exists(copy + "-wal", ignored)) throw Error("is a database in use").in(copy);
  if (!replace) throw Error("exists; --force replaces it").in(copy);
}

}  // namespace

std::uint64_t back_up(const std::string& db, const std::string& copy, bool replace) {
  std::error_code error;
  const ReadOnlyFile file(db);
  refuse_to_overwrite(db, copy, replace);
  const Scratch scratch(copy);
  bool is_copying = false;
  try {
    // Not through Connection, which would bring the copy up to date: a backup is also for going back.
    const auto original = file.open();
    if (schema_version(*original) == 0) throw Error("is empty: no scan has been written to it");
    is_copying = true;
    run(*original, "VACUUM INTO ?", plain_file(scratch.path));
    const std::string found =
        open_database(scratch.path, SQLite::OPEN_READONLY)->execAndGet("PRAGMA quick_check(1)");
    if (found != "ok") throw SQLite::Exception(found, SQLITE_CORRUPT);
  } catch (const SQLite::Exception& cause) {
    const int code = cause.getErrorCode() & 0xff;
    throw explained(cause).in(is_copying && (code == SQLITE_FULL || code == SQLITE_IOERR) ? copy : db);
  } catch (const Error& cause) {
    throw cause.in(db);
  }
  fs::permissions(scratch.path, fs::status(db).permissions(), error);
  sync_to_disk(scratch.path);
  if (rename(scratch.path.c_str(), copy.c_str()) != 0) throw failure("cannot be written", copy);
  sync_to_disk(fs::absolute(copy).parent_path());
  return fs::file_size(copy);
}

}  // namespace fabscope::storage
