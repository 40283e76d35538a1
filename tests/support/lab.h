#pragma once

#include <chrono>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "health/engine.h"

namespace fabscope::test {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

inline constexpr Time kStart = std::chrono::sys_days{std::chrono::year{2025} / 3 / 1} + 10h;
inline constexpr Rate kHdr{4, 50};
inline constexpr Rate kEdr{4, 25};

// A fabric that a test breaks by hand. Ports are named as "leaf1/3"; a device's id is "ib:" and its name.
class Lab {
 public:
  // Host gpuN has the adapters gpuNa on leaf1/N and gpuNb on leaf2/N. Ports 101 and 102 of each leaf go
  // to spine1 and spine2.
  explicit Lab(int hosts = 4);

  void add(const std::string& name, Kind kind, const std::string& host = "");
  void cable(const std::string& a, const std::string& b);
  Device& device(const std::string& name) { return devices_.at("ib:" + name); }
  Port& port(const std::string& name);
  Port& far(const std::string& name);

  void set_state(const std::string& name, PortState state);  // at both ends
  void set_rate(const std::string& name, Rate rate);         // at both ends
  void count(const std::string& name, Counter counter, std::uint64_t amount);
  // A down and up between two sweeps, which only the counters show.
  void bounce(const std::string& name, std::uint64_t times = 1);
  // Of a switch, an adapter or a whole host. Counters restart from zero.
  void power(const std::string& name, bool on);

  // What a sweep sees. It cannot reach an adapter that has no link.
  Snapshot snapshot() const;
  // What a host's agent sees: its own adapters, and not where they lead.
  Snapshot report_of(const std::string& host) const;

  Time now = kStart;
  Snapshot header{.source = "lab"};

 private:
  std::map<std::string, Device> devices_;
  std::set<std::string> off_;
};

// A lab under the eyes of the health engine.
class WatchedLab : public Lab {
 public:
  explicit WatchedLab(int hosts = 4, const Thresholds& thresholds = {}) : Lab(hosts), engine(thresholds) {}

  void sweep(Duration after = 30s);
  // Sweeps once a minute.
  void wait(Duration duration);
  void apply(Snapshot snapshot);

  const Link& link(const std::string& port) const;
  // "degraded width speed"
  std::string verdict(const std::string& port) const;
  Strings notes(const std::string& port) const;
  // "open switch_down ib:leaf1", sorted. The subject of a link's incident is left out.
  Strings incidents() const;
  std::size_t links_with(Status status) const;
  bool all_healthy() const { return links_with(Status::healthy) == engine.view().links.size(); }
  Strings event_kinds() const;

  Engine engine;
  std::vector<Event> events;
};

// One fault, repair or change of source, at random. The lab needs three hosts.
void disturb(Lab& lab, std::mt19937& random);

PortRef port_ref(const std::string& name);
const Link& link_at(const View& view, const std::string& port);
std::string verdict_of(const Link& link);

}  // namespace fabscope::test
