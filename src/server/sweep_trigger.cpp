#include "src/server/sweep_trigger.h"

#include <utility>

#include "base/error.h"

namespace fabscope {

void SweepTrigger::ask_for_sweep() {
  constexpr auto kLongest = std::chrono::seconds{100};
  constexpr int kMostWaiting = 2;  // each holds one of the server's threads
  std::unique_lock lock(mutex_);
  const std::uint64_t own = ++asked_;
  timer_.wake();
  if (waiting_ == kMostWaiting)
    throw Error("a sweep has been asked for already, and is on its way", Error::Cause::unavailable);
  ++waiting_;
  swept_.wait_for(lock, kLongest, [&] { return ended_ >= own || closed_; });
  --waiting_;
  if (ended_ < own) throw Error("the sweep has not ended yet", Error::Cause::unavailable);
}

void SweepTrigger::order_sweep() {
  const std::lock_guard lock(mutex_);
  ++asked_;
  timer_.wake();
}

void SweepTrigger::hurry() {
  if (!is_hurried_.exchange(true)) timer_.wake();
}

bool SweepTrigger::is_asked() const {
  const std::lock_guard lock(mutex_);
  return asked_ > begun_;
}

bool SweepTrigger::begin_sweep() {
  const std::lock_guard lock(mutex_);
  is_hurried_ = false;
  return std::exchange(begun_, asked_) < asked_;
}

void SweepTrigger::end_sweep() {
  const std::lock_guard lock(mutex_);
  ended_ = begun_;
  swept_.notify_all();
}

void SweepTrigger::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  swept_.notify_all();
}

}  // namespace fabscope
