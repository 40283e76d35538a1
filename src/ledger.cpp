#include "src/ledger.h"

#include <fmt/core.h>

#include "graph/builder.h"
#include "graph/error.h"

namespace fabscope {

Ledger::Ledger(const Config& config) : thresholds_(config.thresholds), engine_(std::in_place, thresholds_) {}

Ledger::Ledger(const Config& config, const std::string& db, storage::Writer writer)
    : thresholds_(config.thresholds), store_(std::in_place, db, config.keep, writer) {
  load();
  view_ = engine_->view();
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
void Ledger::commit(Step step) {
  const std::lock_guard lock(write_mutex_);
  if (!engine_) load();
  std::vector<Changes> steps;
  try {
    step(steps);
    if (store_) store_->write(steps);
  } catch (const Error&) {
    // A refusal changes nothing, but the steps before it are not in the database.
    if (!steps.empty()) engine_.reset();
    throw;
  } catch (...) {
    engine_.reset();
    throw;
  }
  View replaced = engine_->view();  // freed outside the readers' lock
  const std::lock_guard view_lock(view_mutex_);
  std::swap(view_, replaced);
}

Ledger::Applied Ledger::apply(std::vector<Input> inputs) {
  Applied applied;
  commit([&](std::vector<Changes>& steps) {
    for (Input& input : inputs) {
      try {
        auto changes = is_repeat(input.snapshot) ? std::nullopt : engine_->apply(std::move(input.snapshot));
        if (!changes) continue;
        applied.events.insert(applied.events.end(), changes->events.begin(), changes->events.end());
        ++applied.snapshots;
        if (store_) steps.push_back(std::move(*changes));
      } catch (const Error& error) {
        throw error.in(input.origin);
      }
    }
  });
  return applied;
}

// Rules and retention count back from the newest snapshot. One from the future makes every live source
// look silent, and one from a mistyped year ages the whole past out.
void Ledger::refuse_future(const std::vector<Input>& inputs, Time now) const {
  constexpr Duration kBesideLiveSources = std::chrono::seconds{15};
  constexpr Duration kOtherwise = std::chrono::days{366};
  for (const Input& input : inputs) {
    const Snapshot& snapshot = input.snapshot;
    const Duration ahead = snapshot.time - now;
    if (ahead <= kBesideLiveSources) continue;
    const View view = context(now).view;
    bool live = false;
    view.sources.for_each([&](const Source& source) {
      const bool goes_on = source.id == snapshot.source && (snapshot.interval || !snapshot.seen_from.empty());
      live |= !goes_on && source.time <= now && (source.silent_after || !source.coverage.seen_from.empty());
    });
    if (!live && (ahead <= kOtherwise || view.sources.size() == 0 || view.time > now + kOtherwise)) continue;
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
  return {view_, store_ ? &store_->history() : nullptr, now};
}

}  // namespace fabscope
