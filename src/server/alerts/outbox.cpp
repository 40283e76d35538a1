#include "src/server/alerts/outbox.h"

#include "base/error.h"

namespace fabscope {

void Outbox::hold(storage::Notification notification) {
  const std::lock_guard lock(mutex_);
  notification.seq = --last_held_;
  held_.push_back(std::move(notification));
}

std::vector<storage::Notification> Outbox::notifications(const storage::Store& store) {
  std::vector<storage::Notification> all;
  {
    const std::lock_guard lock(mutex_);
    all = held_;
  }
  try {
    for (storage::Notification& notification : storage::notifications_for(store.history(), receiver_)) {
      if (sent_.contains(notification.seq)) notification.sent = sent_.at(notification.seq);
      if (!done_.contains(notification.seq)) all.push_back(std::move(notification));
    }
  } catch (const Error&) {
    if (all.empty()) throw;
  }
  return all;
}

void Outbox::settle(const storage::Store& store, const std::vector<std::int64_t>& sent,
                    const std::vector<std::int64_t>& done, Time now) {
  for (const std::int64_t seq : sent) sent_[seq] = now;
  done_.insert(done.begin(), done.end());
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(
        held_, [&](const storage::Notification& notification) { return done_.erase(notification.seq) > 0; });
    for (storage::Notification& notification : held_) {
      if (sent_.erase(notification.seq) > 0) notification.sent = now;
    }
  }
  std::vector<std::int64_t> unmarked;
  for (const auto& entry : sent_) unmarked.push_back(entry.first);
  try {
    storage::settle_notifications(store, unmarked, {done_.begin(), done_.end()}, now);
    sent_.clear();
    done_.clear();
  } catch (const Error&) {
    // They are tried again with the next, and meanwhile none is sent twice.
  }
}

}  // namespace fabscope
