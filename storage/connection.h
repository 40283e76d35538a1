#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "storage/handle.h"
#include "storage/read_only.h"
#include "storage/store.h"

// An open database and the helpers around its statements. Private to this folder.

namespace fabscope::storage {

inline constexpr int kBusyTimeoutMs = 5000;

// What went wrong, in an operator's terms.
Error explained(const SQLite::Exception& error);
// Throws what SQLite throws. An empty path is a database in memory.
std::unique_ptr<Handle> open_database(const std::string& path, int flags);
// SQLite gives some names a meaning of their own, such as ":memory:" and "file:...".
std::string plain_file(const std::string& path);

class Connection {
 public:
  // These throw Error, naming the file. An empty path is a database in memory.
  static std::shared_ptr<Connection> for_writing(const std::string& path, WriterKind kind);
  // It changes nothing. A database of an older schema is read through a temporary copy.
  static std::shared_ptr<Connection> for_reading(const std::string& path);

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  const std::string& path() const { return path_; }

  // Runs work(db) in one transaction. Writers take turns, and readers do not. SQLite's errors become Error.
  template <class Work>
  auto transact(Work work) {
    try {
      const Lease lease(*this);
      // A transaction that has already read is refused a lock at once, and does not wait for it.
      SQLite::Transaction transaction(
          lease.db(), db_ ? SQLite::TransactionBehavior::IMMEDIATE : SQLite::TransactionBehavior::DEFERRED);
      auto result = [&] {
        const Handle::Use use{lease.db()};
        return work(lease.db());
      }();
      transaction.commit();
      return result;
    } catch (const SQLite::Exception& error) {
      throw explained(error).in(name());
    } catch (const Error& error) {
      throw error.cause() == Error::Cause::unavailable ? error.in(name()) : error;
    }
  }

  // Runs work(db) in one transaction after another, for as long as it returns true.
  template <class Work>
  void transact_in_slices(Work work) {
    // A mutex is not fair, so a snapshot that waits gets its turn only if this pauses.
    while (transact(work)) std::this_thread::sleep_for(Duration{1});
  }

 private:
  // The use of one handle, by one thread.
  class Lease {
   public:
    explicit Lease(Connection& connection);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();
    Handle& db() const { return own_ ? *own_ : *connection_.db_; }

   private:
    Connection& connection_;
    std::unique_lock<std::mutex> turn_;
    std::unique_ptr<Handle> own_;  // a reader's
  };

  explicit Connection(std::string path) : path_(std::move(path)) {}
  std::string name() const { return path_.empty() ? "the history in memory" : path_; }
  void lock_out_other_writers();
  template <class Work>
  void naming_the_file(Work work) const;

  std::string path_;
  int lock_ = -1;
  std::optional<ReadOnlyFile> read_only_;
  std::unique_ptr<Handle> db_;                  // a writer's, or a temporary copy
  std::vector<std::unique_ptr<Handle>> spare_;  // a reader's, of those not in use
  std::mutex mutex_;
};

struct Blob {
  std::string bytes;
};

inline void bind_value(SQLite::Statement& statement, int index, const std::string& text) {
  statement.bind(index, text);
}
inline void bind_value(SQLite::Statement& statement, int index, const Interned& text) {
  statement.bind(index, text.str());
}
inline void bind_value(SQLite::Statement& statement, int index, std::string_view text) {
  statement.bind(index, std::string(text));
}
inline void bind_value(SQLite::Statement& statement, int index, std::int64_t number) {
  statement.bind(index, number);
}
inline void bind_value(SQLite::Statement& statement, int index, Time time) {
  statement.bind(index, static_cast<std::int64_t>(time.time_since_epoch().count()));
}
inline void bind_value(SQLite::Statement& statement, int index, const std::optional<Time>& time) {
  time ? bind_value(statement, index, *time) : statement.bind(index);
}
// Names hold no control characters, so a list of them is stored with one on each line.
inline void bind_value(SQLite::Statement& statement, int index, const std::set<std::string>& names) {
  std::string lines;
  for (const std::string& name : names) lines.append(name).append("\n");
  statement.bind(index, lines);
}
inline void bind_value(SQLite::Statement& statement, int index, const Blob& blob) {
  statement.bind(index, static_cast<const void*>(blob.bytes.data()), static_cast<int>(blob.bytes.size()));
}

// Readies a statement to run with these values.
template <class... Values>
SQLite::Statement& with(SQLite::Statement& statement, const Values&... values) {
  statement.reset();
  int index = 0;
  (bind_value(statement, ++index, values), ...);
  return statement;
}

// Runs a statement once. Returns how many rows it changed.
template <class... Values>
int run(SQLite::Database& db, const char* sql, const Values&... values) {
  SQLite::Statement statement(db, sql);
  return with(statement, values...).exec();
}

inline std::string text_at(SQLite::Statement& row, int column) { return row.getColumn(column).getString(); }

inline Time time_at(SQLite::Statement& row, int column) {
  return Time(Duration(row.getColumn(column).getInt64()));
}

inline std::optional<Time> time_or_none(SQLite::Statement& row, int column) {
  return row.getColumn(column).isNull() ? std::nullopt : std::optional(time_at(row, column));
}

std::set<std::string> names_at(SQLite::Statement& row, int column);

// Valid until the statement moves on.
inline std::string_view bytes_at(SQLite::Statement& row, int column) {
  const SQLite::Column value = row.getColumn(column);
  const auto* bytes = static_cast<const char*>(value.getBlob());
  return {bytes, static_cast<std::size_t>(value.getBytes())};
}

}  // namespace fabscope::storage
