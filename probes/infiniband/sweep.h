#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/infiniband/probe.h"
#include "probes/infiniband/survey.h"

namespace fabscope::infiniband {

// An open local port.
struct Way {
  Way(std::unique_ptr<Transport> opened, const Options& options);

  // These two queue a request. `done` gets the outcome and the reply.
  void smp(const Node& node, const Mad& request, decltype(Request::done) done);
  void counter_query(const Node& node, std::uint8_t port, const Mad& request, decltype(Request::done) done);
  // Sends one SMP and waits.
  std::pair<Outcome, Mad> call(const Mad& request);

  std::unique_ptr<Transport> transport;
  Pipelines pipelines;
  std::uint64_t m_key;
  Duration deadline = Duration::max();  // by the transport's clock; SMPs that are not sent by then never are
};

// One walk of every subnet that a local port reaches, and the routes that it found.
class Sweep {
 public:
  struct Subnet {
    LocalPort local;
    Node* origin = nullptr;
    std::uint8_t origin_port = 0;
  };
  struct Found {
    Node* node = nullptr;
    std::uint8_t number = 0;

    NodePort& port() const { return node->ports[number]; }
  };

  // Both must outlive it.
  Sweep(LocalPorts& local, const Options& options, bool highest_port_first)
      : local_(local), options_(options), all_ports_(local.list()), survey_{highest_port_first} {}

  // Once only. Throws Error if no port can be opened.
  Snapshot run(const SweepControl& control);

  // After a routine `run`, for as long as it gives a snapshot. Nothing means that the fabric needs a new
  // walk.
  std::optional<Snapshot> repeat(const SweepControl& control);
  bool had_lossy_route() const { return survey_.lossy_route; }
  const std::vector<Subnet>& subnets() const { return subnets_; }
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
  void note_losses(const Way& way, const LocalPort& port);
  Snapshot finish();
  void add_dark_port(Way& way, const NodeInfo& info, const LocalPort& port);

  LocalPorts& local_;
  const Options& options_;
  std::vector<LocalPort> all_ports_;
  Survey survey_;
  std::vector<Subnet> subnets_;
  Snapshot snapshot_;
  unsigned round_ = 0;
};

// Takes the counters out of the survey, unless it is of a series.
std::vector<Device> devices_of(Survey& survey);

}  // namespace fabscope::infiniband
