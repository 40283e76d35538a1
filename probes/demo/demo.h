#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/snapshot.h"
#include "probes/demo/hardware.h"

namespace fabscope {

// A simulated rail-optimised cluster with a script of faults that repeats each day. What it reports
// depends only on its size, seed and start, and on the time asked for.
class DemoCluster {
 public:
  static constexpr int kFewestAdapters = 16;
  static constexpr int kMostAdapters = 32000;

  // The first `gpu_hosts` hosts show their insides too, with GPUs of each vendor in turn. Unless there are
  // none, an NVLink rack stands beside an InfiniBand cluster. On Ethernet, only the switches' ends of the
  // other hosts' cables are read.
  DemoCluster(int adapters, int gpu_hosts, std::uint64_t seed, Time start,
              Fabric network = Fabric::infiniband);

  // The times in the day before the start at which snapshots tell the whole story.
  std::vector<Time> history() const;
  Snapshot snapshot(Time time) const;

 private:
  struct PortAt {
    std::size_t device;
    std::size_t port;
  };
  struct Cable {
    PortAt lower;
    PortAt upper;
  };
  enum class Trouble {
    pulled,
    narrow,
    errors,
    flaps,
    congestion,
    pauses,
    driver,
    host_reboot,
    switch_outage,
    old_errors,
    recoveries,
    fading,
    thin_margin
  };
  struct Fault {
    Trouble trouble;
    std::size_t cable;
    Duration from;  // since the start of the simulated day
    Duration length;
  };

  void add_cable(std::size_t lower, std::size_t upper);
  void wire(int adapters, int gpu_hosts);
  void add_gpu_hosts(int adapters, int hosts);
  void write_script(int adapters, std::uint64_t seed);
  void apply(const Fault& fault, Duration elapsed, Snapshot& snapshot, std::vector<bool>& gone) const;
  void spread_pauses(const Cable& source, std::uint64_t frames, Snapshot& snapshot) const;

  DemoHardware hardware_;
  Time origin_;  // a day before the start
  bool has_rack_;
  std::vector<Device> devices_;
  std::vector<Cable> cables_;  // the network's, then the links inside hosts
  std::size_t first_inside_ = 0;
  std::size_t first_spine_ = 0;  // it runs the master subnet manager, and the next the standby
  std::vector<Fault> script_;
};

}  // namespace fabscope
