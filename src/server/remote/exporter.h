#pragma once

#include <deque>
#include <mutex>

#include "src/client.h"
#include "src/config.h"
#include "storage/remote/write.h"
#include "web/metrics.h"

namespace fabscope {

// Sends the ports' counters out by remote write, and keeps the newest while the receiver is away. Any thread
// may call it, and only `run` waits for the network.
class Exporter {
 public:
  // Throws Error for a bad URL, or a token that cannot be read.
  explicit Exporter(const RemoteSettings& settings);

  // In the order of each source's snapshots. `before` may be null.
  void add(const Snapshot& snapshot, const Snapshot* before);
  // Until it is stopped, and then for a moment more.
  void run(const std::stop_token& stop);

  web::RemoteMetrics metrics() const;
  // Empty while the receiver takes all.
  std::string trouble() const;

 private:
  void enqueue(storage::Batch batch);
  // Returns whether the queue is empty. Throws Error if the receiver is to be tried again.
  bool send_one(Duration limit, const std::stop_token& stop);
  void set_trouble(const std::string& cause);

  RemoteSettings settings_;
  Client client_;

  std::mutex writer_mutex_;
  storage::BatchWriter writer_;

  mutable std::mutex mutex_;
  std::deque<storage::Batch> queue_;
  std::optional<storage::Batch> sending_;  // only `run` touches it
  web::RemoteMetrics metrics_;
  bool overflowed_ = false;  // since the queue was last empty
  std::string trouble_;
};

}  // namespace fabscope
