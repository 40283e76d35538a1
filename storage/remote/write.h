#pragma once

#include <functional>

#include "graph/snapshot.h"
#include "storage/remote/series.h"

namespace fabscope::storage {

// The body of one request of Prometheus's remote write, version 1.
struct Batch {
  std::string body;
  std::size_t samples = 0;
};

// Turns snapshots into batches, in which each series is in time order. One thread at a time.
class BatchWriter {
 public:
  BatchWriter(RemoteSeries series, std::function<void(Batch)> take);

  // Ends the series that `before` had and this has not. Both are normalized, and `before` may be null.
  void add(const Snapshot& snapshot, const Snapshot* before);
  // Hands over the batch that is not full yet.
  void flush();

 private:
  using Labels = std::map<std::string_view, std::string_view>;
  struct Reading;

  Reading read(const Snapshot& snapshot, const Device& device, const Port& port) const;
  void write(const Reading& reading, const Reading* ended_by, Time time);
  void write_sample(std::string_view name, const std::string& labels, double value, Time time);

  RemoteSeries series_;
  std::function<void(Batch)> take_;
  std::vector<std::string> names_;  // by counter
  std::string open_;
  std::size_t samples_ = 0;
};

}  // namespace fabscope::storage
