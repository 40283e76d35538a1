#include "src/ledger.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/builder.h"
#include "graph/error.h"
#include "query/jobs/accountant.h"
#include "src/log.h"

namespace fabscope {

Ledger::Ledger(const Config& config) : thresholds_(config.thresholds), engine_(std::in_place, thresholds_) {}

Ledger::Ledger(const Config& config, const std::string& db, storage::Writer writer)
    : thresholds_(config.thresholds),
      traffic_(config.traffic),
      store_(std::in_place, db, config.keep, writer) {
  constexpr std::uint64_t kMostInMemory = std::uint64_t{256} << 20;
  traffic_.keep = std::min(traffic_.keep, config.keep);
  if (db.empty()) traffic_.max_bytes = std::min(traffic_.max_bytes, kMostInMemory);
  load();
  load_plans();
  view_ = engine_->view();
  tidied_ = view_.time;
}

void Ledger::load_plans() {
  const std::lock_guard in_order(plans_mutex_);
  Plans loaded = std::make_shared<const std::vector<query::WatchPlan>>(query::watch_plans(store_->history()));
  const std::lock_guard lock(view_mutex_);
  plans_ = std::move(loaded);
}

Ledger::Plans Ledger::plans() const {
  const std::lock_guard lock(view_mutex_);
  return plans_ ? plans_ : std::make_shared<const std::vector<query::WatchPlan>>();
}

void Ledger::load() {
  auto [view, memory] = store_ ? store_->history().load() : std::pair<View, Memory>();
  engine_.emplace(thresholds_, std::move(view), std::move(memory));
}

// The engine knows a repeat of the latest snapshot; the database knows all before it, and those of a
// source that has been forgotten.
bool Ledger::is_repeat(Snapshot& snapshot) const {
  const Source* known = engine_->view().sources.find(snapshot.source);
  if (!store_ || snapshot.time > (known ? known->time - Duration{1} : engine_->view().time)) return false;
  normalize(snapshot);
  return store_->history().has_report(snapshot.source, snapshot.time, digest(snapshot));
}

template <class Step>
void Ledger::commit(Step step, const std::function<void()>& then) {
  const std::lock_guard lock(write_mutex_);
  const auto began = std::chrono::steady_clock::now();
  if (began < next_try_) throw Error(storage_trouble_, Error::Cause::unavailable);
  std::vector<Changes> steps;
  try {
    if (!engine_) load();
    step(steps);
    if (store_) store_->write(steps);
  } catch (const Error& error) {
    // A refusal changes nothing, but the steps before it are not in the database.
    if (!steps.empty()) engine_.reset();
    if (error.cause() == Error::Cause::unavailable) note_storage(error.what(), began);
    throw;
  } catch (...) {
    engine_.reset();
    throw;
  }
  if (!steps.empty()) note_storage("", began);
  steps.clear();
  View replaced = engine_->view();  // freed outside the readers' lock
  {
    const std::lock_guard view_lock(view_mutex_);
    std::swap(view_, replaced);
  }
  if (then) then();
}

// Each try loads the whole fabric again, so thousands of agents must not each cause one.
void Ledger::note_storage(const std::string& trouble, std::chrono::steady_clock::time_point tried) {
  const auto now = std::chrono::steady_clock::now();
  if (!trouble.empty()) {
    ++failed_writes_;
    next_try_ = now + std::min<std::chrono::nanoseconds>(now - tried, std::chrono::seconds{3});
  } else if (!storage_trouble_.empty()) {
    log_info("the history is being written again");
  }
  const std::lock_guard lock(view_mutex_);
  storage_trouble_ = trouble;
}

struct Ledger::Delivery {
  using Held = std::shared_ptr<const Snapshot>;

