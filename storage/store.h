#pragma once

#include <memory>
#include <span>
#include <string>

#include "health/changes.h"
#include "storage/history.h"

namespace fabscope::storage {

// A brief writer waits for other brief ones. Any other rival is refused at once.
enum class WriterKind { brief, lasting };

// The one writer of a database. Failures are Error, naming the file.
class Store {
 public:
  // Creates or migrates the file; an empty path keeps the history in memory. Fails if another process is
  // writing to it.
  explicit Store(const std::string& path, WriterKind kind = WriterKind::lasting);

  // All of the steps are written, or none. `wall` is the time by the clock.
  void write(std::span<const Changes> steps, Time wall = Time::max());

  // On a file it has its own connection, so it never waits for a write.
  const History& history() const { return history_; }

  // For this folder's writers of other tables. Any thread may use it.
  Connection& connection() const { return *connection_; }

 private:
  std::shared_ptr<Connection> connection_;
  History history_;
};

}  // namespace fabscope::storage
