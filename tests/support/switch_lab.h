#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/lab.h"

namespace fabscope::test {

// An Ethernet fabric that a test breaks by hand, and that the engine sees through its switches' walks.
// Host gpuN has eth1 on leaf1/swpN and eth2 on leaf2/swpN. swp51 and swp52 of leafN go to swpN of the spines.
class SwitchLab {
 public:
  struct Interface {
    int index = 0;
    int type = 6;
    int status = 1;
    std::uint64_t changed = 0;  // in ticks
    std::uint64_t mbps = 400'000;
    std::uint64_t errors = 0;
    std::uint64_t bytes = 1'000'000;
    std::string announced;  // by LLDP, if not its name
    std::string far;        // as "leaf1/swp1"
  };
  struct Node {
    int number = 0;
    std::map<std::string, Interface> interfaces;
    std::uint64_t ticks = 1'000'000;
    bool answers = true;
    std::string more;  // lines for its walk
  };

  SwitchLab();

  Interface& at(const std::string& port);
  void plug(const std::string& a, const std::string& b);
  void pull(const std::string& port);
  // A down and up between two polls.
  void bounce(const std::string& port);
  void power_off(const std::string& name);

  // As .snmprec
  std::string walk(const std::string& name) const;
  // Applies the walks of all switches that answer, 30 s later.
  void poll();
  // What a host's agent reports, with or without lldpd.
  Snapshot report_of(const std::string& host, bool hears = true) const;
  void report(const std::string& host, bool hears = true);
  void apply(Snapshot snapshot);

  // By the port at a switch. "failed down"
  std::string verdict(const std::string& port) const;
  const Link& link(const std::string& port) const;
  // "leaf1/swp1 - gpu1 eth1/eth1"
  std::string ends(const std::string& port) const;
  // Their kinds, of those that are open or recovering.
  Strings incidents() const;
  // The events, but for sources' first reports and links' first sightings.
  Strings news() const;

  std::map<std::string, Node> nodes;
  Engine engine{{}};
  std::vector<Event> events;
  Time now = kStart;
};

}  // namespace fabscope::test
