#include "storage/records/alerts.h"

#include "base/ranges.h"
#include "storage/codec.h"
#include "storage/connection.h"

namespace fabscope::storage {
namespace {

template <class E>
E named_at(Statement& row, int column) {
  return from_name<E>(text_at(row, column)).value_or(E{});
}

void write_alerts(Handle& db, const Alerts& before, const Alerts& after) {
  Statement remove(db, "DELETE FROM alerts WHERE id = ?");
  for (const auto& [id, alert] : before) {
    if (!after.contains(id)) run(remove, id);
  }
  Statement put(db, "INSERT OR REPLACE INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
  for (const auto& [id, alert] : after) {
    if (const Alert* old = value_at(before, id); old && *old == alert) continue;
    run(put, id, alert.noticed, name_of(alert.kind), name_of(alert.fabric), name_of(alert.urgency),
        alert.was_silenced, alert.told, Blob{encode(alert.incident)});
  }
}

}  // namespace

AlertBook load_alerts(const History& history) {
  return history.connection().transact([](Handle& db) {
    AlertBook book;
    for (Statement row(db, "SELECT * FROM alerts"); row.executeStep();) {
      book.alerts[text_at(row, 0)] = {text_at(row, 0),
                                      time_at(row, 1),
                                      from_name<IncidentKind>(text_at(row, 2)),
                                      named_at<Fabric>(row, 3),
                                      named_at<Urgency>(row, 4),
                                      row.getColumn(5).getInt() != 0,
                                      names_at(row, 6),
                                      decode<Incident>(bytes_at(row, 7))};
    }
    if (Statement row(db, "SELECT time, ids FROM alert_cursor"); row.executeStep()) {
      book.read_until = time_at(row, 0);
      book.read_last = names_at(row, 1);
    }
    return book;
  });
}

std::vector<Incident> read_closed(const History& history, const View& view, AlertBook& book) {
  // After a long time without receivers, the old closings are history and no news.
  constexpr Duration kFurthestBack = std::chrono::days{7};
  const bool is_new = !book.read_until;
  if (is_new) book.read_until = view.time;
  return history.connection().transact([&](Handle& db) {
    Statement rows(db,
                   "SELECT id, time, body FROM closed_incidents WHERE time BETWEEN ? AND ? ORDER BY time");
    std::set<std::string> followed;
    for (const auto& entry : book.alerts) followed.insert(entry.second.incident.id);
    std::vector<Incident> closed;
    for (with(rows, book.read_until, view.time); rows.executeStep();) {
      const std::string id = text_at(rows, 0);
      const Time time = time_at(rows, 1);
      // The database can be a step ahead of the view.
      if (view.incidents.find(id)) continue;
      if (time > *book.read_until) book.read_last.clear();
      book.read_until = time;
      const bool is_news = !is_new && (time >= view.time - kFurthestBack || followed.contains(id));
      if (!book.read_last.insert(id).second || !is_news) continue;
      if (Incident incident = decode<Incident>(bytes_at(rows, 2)); !incident.in_hindsight)
        closed.push_back(std::move(incident));
    }
    return closed;
  });
}

void save_alerts(const Store& store, const AlertBook& before, const AlertBook& after,
                 const std::vector<Notification>& notifications) {
  store.connection().transact([&](Handle& db) {
    write_alerts(db, before.alerts, after.alerts);
    Statement add(db, "INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, NULL, ?)");
    Statement update(db,
                     "UPDATE outbox SET body = ?3 WHERE phase = 'firing' AND "
                     "seq = (SELECT max(seq) FROM outbox WHERE receiver = ?1 AND alert = ?2)");
    for (const Notification& notification : notifications) {
      if (notification.phase == Phase::updated) {
        run(update, notification.receiver, notification.alert, notification.body);
      } else {
        run(add, notification.receiver, notification.alert, name_of(notification.phase), notification.queued,
            notification.body);
      }
    }
    return run(db, "INSERT OR REPLACE INTO alert_cursor (rowid, time, ids) VALUES (1, ?, ?)",
               after.read_until, after.read_last);
  });
}

std::vector<Notification> notifications_for(const History& history, const std::string& receiver) {
  return history.connection().transact([&](Handle& db) {
    Statement rows(
        db, "SELECT seq, alert, phase, queued, sent, body FROM outbox WHERE receiver = ? ORDER BY seq");
    std::vector<Notification> notifications;
    for (with(rows, receiver); rows.executeStep();) {
      notifications.push_back({number_at(rows, 0), receiver, text_at(rows, 1), named_at<Phase>(rows, 2),
                               time_at(rows, 3), time_or_none(rows, 4), text_at(rows, 5)});
    }
    return notifications;
  });
}

std::size_t count_unsent(const History& history, const std::string& receiver) {
  return *first_row<std::size_t>(history, "SELECT count(*) FROM outbox WHERE receiver = ? AND sent IS NULL",
                                 receiver);
}

std::size_t count_overdue(const History& history, Time queued_before) {
  return *first_row<std::size_t>(
      history,
      "SELECT count(DISTINCT alert) FROM outbox WHERE sent IS NULL AND phase = 'firing' AND queued < ?",
      queued_before);
}

void settle_notifications(const Store& store, const std::vector<std::int64_t>& sent,
                          const std::vector<std::int64_t>& done, Time now) {
  if (sent.empty() && done.empty()) return;
  store.connection().transact([&](Handle& db) {
    Statement mark(db, "UPDATE outbox SET sent = ?2 WHERE seq = ?1");
    for (const std::int64_t seq : sent) run(mark, seq, now);
    Statement remove(db, "DELETE FROM outbox WHERE seq = ?");
    for (const std::int64_t seq : done) run(remove, seq);
    return true;
  });
}

int expire_notifications(const Store& store, Time cutoff) {
  return run(store,
             "DELETE FROM outbox WHERE alert NOT IN (SELECT id FROM alerts) AND (receiver, alert) IN "
             "(SELECT receiver, alert FROM outbox GROUP BY receiver, alert HAVING max(queued) < ?)",
             cutoff);
}

}  // namespace fabscope::storage
