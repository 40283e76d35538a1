#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "health/alerts/alerts.h"
#include "storage/store.h"

// What receivers have been told, and the outbox of what they have yet to be.

namespace fabscope::storage {

struct AlertBook {
  Alerts alerts;
  // How far the closed incidents have been read. Several steps can have one time, hence the ids.
  std::optional<Time> read_until;
  std::set<std::string> read_last;

  bool operator==(const AlertBook&) const = default;
};
AlertBook load_alerts(const History& history);

// The incidents that have closed since the book last read them, up to this view, oldest first. A new book
// starts at the present.
std::vector<Incident> read_closed(const History& history, const View& view, AlertBook& book);

struct Notification {
  std::int64_t seq = 0;
  std::string receiver;
  std::string alert;
  Phase phase = Phase::firing;
  Time queued;
  std::optional<Time> sent;
  std::string body;
};

// Stores what differs between the books and queues the notifications: all or nothing. An `updated`
// notification only replaces the body of its alert's latest, if that is firing.
void save_alerts(const Store& store, const AlertBook& before, const AlertBook& after,
                 const std::vector<Notification>& notifications);

// Oldest first.
std::vector<Notification> notifications_for(const History& history, const std::string& receiver);
std::size_t count_unsent(const History& history, const std::string& receiver);
// The alerts that began to fire before a time, and that some receiver has not taken yet.
std::size_t count_overdue(const History& history, Time queued_before);
void settle_notifications(const Store& store, const std::vector<std::int64_t>& sent,
                          const std::vector<std::int64_t>& done, Time now);
// Gives up on the notifications queued before `cutoff` whose alert is over. Returns how many.
int expire_notifications(const Store& store, Time cutoff);

}  // namespace fabscope::storage
