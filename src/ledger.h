#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "health/engine.h"
#include "query/editor.h"
#include "query/groups/plan.h"
#include "query/questions.h"
#include "src/config.h"
#include "src/files.h"
#include "src/turnstile.h"
#include "storage/store.h"
#include "web/api.h"

namespace fabscope {

// The one writer: it applies snapshots, stores what they changed, and only then publishes the new view.
// Any thread may call it, and `context` never waits for a write.
class Ledger {
 public:
  // Keeps no history at all.
  explicit Ledger(const Config& config);
  // Goes on from the database, or with an empty path keeps the history in memory. Throws Error.
  Ledger(const Config& config, const std::string& db, storage::Writer writer = storage::Writer::lasting);

  // It sees each snapshot once that is stored, in order, with its source's last one or null. Set it first of
  // all.
  using Observer = std::function<void(const Snapshot&, const Snapshot* before)>;
  void observe(Observer observer) { observer_ = std::move(observer); }

  struct Applied {
    std::size_t snapshots = 0;  // not counting repeats
    std::vector<Event> events;
  };
  // Applies all of the inputs or, throwing Error, none. Each gives a sample to the watches that are due one,
  // or to all.
  Applied apply(std::vector<Input> inputs, bool to_all_watches = false);
  // Throws Error if an input's time lies so far ahead of `now` that this history would suffer.
  void refuse_future(const std::vector<Input>& inputs, Time now) const;
  void accept(const std::string& link_id);
  Changes forget(const Gone& thing, Time now);

  // The rest of these need a history.
  // All but its `sweep`. Valid for as long as the ledger is.
  query::Editor editor();
  // The watches that a source has counters for.
  std::vector<web::Order> orders(const std::string& source) const;
  // Returns whether there is such a watch.
  bool take_sample(const std::string& watch, Snapshot sample);
  // Settles jobs' accounts and ages the traffic. It holds up no snapshot for long; one thread at a time.
  void tidy();

  // Valid for as long as the ledger is.
  query::Context context(Time now) const;
  // How often the storage has failed to take a step.
  std::uint64_t failed_writes() const { return failed_writes_; }
  // For what is kept beside the fabric's history. The ledger must have been given a database, or memory.
  const storage::Store& store() const { return store_.value(); }

 private:
  using Plans = std::shared_ptr<const std::vector<query::WatchPlan>>;

  struct Delivery;

  void load();
  void load_plans();
  Plans plans() const;
  void feed_watch(const query::WatchPlan& plan, const Snapshot& snapshot, Duration apart) const;
  bool is_repeat(Snapshot& snapshot) const;
  void take_in(Delivery& delivery, std::vector<Changes>& steps);
  void commit_together(const std::vector<Delivery*>& deliveries);
  // Calls step(changes), then stores and publishes the changes that it added, and calls `then` before any
  // other does.
  template <class Step>
  void commit(Step step, const std::function<void()>& then = {});
  void note_storage(const std::string& trouble, std::chrono::steady_clock::time_point tried);
  void note_upkeep(const std::string& trouble);

  Thresholds thresholds_;
  storage::TrafficLimits traffic_;
  std::optional<storage::Store> store_;
  Turnstile<Delivery> turnstile_;
  std::mutex write_mutex_;
  std::optional<Engine> engine_;  // empty after a failed write, until it is loaded again
  std::chrono::steady_clock::time_point next_try_;
  std::atomic<std::uint64_t> failed_writes_ = 0;
  Observer observer_;

  mutable std::mutex view_mutex_;
  std::string storage_trouble_;  // changed under both locks
  std::string upkeep_trouble_;
  View view_;
  Plans plans_;
  std::mutex plans_mutex_;  // keeps two loads in order
  Time tidied_;             // the newest time when `tidy` last ran
  bool tidy_failed_ = false;
};

}  // namespace fabscope
