#pragma once

#include <condition_variable>
#include <map>

#include "probes/infiniband/chart.h"
#include "probes/infiniband/opensm_log.h"
#include "probes/infiniband/subscription.h"
#include "probes/infiniband/way.h"

// Hears which switches have a changed port, reads those again, and delivers that as a partial snapshot.

namespace fabscope::infiniband {

// For one subnet, on one thread.
class SubnetEvents {
 public:
  // All that it is given must outlive it. Throws Error, as `step` does.
  SubnetEvents(LocalPorts& local, const Options& options, Atlas& atlas, const Chart& chart,
               const Listener& listener);

  // Waits a moment for news, and acts on it.
  void step();
  // Nothing until that is settled.
  std::optional<EventWay> way() const { return way_; }
  bool is_broken() const { return ear_->is_broken(); }

 private:
  struct FollowUp {
    Duration due;
    Duration pause;
  };

  bool may_use(EventWay way) const { return options_.events == "auto" || options_.events == name_of(way); }
  void look_at_own_port();
  void choose_way(const Chart& chart);
  void poll(const Chart& chart);
  void read_named(const std::shared_ptr<const Chart>& chart);

  LocalPorts& local_;
  const Options& options_;
  Atlas& atlas_;
  const LocalPort port_;
  const LocalPort for_counters_;
  const Listener& listener_;
  const std::unique_ptr<Transport> ear_;
  Subscription subscription_{*ear_};
  std::optional<OpensmLog> log_;
  std::optional<EventWay> way_;
  std::optional<PortInfo> own_;
  Duration next_look_{};
  std::map<std::uint16_t, Block> state_tables_;  // these three are by LID
  std::set<std::uint16_t> named_;
  std::map<std::uint16_t, FollowUp> follow_ups_;
  std::optional<Duration> named_since_;
  Duration paid_until_{};  // the time by which the switches read so far are paid for
};

class Events {
 public:
  Events(LocalPorts& local, const Options& options, Atlas& atlas)
      : local_(local), options_(options), atlas_(atlas) {}

  // Until it is stopped, with a thread for each subnet of the atlas.
  void listen(const Listener& listener);
  // The slowest way that is in use. It waits a moment for a subnet that has only just been found.
  EventWay way();

 private:
  void listen_at(const LocalPort& port, const Listener& listener);
  void set_way(const LocalPort& port, EventWay way);

  LocalPorts& local_;
  const Options& options_;
  Atlas& atlas_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, EventWay> ways_;  // by local port
};

}  // namespace fabscope::infiniband
