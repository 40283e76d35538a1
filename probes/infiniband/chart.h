#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <set>

#include "probes/infiniband/survey.h"
#include "probes/infiniband/transport.h"

namespace fabscope::infiniband {

// The switches of one subnet and the routes to them, for those who ask the fabric between and during sweeps.
struct Chart {
  static constexpr std::size_t kNone = SIZE_MAX;

  struct Cable {
    std::uint64_t guid = 0;   // of the node at its far end; 0 if there is none
    std::size_t far = kNone;  // that node's place, if it is a switch
    std::uint8_t far_port = 0;
    std::uint16_t partition_slots = 0;
  };
  struct Switch {
    NodeInfo info;
    std::uint16_t lid = 0;
    bool has_state_table = false;
    std::optional<Route> route;  // none once it is cut off
    std::vector<Cable> cables;   // by port
  };

  Chart(LocalPort for_smps, LocalPort for_counters, const Survey& survey, int subnet);

  std::unique_ptr<Transport> open(LocalPorts& ports) const { return ports.open(for_smps, for_counters); }
  // These two give kNone if there is no such switch.
  std::size_t find(const std::string& id) const;
  std::size_t find_lid(std::uint16_t lid) const;
  // The switches that its route passes.
  std::vector<std::size_t> way_to(std::size_t place) const;

  // Takes the cables out, and routes around them. Each is a switch's place and its port.
  using Ports = std::set<std::pair<std::size_t, std::uint8_t>>;
  void cut(const Ports& ports);
  // Puts a cable in, if it leads to a known switch's free port. `cut` then finds the routes over it.
  bool join(std::size_t place, std::uint8_t port, const NodeInfo& far);

  LocalPort for_smps;
  LocalPort for_counters;
  std::vector<Switch> switches;  // the nearest first
  std::unordered_map<std::uint64_t, std::size_t> by_guid;
};

using Charts = std::vector<std::shared_ptr<const Chart>>;

// The latest chart of each subnet. Any thread may call it.
class Atlas {
 public:
  Charts charts() const;
  // Null if that port leads to none.
  std::shared_ptr<const Chart> chart_from(const LocalPort& port) const;
  // When a link was last known to change, after which the subnet manager may route anew.
  std::chrono::steady_clock::time_point changed() const;

  // Whether cables have been cut out since the charts were made.
  bool is_amended() const;

  void replace(Charts charts);
  // Unless a walk has replaced the old one meanwhile.
  void amend(const std::shared_ptr<const Chart>& old, std::shared_ptr<const Chart> amended);

 private:
  mutable std::mutex mutex_;
  Charts charts_;
  bool is_amended_ = false;
  std::chrono::steady_clock::time_point changed_;
};

}  // namespace fabscope::infiniband
