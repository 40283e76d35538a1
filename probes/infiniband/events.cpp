#include "probes/infiniband/events.h"

#include <fmt/format.h>

#include <thread>

#include "base/log.h"
#include "base/ranges.h"
#include "base/timer.h"
#include "probes/infiniband/reread.h"

namespace fabscope::infiniband {
namespace {

using namespace std::chrono_literals;

constexpr Duration kStep = 100ms;
// The other end of a cable, and the other neighbours of a dead switch, send their traps a moment later.
constexpr Duration kGather = 50ms;
// In a storm, sixteen switches are read a second, and 128 at once. The rest is left to a sweep.
constexpr Duration kCostOfASwitch = 1000ms / 16;
constexpr Duration kCredit = 128 * kCostOfASwitch;
constexpr Duration kFirstFollowUp = 250ms;
constexpr Duration kLastFollowUp = 16s;

}  // namespace

SubnetEvents::SubnetEvents(LocalPorts& local, const Options& options, Atlas& atlas, const Chart& chart,
                           const Listener& listener)
    : local_(local),
      options_(options),
      atlas_(atlas),
      port_(chart.for_smps),
      for_counters_(chart.for_counters),
      listener_(listener),
      ear_(chart.open(local)) {}

void SubnetEvents::step() {
  const std::shared_ptr<const Chart> chart = atlas_.chart_from(port_);
  if (ear_->now() >= next_look_) {
    next_look_ = ear_->now() + 1s;
    look_at_own_port();
    if (chart && way_ == EventWay::polling) poll(*chart);
  }
  subscription_.await_traps(named_since_ ? kGather / 2 : kStep, named_);
  if (!chart) return;
  choose_way(*chart);
  if (way_ == EventWay::log) named_.merge(log_->read());
  const Duration now = ear_->now();
  for (const std::uint16_t lid : named_) follow_ups_.erase(lid);
  if (!named_.empty() && !named_since_) named_since_ = now;
  const auto is_due = [&](const auto& follow_up) { return follow_up.second.due <= now; };
  if (named_since_ ? now >= *named_since_ + kGather : std::ranges::any_of(follow_ups_, is_due))
    read_named(chart);
}

// This SMP never leaves the adapter.
void SubnetEvents::look_at_own_port() {
  Way way(local_.open(port_, for_counters_), options_);
  const auto [outcome, reply] =
      way.call(smp_request({}, Attribute::port_info, 0, way.m_key), {}, /*is_brief=*/true);
  if (outcome != Outcome::answered) return;
  const PortInfo own = decode_port_info(reply);
  // No trap comes of our own cable, nor while a new master takes over.
  if (own_ && (own_->sm_lid != own.sm_lid || own_->state != own.state)) listener_.sweep_soon();
  own_ = own;
  if (may_use(EventWay::subscription)) subscription_.renew(own);
  // A standby's log has no traps.
  const bool has_log =
      may_use(EventWay::log) && (!options_.opensm_log.empty() || (own.is_sm && own.lid == own.sm_lid));
  if (!has_log) return log_.reset();
  for (const std::string& path :
       {options_.opensm_log, fmt::format("/var/log/opensm.0x{:016x}.log", port_.guid),
        std::string("/var/log/opensm.log")}) {
    if (!path.empty() && !(log_ && log_->is_open())) log_.emplace(path);
    if (!options_.opensm_log.empty()) break;
  }
}

void SubnetEvents::choose_way(const Chart& chart) {
  const std::optional<bool> is_subscribed = may_use(EventWay::subscription) ? subscription_.holds() : false;
  if (!is_subscribed) return;
  if (*is_subscribed) {
    way_ = EventWay::subscription;
  } else if (log_ && log_->is_open()) {
    way_ = EventWay::log;
  } else {
    way_ = may_use(EventWay::polling) && std::ranges::any_of(chart.switches, &Chart::Switch::has_state_table)
               ? EventWay::polling
               : EventWay::none;
  }
}

// The tables are only compared, so their layout does not matter.
void SubnetEvents::poll(const Chart& chart) {
  Way way(chart.open(local_), options_);
  for (std::size_t place = 0; place < chart.switches.size(); ++place) {
    const Chart::Switch& known = chart.switches[place];
    if (!known.has_state_table || !known.route) continue;
    const auto done = [this, &known](Outcome outcome, const Mad& reply) {
      const Block table = decode_block(reply);
      if (outcome == Outcome::answered &&
          std::exchange(state_tables_.try_emplace(known.lid, table).first->second, table) != table)
        named_.insert(known.lid);
    };
    way.pipelines.smps.add(
        {.node = place,
         .make = [&] { return smp_request(*known.route, Attribute::port_state_table, 0, way.m_key); },
         .done = done,
         .is_brief = true});
  }
  way.pipelines.run({listener_.stop}, "");
}

void SubnetEvents::read_named(const std::shared_ptr<const Chart>& chart) {
  const Duration now = ear_->now();
  std::map<std::uint16_t, Duration> pauses;  // before each is read again, if it has a port in Init
  for (const std::uint16_t lid : std::exchange(named_, {})) pauses[lid] = kFirstFollowUp;
  named_since_.reset();
  std::erase_if(follow_ups_, [&](const auto& entry) {
    return entry.second.due <= now && pauses.try_emplace(entry.first, 2 * entry.second.pause).second;
  });
  const Duration paid_until = std::max(paid_until_, now) + std::ssize(pauses) * kCostOfASwitch;
  if (paid_until > now + kCredit) return listener_.sweep_soon();
  paid_until_ = paid_until;
  std::set<std::size_t> places;
  for (const auto& entry : pauses) places.insert(chart->find_lid(entry.first));
  if (places.erase(Chart::kNone) > 0) listener_.sweep_soon();  // a new switch, or a new LID
  if (places.empty()) return;
  Reread found = reread(local_, options_, *chart, places, listener_);
  for (const std::size_t place : found.activating) {
    const Duration* pause = value_at(pauses, chart->switches[place].lid);
    if (pause && *pause <= kLastFollowUp)
      follow_ups_[chart->switches[place].lid] = {ear_->now() + *pause, *pause};
  }
  if (found.needs_sweep) listener_.sweep_soon();
  atlas_.amend(chart, std::make_shared<const Chart>(std::move(found.chart)));
}

void Events::listen(const Listener& listener) {
  if (options_.events == "off") return;
  std::map<std::string, std::jthread> threads;
  const auto new_chart = [&] {
    const Charts charts = atlas_.charts();
    const auto* found =
        first_where(charts, [&](const auto& chart) { return !threads.contains(chart->for_smps.name()); });
    return found ? *found : nullptr;
  };
  for (std::unique_lock lock(mutex_); changed_.wait(lock, listener.stop, [&] {
         return new_chart() != nullptr;
       }) && !listener.stop.stop_requested();) {
    if (const auto chart = new_chart())
      threads.try_emplace(chart->for_smps.name(),
                          [this, &listener, port = chart->for_smps] { listen_at(port, listener); });
  }
}

void Events::listen_at(const LocalPort& port, const Listener& listener) {
  for (bool failing = false; !listener.stop.stop_requested(); Timer().wait(1s, listener.stop)) {
    try {
      const std::shared_ptr<const Chart> chart = atlas_.chart_from(port);
      if (!chart) continue;
      for (SubnetEvents events(local_, options_, atlas_, *chart, listener);
           !listener.stop.stop_requested() && !events.is_broken(); failing = false) {
        events.step();
        if (events.way()) set_way(port, *events.way());
      }
    } catch (const std::exception& error) {
      if (!std::exchange(failing, true))
        log_warning(fmt::format("no change is heard between sweeps: {}", error.what()));
      set_way(port, EventWay::none);
    }
  }
}

void Events::set_way(const LocalPort& port, EventWay way) {
  const std::lock_guard lock(mutex_);
  if (const EventWay* before = value_at(ways_, port.name()); before && *before == way) return;
  ways_[port.name()] = way;
  changed_.notify_all();
  log_info(way == EventWay::none
               ? fmt::format("changes through {} are found only by sweeps: no SA takes a subscription",
                             port.name())
               : fmt::format("changes through {} are heard by {}", port.name(), name_of(way)));
}

EventWay Events::way() {
  const Charts charts = atlas_.charts();
  if (charts.empty() || options_.events == "off") return EventWay::none;
  std::unique_lock lock(mutex_);
  changed_.notify_all();
  changed_.wait_for(lock, 2s, [&] {
    return std::ranges::all_of(charts,
                               [&](const auto& chart) { return ways_.contains(chart->for_smps.name()); });
  });
  EventWay slowest = EventWay::subscription;
  for (const auto& chart : charts)
    slowest = std::min(slowest, ways_.try_emplace(chart->for_smps.name()).first->second);
  return slowest;
}

}  // namespace fabscope::infiniband
