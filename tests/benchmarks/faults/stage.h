#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "cluster.h"

namespace fabscope::bench {

using Cables = std::vector<Cable*>;

// The truth about something that was done to the cluster.
struct Deed {
  Cables cables;  // those that it harms
  Time start;
  Time end;
  bool only_darkens = false;  // its links are down or out of sight, and never damaged
  bool is_counted =
      false;  // it moves error or down counters, which a monitor may hold against a link for a while
  const Host* host = nullptr;  // of a fault that has no link
};

// The cluster, the clock, the dice and what is going to happen.
class Stage {
 public:
  Stage(Time start, std::uint64_t seed) : cluster(start), now(start), random_(seed) {}

  void at(Time time, std::function<void()> action) { script_.emplace(time, std::move(action)); }
  void run_until(Time time) {
    while (!script_.empty() && script_.begin()->first <= time) {
      auto next = script_.extract(script_.begin());
      now = next.key();
      next.mapped()();
    }
    now = time;
  }

  // Not the standard distributions, whose results differ between libraries.
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  Duration between(Duration least, Duration most) {
    return least + Duration(below(static_cast<std::uint64_t>((most - least).count()) + 1));
  }
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

  // Two deeds never begin on one cable at once, or the truth could not tell them apart. An outage may come on
  // top of a fault that has stood for a while.
  struct Booking {
    Time for_faults;
    Time for_outages;
  };
  std::map<const Cable*, Booking> bookings;
  std::map<const void*, Time> last_outage;  // by host or switch

  // Nothing could tell a host that reboots just as others lose power from one that lost it too.
  Time last_shutdown;
  Time last_power_loss;

  Time last_lone_error;
  Cluster cluster;
  Time now;

 private:
  std::mt19937_64 random_;
  std::multimap<Time, std::function<void()>> script_;
};

// One kind of thing that happens.
struct Play {
  std::string name;
  std::string_view kind;    // of the incident that it should give; for what is no fault, that it may give
  std::string_view reason;  // that one of its links should get; empty for what is no fault
  std::function<std::optional<Deed>(Stage&)> begin;  // nothing if there is no room for it now
};

std::vector<Play> fault_plays();
std::vector<Play> everyday_plays();

}  // namespace fabscope::bench
