#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "health/engine.h"
#include "query/questions.h"
#include "src/config.h"
#include "src/files.h"
#include "storage/store.h"

namespace fabscope {

// The one writer: it applies snapshots, stores what they changed, and only then publishes the new view.
// Any thread may call it, and `context` never waits for a write.
class Ledger {
 public:
  // Keeps no history at all.
  explicit Ledger(const Config& config);
  // Goes on from the database, or with an empty path keeps the history in memory. Throws Error.
  Ledger(const Config& config, const std::string& db, storage::Writer writer = storage::Writer::lasting);

  struct Applied {
    std::size_t snapshots = 0;  // not counting repeats
    std::vector<Event> events;
  };
  // Applies all of the inputs or, throwing Error, none.
  Applied apply(std::vector<Input> inputs);
  // Throws Error if an input's time lies so far ahead of `now` that this history would suffer.
  void refuse_future(const std::vector<Input>& inputs, Time now) const;
  void accept(const std::string& link_id);
  Changes forget(const Gone& thing, Time now);

  // Valid for as long as the ledger is.
  query::Context context(Time now) const;
  // For what is kept beside the fabric's history. The ledger must have been given a database, or memory.
  const storage::Store& store() const { return store_.value(); }

 private:
  void load();
  bool is_repeat(Snapshot& snapshot) const;
  // Calls step(changes), then stores and publishes the changes that it added.
  template <class Step>
  void commit(Step step);

  Thresholds thresholds_;
  std::optional<storage::Store> store_;
  std::mutex write_mutex_;
  std::optional<Engine> engine_;  // empty after a failed write, until it is loaded again
  mutable std::mutex view_mutex_;
  View view_;
};

}  // namespace fabscope