  std::vector<Input> inputs;
  bool is_watched = false;
  Applied applied;
  std::vector<std::pair<Held, Held>> snapshots;  // each with the one before it
  std::exception_ptr error;
};

void Ledger::take_in(Delivery& delivery, std::vector<Changes>& steps) {
  for (Input& input : delivery.inputs) {
    try {
      const View before = engine_->view();
      auto changes = is_repeat(input.snapshot) ? std::nullopt : engine_->apply(std::move(input.snapshot));
      if (!changes) continue;
      Applied& applied = delivery.applied;
      applied.events.insert(applied.events.end(), changes->events.begin(), changes->events.end());
      ++applied.snapshots;
      const Source* was = observer_ ? before.sources.find(changes->report->source) : nullptr;
      if (observer_ || delivery.is_watched)
        delivery.snapshots.emplace_back(changes->view.sources.find(changes->report->source)->whole(),
                                        was ? was->whole() : nullptr);
      if (store_) steps.push_back(std::move(*changes));
    } catch (const Error& error) {
      if (error.cause() == Error::Cause::unavailable) throw;
      if (delivery.inputs.size() > 1) throw error.in(input.origin);
      delivery.error = std::make_exception_ptr(error.in(input.origin));  // it has changed nothing
    }
  }
}

void Ledger::commit_together(const std::vector<Delivery*>& deliveries) {
  try {
    commit(
        [&](std::vector<Changes>& steps) {
          for (Delivery* delivery : deliveries) take_in(*delivery, steps);
        },
        [&] {
          if (!observer_) return;
          for (const Delivery* delivery : deliveries) {
            for (const auto& [snapshot, before] : delivery->snapshots) observer_(*snapshot, before.get());
          }
        });
  } catch (...) {
    for (Delivery* delivery : deliveries) delivery->error = std::current_exception();
  }
}

Ledger::Applied Ledger::apply(std::vector<Input> inputs, bool to_all_watches) {
  const Plans watches = plans();
  Delivery delivery{.inputs = std::move(inputs), .is_watched = !watches->empty()};
  // Agents share a wait for the disk. Several inputs go alone, as the refusal of one undoes the transaction.
  if (delivery.inputs.size() == 1) {
    turnstile_.pass(delivery, [this](const std::vector<Delivery*>& group) { commit_together(group); });
  } else {
    commit_together({&delivery});
  }
  if (delivery.error) std::rethrow_exception(delivery.error);
  try {
    for (const auto& snapshot : delivery.snapshots) {
      for (const query::WatchPlan& plan : *watches)
        feed_watch(plan, *snapshot.first, to_all_watches ? Duration{0} : plan.watch.every * 9 / 10);
    }
  } catch (const Error& error) {
    log_warning(
        fmt::format("a watch missed a sample: {}", error.what()));  // the snapshots are in all the same
  }
  return std::move(delivery.applied);
}

void Ledger::feed_watch(const query::WatchPlan& plan, const Snapshot& snapshot, Duration apart) const {
  const Snapshot sample = plan.sample_of(snapshot, context({}).view);
  if (!sample.devices.empty()) storage::add_sample(*store_, plan.watch, sample, apart);
}

bool Ledger::take_sample(const std::string& watch, Snapshot sample) {
  normalize(sample);
  const Plans watches = plans();
  const auto plan = std::find_if(watches->begin(), watches->end(),
                                 [&](const query::WatchPlan& other) { return other.watch.name == watch; });
  // A sweep may have just given it one.
  if (plan != watches->end()) feed_watch(*plan, sample, plan->watch.every / 2);
  return plan != watches->end();
}

std::vector<web::Order> Ledger::orders(const std::string& source) const {
  const Plans watches = plans();
  const View view = context({}).view;
  const Source* known = view.sources.find(source);
  std::vector<web::Order> orders;
  for (const query::WatchPlan& plan : *watches) {
    if (!known) break;
    web::Order order{plan.watch.name, plan.watch.every};
    for (const Device& device : plan.sample_of(*known->whole(), view).devices)
      order.devices.insert(device.id);
    if (!order.devices.empty()) orders.push_back(std::move(order));
  }
  return orders;
}

query::Editor Ledger::editor() {
  return {.store = &store(),
          .record =
              [this](const Action& action) {
                commit([&](std::vector<Changes>& steps) { steps.push_back(engine_->record(action)); });
              },
          .annotate =
              [this](const std::vector<Annotation>& notes, Time now) {
                commit([&](std::vector<Changes>& steps) { steps.push_back(engine_->annotate(notes, now)); });
              },
          .watches_changed = [this] { load_plans(); }};
}

void Ledger::tidy() {
  const View view = context({}).view;
  // After an outage, agents need a moment to send what they kept; but no account may wait until its samples
  // are rolled up.
  const Time settled =
      std::max(tidied_ - storage::kSettleAfter, view.time - std::min(traffic_.every_sample, traffic_.keep));
  try {
    query::settle_jobs(store(), view, settled);
    storage::age_traffic(store(), traffic_, view.time);
  } catch (const std::exception& error) {
    // One failure may be a lock that is gone by now.
    if (std::exchange(tidy_failed_, true)) note_upkeep(error.what());
    throw;
  }
  tidied_ = view.time;
  tidy_failed_ = false;
  note_upkeep("");
}

void Ledger::note_upkeep(const std::string& trouble) {
  const std::lock_guard lock(view_mutex_);
  upkeep_trouble_ = trouble;
}

// Rules and retention count back from the newest snapshot. One from the future makes every live source
// look silent, and one from a mistyped year ages the whole past out.
void Ledger::refuse_future(const std::vector<Input>& inputs, Time now) const {
  constexpr Duration kWithNoLiveSource = std::chrono::days{366};
  for (const Input& input : inputs) {
    const Snapshot& snapshot = input.snapshot;
    const Duration ahead = snapshot.time - now;
    if (ahead <= web::kToleratedLead) continue;
    const View view = context(now).view;
    bool live = false;
    view.sources.for_each([&](const Source& source) {
      const bool goes_on = source.id == snapshot.source && (snapshot.interval || !snapshot.seen_from.empty());
      live |= !goes_on && source.time <= now && (source.silent_after || !source.coverage.seen_from.empty());
    });
    if (!live &&
        (ahead <= kWithNoLiveSource || view.sources.size() == 0 || view.time > now + kWithNoLiveSource))
      continue;
    throw Error(
        fmt::format("its time, {}, is {} in the future: check the clock and the time zone where it was made",
                    format_time(snapshot.time), format_duration(ahead)))
        .in(input.origin);
  }
}

void Ledger::accept(const std::string& link_id) {
  commit([&](std::vector<Changes>& steps) { steps.push_back(engine_->accept(link_id)); });
}

Changes Ledger::forget(const Gone& thing, Time now) {
  Changes changes;
  commit([&](std::vector<Changes>& steps) { changes = steps.emplace_back(engine_->forget(thing, now)); });
  return changes;
}

query::Context Ledger::context(Time now) const {
  const std::lock_guard lock(view_mutex_);
  query::Context context{view_, store_ ? &store_->history() : nullptr, now, thresholds_};
  if (!storage_trouble_.empty())
    context.problems.push_back(
        {query::ServerProblem::Code::storage, "no new reading can be kept: " + storage_trouble_});
  if (!upkeep_trouble_.empty())
    context.problems.push_back({query::ServerProblem::Code::upkeep,
                                "old traffic is not being rolled up, so the file grows: " + upkeep_trouble_});
  return context;
}

}  // namespace fabscope
