#include "storage/connection.h"

#include <SQLiteCpp/Backup.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <thread>

#include "storage/records/closed.h"
#include "storage/schema.h"

namespace fabscope::storage {
namespace {

// A brief writer holds the file's first byte to the end, and a server only while it starts. So a scan waits
// for another scan, as Slurm's prologs need, and not for a server; and both wait for the readers of a file at
// rest.
void wait_for_turn(int file) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!lock_first_byte(file, F_WRLCK) && errno == EAGAIN) {
    // A backup takes as long as it takes, and must not cost a sample.
    struct flock holder {
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1
    };
    if (std::chrono::steady_clock::now() > until &&
        (fcntl(file, F_OFD_GETLK, &holder) != 0 || holder.l_type == F_WRLCK))
      throw Error("another fabscope has been writing to it for a minute", Error::Cause::conflict);
    std::this_thread::sleep_for(Duration{10});
  }
}

void bring_up_to_date(Handle& db) {
  migrate(db);
  rank_closed_incidents(db);
}

// SQLite would go on writing to it, and the next start would find none of that.
void refuse_if_moved(const Handle& db) {
  int moved = 0;
  sqlite3_file_control(db.getHandle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  if (moved != 0)
    throw Error("has been moved, replaced or deleted: put it back, or restart", Error::Cause::unavailable);
}

}  // namespace

Error explained(const SQLite::Exception& error) {
  const auto said = [&](const char* text) {
    return Error(fmt::format(fmt::runtime(text), error.what()), Error::Cause::unavailable);
  };
  switch (error.getErrorCode() & 0xff) {
    case SQLITE_FULL: return said("its disk is full ({})");
    case SQLITE_IOERR: return said("{}: is its disk full, or failing?");
    case SQLITE_BUSY: return said("another program has locked it ({})");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return said(
          "is damaged, or no database ({}): stop the server, move it away with any -wal and -shm, and "
          "restore a backup");
    default: return said("{}");
  }
}

std::string plain_file(const std::string& path) { return path.starts_with('/') ? path : "./" + path; }

std::unique_ptr<Handle> open_database(const std::string& path, int flags) {
  return std::make_unique<Handle>(path.empty() ? ":memory:" : plain_file(path), flags | SQLite::OPEN_NOMUTEX,
                                  kBusyTimeoutMs);
}

Connection::Lease::Lease(Connection& connection) : connection_(connection), turn_(connection.mutex_) {
  if (connection.db_) {
    refuse_if_moved(*connection.db_);
    return;
  }
  if (!connection.spare_.empty()) {
    own_ = std::move(connection.spare_.back());
    connection.spare_.pop_back();
  }
  turn_.unlock();
  if (!own_) own_ = connection.read_only_->open();
}

Connection::Lease::~Lease() {
  if (!own_) return;
  turn_.lock();
  connection_.spare_.push_back(std::move(own_));
}

template <class Work>
void Connection::naming_the_file(Work work) const {
  try {
    work();
  } catch (const SQLite::Exception& error) {
    throw explained(error).in(name());
  } catch (const Error& error) {
    throw error.in(name());
  }
}

// flock is independent of SQLite's own locks, and the kernel drops it however the process ends.
void Connection::lock_out_other_writers() {
  lock_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  if (lock_ < 0) throw Error("cannot be opened for writing: " + std::generic_category().message(errno));
  wait_for_turn(lock_);
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error("another fabscope is writing to it; if that is a server, use --server URL",
                Error::Cause::conflict);
}

std::shared_ptr<Connection> Connection::for_writing(const std::string& path, WriterKind kind) {
  std::shared_ptr<Connection> connection(new Connection(path));
  connection->naming_the_file([&] {
    if (!path.empty()) connection->lock_out_other_writers();
    connection->db_ = open_database(path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    Handle& db = *connection->db_;
    schema_version(db);  // before anything is written to a file that may not be ours
    db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 134217728");
    db.exec("PRAGMA wal_autocheckpoint = 8192");  // pages; most are rewritten several times meanwhile
    bring_up_to_date(db);
  });
  if (!path.empty() && kind == WriterKind::lasting) lock_first_byte(connection->lock_, F_UNLCK);
  return connection;
}

std::shared_ptr<Connection> Connection::for_reading(const std::string& path) {
  std::shared_ptr<Connection> connection(new Connection(path));
  const ReadOnlyFile& file = connection->read_only_.emplace(path);
  connection->naming_the_file([&] {
    std::unique_ptr<Handle> db = file.open();
    const int version = schema_version(*db);
    if (version == 0) throw Error("is empty: no scan has been written to it");
    if (version == std::ssize(migrations())) return connection->spare_.push_back(std::move(db));
    connection->db_ = std::make_unique<Handle>(
        "", SQLite::OPEN_READWRITE | SQLite::OPEN_NOMUTEX);  // SQLite's temporary file
    SQLite::Backup(*connection->db_, *db).executeStep();
    bring_up_to_date(*connection->db_);
  });
  if (connection->db_) connection->read_only_.reset();
  return connection;
}

// Closing any descriptor of the file would drop SQLite's locks, so ours goes last.
Connection::~Connection() {
  db_.reset();
  spare_.clear();
  if (lock_ >= 0) close(lock_);
}

std::vector<std::string_view> split_at(std::string_view text, char end) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(end)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

std::optional<Time> time_or_none(Statement& row, int column) {
  return row.getColumn(column).isNull() ? std::nullopt : std::optional(time_at(row, column));
}

std::set<std::string> names_at(Statement& row, int column) {
  const std::vector<std::string_view> names = split_at(bytes_at(row, column), '\n');
  return {names.begin(), names.end()};
}

std::string_view bytes_at(Statement& row, int column) {
  const SQLite::Column value = row.getColumn(column);
  const auto* bytes = static_cast<const char*>(value.getBlob());
  return {bytes, static_cast<std::size_t>(value.getBytes())};
}

}  // namespace fabscope::storage
