#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "storage/records/alerts.h"

namespace fabscope {

// One receiver's notifications. They are in the database; but word of the database's own failure must get out
// too, so what cannot be written there is held in memory. Only `hold` may be called from a second thread.
class Outbox {
 public:
  explicit Outbox(std::string receiver) : receiver_(std::move(receiver)) {}

  void hold(storage::Notification notification);
  // Each alert's are oldest first.
  std::vector<storage::Notification> notifications(const storage::Store& store);
  void settle(const storage::Store& store, const std::vector<std::int64_t>& sent,
              const std::vector<std::int64_t>& done, Time now);

 private:
  std::string receiver_;
  std::mutex mutex_;
  std::vector<storage::Notification> held_;  // with numbers below zero
  std::int64_t last_held_ = 0;
  // What the database has yet to be told.
  std::map<std::int64_t, Time> sent_;
  std::set<std::int64_t> done_;
};

}  // namespace fabscope
