#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "health/changes.h"

namespace fabscope::storage {

// Both are private to this folder.
class Connection;
class Handle;

inline constexpr std::int64_t kNewest = std::numeric_limits<std::int64_t>::max();

template <class T>
struct Numbered {
  std::int64_t seq = 0;
  T value;
};

// Which rows of a log to return, newest first. Both times are included.
struct Window {
  Time since = Time::min();
  Time until = Time::max();
  std::int64_t before_seq = kNewest;
  std::size_t limit = 100;
};

// An empty list lets everything through.
struct EventFilter {
  std::vector<std::string> kinds;
  std::vector<std::string> links;
  std::vector<std::string> fabrics;
  std::vector<std::string> statuses;
  std::vector<std::string> devices;
  std::vector<std::string> hosts;
};

// A version of a link, which has no number, or a rise of one of its counters.
struct LinkRecord {
  Time time;
  std::int64_t seq = 0;
  std::variant<Link, Rise> what;
};

// Reads the past. Any thread may call it, and every call sees one consistent state. Failures are Error.
class History {
 public:
  // Opens an existing database, which another process may be writing.
  explicit History(const std::string& path);
  explicit History(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  View latest() const { return load().first; }
  std::pair<View, Memory> load() const;
  View at(Time time) const;

  std::vector<Numbered<Event>> events(const Window& window, const EventFilter& filter) const;
  // Of these sources, or of all.
  std::vector<Numbered<Report>> reports(const Window& window,
                                        const std::optional<std::set<std::string>>& sources) const;
  // Here before_seq applies only to the records at `until` itself.
  std::vector<LinkRecord> link_records(const std::string& id, const Window& window) const;
  // Also finds a link that has been retired.
  std::optional<Link> last_version(const std::string& id) const;
  std::vector<Incident> closed_incidents(Time since, Time until) const;
  bool has_report(const std::string& source, Time time, std::uint64_t digest) const;

  // For this folder's readers of other tables.
  Connection& connection() const { return *connection_; }

 private:
  std::shared_ptr<Connection> connection_;
};

}  // namespace fabscope::storage
