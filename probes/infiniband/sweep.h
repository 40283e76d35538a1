#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/infiniband/chart.h"
#include "probes/infiniband/way.h"

namespace fabscope::infiniband {

// One walk of every subnet that a local port reaches, and the routes that it found.
class Sweep {
 public:
  // Our way into a subnet.
  struct Entry {
    LocalPort local;
    Node* origin = nullptr;
    std::uint8_t origin_port = 0;

    PortRef own_port() const { return {guid_id(origin->info.guid), std::to_string(origin_port)}; }
  };
  struct Found {
    Node* node = nullptr;
    std::uint8_t number = 0;

    NodePort& port() const { return node->ports[number]; }
  };

  // Both must outlive it.
  Sweep(LocalPorts& local, const Options& options, bool highest_port_first)
      : local_(local), options_(options), all_ports_(local.list()), survey_{highest_port_first} {}

  // Once only. It asks only about what has changed in `earlier`, if that is given. Throws Error if no port
  // can be opened.
  Snapshot run(const SweepControl& control, Sweep* earlier = nullptr);

  // After a routine `run`, for as long as it finds all the same; `finish` then gives the snapshot.
  enum class Repeat { same, changed, broken_route, needs_walk };
  Repeat repeat(const SweepControl& control);
  Snapshot finish();

  Charts charts() const;
  bool is_repeatable() const { return survey_.repeatable; }
  bool highest_port_first() const { return survey_.highest_port_first; }
  bool had_lossy_route() const { return survey_.lossy_route; }
  const std::vector<Entry>& subnets() const { return subnets_; }
  Node* find_node(const std::string& id) const;
  // Nothing if the walk did not reach that port.
  std::optional<Found> find(const PortRef& port) const;
  // Throws Error.
  Way open(std::size_t subnet) const { return open(subnets_.at(subnet).local); }

 private:
  Way open(const LocalPort& port) const;
  const LocalPort* twin_of(const LocalPort& port) const;
  std::vector<LocalPort> choose_ports() const;
  void sweep_from(const LocalPort& port, const SweepControl& control);
  void report_mute_ports();
  void finish_subnet(Way& way, int number, const SweepControl& control);
  void add_dark_port(Way& way, const NodeInfo& info, const LocalPort& port);

  LocalPorts& local_;
  const Options& options_;
  std::vector<LocalPort> all_ports_;
  Survey survey_;
  std::vector<Entry> subnets_;
  std::vector<LocalPort> mute_;  // they cannot send SMPs
  Survey* known_ = nullptr;      // during `run`
  Snapshot snapshot_;
  unsigned round_ = 0;
};

// Takes the counters out of the survey, unless it is of a series.
std::vector<Device> devices_of(Survey& survey);

}  // namespace fabscope::infiniband
