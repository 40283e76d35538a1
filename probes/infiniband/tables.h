#pragma once

#include <mutex>

#include "probes/infiniband/chart.h"
#include "probes/infiniband/way.h"

namespace fabscope::infiniband {

// Reads forwarding and partition tables when a question needs them. Any thread may call it, and they take
// turns, so that questions cannot flood the fabric.
class LiveTables {
 public:
  // All three must outlive it.
  LiveTables(LocalPorts& local, const Options& options, const Atlas& atlas)
      : local_(local), options_(options), atlas_(atlas) {}

  Tables read(const WantedBlocks& wanted);
  std::map<PortRef, std::vector<std::uint16_t>> read_partitions(const std::set<PortRef>& ports);
  // Frees what is too old to use. It never waits.
  void expire();

 private:
  struct Kept {
    SwitchTable table;
    std::optional<std::uint16_t> top;  // once the switch has proved to be where its route leads
  };

  std::unique_lock<std::timed_mutex> take_turn();
  void drop_old();
  void read_switch(Way& way, const Chart& chart, std::size_t place, const std::set<std::uint16_t>& blocks,
                   Kept& kept);

  LocalPorts& local_;
  const Options& options_;
  const Atlas& atlas_;
  std::timed_mutex mutex_;
  std::map<std::string, Kept> kept_;
  std::chrono::steady_clock::time_point kept_since_;
  std::chrono::steady_clock::duration took_{};  // the first read, which does not count as age
};

}  // namespace fabscope::infiniband
