#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <boost/pfr/core.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/ranges.h"
#include "base/reflection.h"
#include "base/time.h"
#include "storage/codec.h"
#include "storage/read_only.h"
#include "storage/store.h"

// An open database and the helpers around its statements. Private to this folder.

namespace fabscope::storage {

using SQLite::Statement;

inline constexpr int kBusyTimeoutMs = 5000;

// An open database that remembers the statements which run for every snapshot, so that each is compiled once.
class Handle : public SQLite::Database {
 public:
  using SQLite::Database::Database;

  // The same object for the same text.
  Statement& prepared(std::string_view sql) {
    if (const auto known = kept_.find(sql); known != kept_.end()) return known->second;
    return kept_.try_emplace(std::string(sql), *this, std::string(sql)).first->second;
  }

  // At its end, the kept statements let go of their rows and values, which would hold up a checkpoint.
  struct Use {
    Handle& handle;
    ~Use() {
      for (auto& [sql, statement] : handle.kept_) {
        statement.tryReset();
        statement.clearBindings();
      }
    }
  };

 private:
  std::map<std::string, Statement, std::less<>> kept_;
};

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

template <class T>
void bind_value(Statement& statement, int index, const T& value) {
  if constexpr (std::is_integral_v<T>) {
    statement.bind(index, static_cast<std::int64_t>(value));
  } else if constexpr (std::is_same_v<T, Time>) {
    bind_value(statement, index, value.time_since_epoch().count());
  } else if constexpr (std::is_same_v<T, std::optional<Time>>) {
    value ? bind_value(statement, index, *value) : statement.bind(index);
  } else if constexpr (std::is_same_v<T, std::set<std::string>>) {
    // Names hold no control characters, so a list of them is stored with one on each line.
    statement.bind(index, value.empty() ? "" : joined(value, "\n") + '\n');
  } else if constexpr (std::is_same_v<T, Blob>) {
    statement.bind(index, static_cast<const void*>(value.bytes.data()), static_cast<int>(value.bytes.size()));
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    statement.bind(index, std::string(value));
  } else {
    statement.bind(index, static_cast<const std::string&>(value));
  }
}

// Readies a statement to run with these values.
Statement& with(Statement& statement, const auto&... values) {
  statement.reset();
  [[maybe_unused]] int index = 0;
  (bind_value(statement, ++index, values), ...);
  return statement;
}

Statement bound(SQLite::Database& db, const std::string& sql, const auto&... values) {
  Statement statement(db, sql);
  with(statement, values...);
  return statement;
}

std::vector<std::string_view> split_at(std::string_view text, char end);

inline std::string text_at(Statement& row, int column) { return row.getColumn(column).getString(); }
inline std::int64_t number_at(Statement& row, int column) { return row.getColumn(column).getInt64(); }
inline Time time_at(Statement& row, int column) { return Time(Duration(number_at(row, column))); }
std::optional<Time> time_or_none(Statement& row, int column);
std::set<std::string> names_at(Statement& row, int column);
// Valid until the statement moves on.
std::string_view bytes_at(Statement& row, int column);

template <class T>
void read_columns(Statement& row, int& column, T& value) {
  if (column == row.getColumnCount()) return;
  if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(number_at(row, column++));
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = text_at(row, column++);
  } else if constexpr (std::is_same_v<T, Time>) {
    value = time_at(row, column++);
  } else if constexpr (std::is_same_v<T, std::optional<Time>>) {
    value = time_or_none(row, column++);
  } else if constexpr (std::is_same_v<T, std::set<std::string>>) {
    value = names_at(row, column++);
  } else if constexpr (std::is_same_v<T, Link> || std::is_same_v<T, Incident>) {
    value = decode<T>(bytes_at(row, column++));
  } else if constexpr (kIs<T, std::pair>) {
    read_columns(row, column, value.first);
    read_columns(row, column, value.second);
  } else {
    boost::pfr::for_each_field(value, [&](auto& member) { read_columns(row, column, member); });
  }
}

// A struct or a pair takes a column for each member in turn, and members beyond the last column keep their
// defaults. A Link or an Incident takes one, which is its body.
template <class T>
T row_as(Statement& row) {
  T value{};
  int column = 0;
  read_columns(row, column, value);
  return value;
}

// Given a History or a Store, each of the following is a transaction of its own.

// Returns how many rows it changed.
int run(Statement& statement, const auto&... values) { return with(statement, values...).exec(); }
int run(SQLite::Database& db, const std::string& sql, const auto&... values) {
  return bound(db, sql, values...).exec();
}
int run(const Store& store, const std::string& sql, const auto&... values) {
  return store.connection().transact([&](Handle& db) { return run(db, sql, values...); });
}

template <class T>
std::optional<T> first_row(Handle& db, const std::string& sql, const auto&... values) {
  Statement row = bound(db, sql, values...);
  return row.executeStep() ? std::optional<T>(std::in_place, row_as<T>(row)) : std::nullopt;
}
template <class T>
std::optional<T> first_row(const History& history, const std::string& sql, const auto&... values) {
  return history.connection().transact([&](Handle& db) { return first_row<T>(db, sql, values...); });
}

template <class T>
std::vector<T> all_rows(Handle& db, const std::string& sql, const auto&... values) {
  std::vector<T> all;
  for (Statement rows = bound(db, sql, values...); rows.executeStep();) all.push_back(row_as<T>(rows));
  return all;
}
template <class T>
std::vector<T> all_rows(const History& history, const std::string& sql, const auto&... values) {
  return history.connection().transact([&](Handle& db) { return all_rows<T>(db, sql, values...); });
}

}  // namespace fabscope::storage
