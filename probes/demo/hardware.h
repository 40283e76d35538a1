#pragma once

#include <string>
#include <vector>

#include "graph/snapshot.h"

namespace fabscope {

// The parts of a simulated network, as its probe would describe them: HDR InfiniBand, or 400 Gb/s Ethernet.
class DemoHardware {
 public:
  explicit DemoHardware(Fabric fabric) : fabric_(fabric) {}

  bool is_ethernet() const { return fabric_ == Fabric::ethernet; }

  // `number` is among the whole cluster's.
  Device adapter(int number, const std::string& host, int rail, bool has_agent) const;
  // Leaves are of tier 1.
  Device network_switch(int tier, int number) const;

  // A device's ports count from 0.
  std::string port_name(const Device& device, int number) const;
  // One that is up.
  Port port(const std::string& name, PortRef remote) const;
  const std::vector<Counter>& counters() const;

  // Its third lane has lost so much light.
  Module transceiver(const char* serial, double lost_db) const;

  // Whether a snapshot has this device's ports. Only its switch knows of an Ethernet adapter without an
  // agent.
  static bool is_read(const Device& device);

 private:
  Fabric fabric_;
};

}  // namespace fabscope
