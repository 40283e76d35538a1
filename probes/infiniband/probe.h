#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "probes/infiniband/keys.h"
#include "probes/infiniband/pipeline.h"
#include "probes/probe.h"

namespace fabscope::infiniband {

struct Options {
  std::vector<std::string> ports;  // "mlx5_0" or "mlx5_0/1"; all if empty
  std::uint64_t m_key = 0;
  Keys keys;
  int smp_window = 16;
  int counter_window = 64;  // these have flow control, unlike SMPs
  int per_node = 2;
  Duration timeout{200};
  int retries = 3;
  Duration walk_every = std::chrono::hours{1};  // in a series of sweeps, even if nothing seems to change
  std::string events = "auto";                  // or "off", or the name of the one EventWay to use
  std::string opensm_log;  // by default OpenSM's own paths, where the master runs on this machine
};

// It also opens the port, so that whatever is sent there from now on finds a reader.
bool has_port(LocalPorts& local);

// Sweeps each subnet that a local port reaches, once. Only its `act` sends a Set, and its `listen` a
// subscription.
Probe make_probe(std::shared_ptr<LocalPorts> local, Options options);

}  // namespace fabscope::infiniband
