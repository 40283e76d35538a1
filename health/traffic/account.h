#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "health/traffic/flow.h"

// What a set of ports carried in some time. The accounts of adjacent times add up.

namespace fabscope {

// In one direction. Rates are bytes a second, of all the ports together.
struct Volume {
  std::uint64_t bytes = 0;
  Duration covered{0};          // the time in which any of them was read
  std::optional<double> least;  // while all of them were
  double peak = 0;
  bool at_least = false;
  double mean = 0;         // like the other two by the sources' own clocks, so not quite bytes / covered
  Duration whole{0};       // the time in which all of them were read
  bool estimated = false;  // from samples that had been rolled up

  void add(const Volume& later);
};

struct Tally {
  enum class Scope : std::uint8_t { network, fabric, host, gpu };

  Scope scope = Scope::network;
  std::string name;
  Volume tx;
  Volume rx;
};
constexpr auto names(Tally::Scope) {
  return std::to_array<std::string_view>({"network", "fabric", "host", "gpu"});
}

struct Account {
  std::vector<Tally> tallies;  // sorted by scope and name

  void add(const Account& later);
};

// Adds up the flows of several ports between two times.
class VolumeMeter {
 public:
  VolumeMeter(Time since, Time until) : since_(since), until_(until) {}

  // With no flows, it is a port that was not read.
  void add_port(const std::vector<Flow>& flows, Counter counter);
  Volume volume() const;

 private:
  struct Step {
    long double rate = 0;
    int read = 0;
    int exact = 0;
  };

  Time since_;
  Time until_;
  Volume sum_;
  int ports_ = 0;
  std::map<Time, Step> steps_;  // what changes at each time
};

}  // namespace fabscope
