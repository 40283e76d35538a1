#include "probes/snmp/poller.h"

#include <fmt/core.h>
#include <poll.h>

#include <list>

#include "base/error.h"
#include "base/ranges.h"

namespace fabscope::snmp {
namespace {

using Steady = std::chrono::steady_clock;

constexpr Duration kTick{25};

class Visit {
 public:
  Visit(std::size_t number, const Errand& errand, const Pace& pace)
      : number_(number), pace_(pace), walker_(errand.tables, pace.values_per_request) {
    try {
      session_ = std::make_unique<Session>(errand.endpoint, *errand.credential, pace);
      session_->send(walker_.request());
    } catch (const Error& error) {
      walker_.give_up(fmt::format("cannot be sent to: {}", error.what()));
    }
  }

  std::size_t number() const { return number_; }
  const Walker& walker() const { return walker_; }
  pollfd wanted() const { return {session_ ? session_->descriptor() : -1, POLLIN, 0}; }

  void receive() { take(session_->receive()); }

  void tick() {
    if (!walker_.is_done()) take(session_->tick());
    if (session_ && session_->is_waiting_its_turn()) begun_ = Steady::now();
    if (Steady::now() - begun_ > pace_.deadline)
      walker_.give_up(fmt::format("takes longer than the deadline of {}", format_duration(pace_.deadline)));
  }

 private:
  void take(std::optional<Reply> reply) {
    if (!reply) return;
    walker_.take(std::move(*reply));
    if (!walker_.is_done()) session_->send(walker_.request());
  }

  std::size_t number_;
  const Pace& pace_;
  Steady::time_point begun_ = Steady::now();
  Walker walker_;
  std::unique_ptr<Session> session_;
};

}  // namespace

void walk_switches(const std::vector<Errand>& errands, const Pace& pace, const std::stop_token& stop,
                   const std::function<void(std::size_t, const Walk&)>& done) {
  std::list<Visit> visits;
  auto next_tick = Steady::now() + kTick;
  for (std::size_t next = 0; (next < errands.size() || !visits.empty()) && !stop.stop_requested();) {
    for (; next < errands.size() && std::ssize(visits) < pace.window; ++next)
      visits.emplace_back(next, errands[next], pace);
    std::vector<pollfd> sockets = mapped(visits, &Visit::wanted);
    poll(sockets.data(), sockets.size(), kTick.count());
    const bool is_tick = Steady::now() >= next_tick;
    if (is_tick) next_tick = Steady::now() + kTick;
    auto socket = sockets.begin();
    for (Visit& visit : visits) {
      if (socket++->revents != 0) visit.receive();
      if (is_tick) visit.tick();
      if (visit.walker().is_done()) done(visit.number(), visit.walker().walk());
    }
    visits.remove_if([](const Visit& visit) { return visit.walker().is_done(); });
  }
}

}  // namespace fabscope::snmp
