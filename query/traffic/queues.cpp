#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/ranges.h"
#include "query/network.h"
#include "query/results.h"
#include "query/traffic/answers.h"
#include "query/traffic/loads.h"

// A port waits when the switch at its far end has no room, and that is because one of that switch's own
// ports cannot send enough. So each wait is followed downstream until it ends. An Ethernet port is paused for
// the same reason, and the source of the pauses is the device that sends them and is not paused itself.

namespace fabscope::query {
namespace {

constexpr Duration kUsualWindow = std::chrono::minutes{5};
constexpr double kFullShare = 0.9;
// Every port waits a little, which does not explain one that waits ten times as much.
constexpr double kLeastToFollow = 0.1;
constexpr std::size_t kMostListed = 20;

struct Lane {
  const Load* load = nullptr;
  End from = 0;

  const Direction& way() const { return load->ways[from]; }
  auto operator<=>(const Lane&) const = default;
};

using Cause = api::QueueCause;

struct Queue {
  Lane start;
  Cause cause;
  std::vector<Lane> waiting;
  double pressure = 0;
};

class QueueFinder {
 public:
  QueueFinder(const Parameters& asked, Period period)
      : asked_(asked),
        view_(asked.view()),
        loads_(asked, period),
        network_(view_),
        unread_(unread_switches(view_)) {
    for (const Load& load : loads_.read) {
      for (const End end : kEnds) {
        if (load.link->end(end)) ways_out_[load.link->end(end)->device].push_back({&load, end});
      }
    }
    const std::vector<Uplinks> uplinks = uplinks_of(network_);
    for (std::size_t vertex = 0; vertex < uplinks.size(); ++vertex) {
      for (const std::size_t edge : uplinks[vertex].edges)
        upward_.emplace(network_.links[edge], network_.edges[edge].first == vertex ? 0 : 1);
    }
  }

  const Loads& loads() const { return loads_; }

  // Those in which a wanted link waits, the worst first.
  template <class Wanted>
  std::vector<Queue> queues(Wanted wanted) const {
    std::map<Lane, Queue> by_start;
    for (const Load& load : loads_.read) {
      for (const End end : kEnds) {
        const Lane lane{&load, end};
        if (!is_congested(lane)) continue;
        const Queue found = follow(lane);
        Queue& queue = by_start.try_emplace(found.start, found).first->second;
        queue.waiting.push_back(lane);
        queue.pressure += lane.way().pressure();
      }
    }
    std::vector<Queue> queues;
    for (auto& [start, queue] : by_start) {
      sort_by(queue.waiting, [](const Lane& lane) { return -lane.way().pressure(); });
      if (wanted(*start.load->link) ||
          std::ranges::any_of(queue.waiting, [&](const Lane& lane) { return wanted(*lane.load->link); }))
        queues.push_back(std::move(queue));
    }
    std::ranges::sort(queues, {}, [](const Queue& queue) {
      return std::tuple(-queue.pressure, std::string_view(queue.start.load->link->id), queue.start.from);
    });
    return queues;
  }

  const char* basis_of(const std::vector<Queue>& queues) const {
    std::set<const Link*> starts;
    for (const Queue& queue : queues) starts.insert(queue.start.load->link);
    return wiring_basis(
        network_, [&](std::size_t edge) { return starts.empty() || starts.contains(network_.links[edge]); });
  }

  api::Queue result_of(const Queue& queue) const {
    std::vector<api::Lane> waiting;
    std::set<std::string> hosts;
    for (const Lane& lane : queue.waiting) {
      if (waiting.size() < kMostListed) waiting.push_back(result_of(lane));
      const KnownDevice* device = device_at(view_, lane.load->link->end(lane.from));
      if (device && !device->host.empty()) hosts.insert(device->host);
    }
    const api::Lane start = result_of(queue.start);
    return {start,
            queue.cause,
            describe(queue, start),
            queue.waiting.size(),
            std::move(waiting),
            api::list_of(hosts)};
  }

 private:
  bool is_congested(const Lane& lane) const {
    return lane.way().is_congested(asked_.context().thresholds.of(lane.load->link->wire.fabric));
  }
  bool leads_up(const Lane& lane) const { return upward_.contains({lane.load->link, lane.from}); }
  bool comes_down(const Lane& lane) const {
    return !leads_up(lane) && leads_up({lane.load, static_cast<End>(1 - lane.from)});
  }
  static double share_of(const Lane& lane) { return lane.way().bytes.share(Counter::tx_bytes).value_or(0); }

  static bool is_paused(const Lane& lane) { return lane.way().pauses.amount > 0; }
  const KnownDevice* receiver_of(const Lane& lane) const {
    return view_.device_at(*lane.load->link, 1 - lane.from);
  }

  // Pause frames are not time: a host that holds its port still sends fewer than a switch that stops and
  // starts it. So their numbers at two ports say nothing of each other.
  bool explains(const Lane& next, const Lane& lane, const Limits& limits) const {
    if (is_paused(lane)) return next.way().pauses.peak >= kLeastToFollow * limits.congested_wait_per_second;
    return is_congested(next) && next.way().pressure() >= kLeastToFollow * lane.way().pressure();
  }

  Queue follow(Lane lane) const {
    const Limits& limits = asked_.context().thresholds.of(lane.load->link->wire.fabric);
    // CNPs come from end to end, and discards are of the port that makes them.
    if (std::max(lane.way().waits.peak, lane.way().pauses.peak) < limits.congested_wait_per_second)
      return {lane,
              lane.way().cnps.peak >= limits.congested_wait_per_second ? Cause::unknown : Cause::discards};
    for (std::set<Lane> passed{lane};;) {
      const KnownDevice* receiver = receiver_of(lane);
      const KnownDevice* sender = view_.device_at(*lane.load->link, lane.from);
      if (receiver && !is_relay(*receiver) && receiver->kind != Kind::gpu_switch)
        return {lane, Cause::receiver};
      const auto out = receiver ? ways_out_.find(receiver->id) : ways_out_.end();
      if (out == ways_out_.end()) return {lane, Cause::unknown};
      std::optional<Lane> waits;
      std::optional<Lane> fullest;
      bool sees_all = !unread_.contains(receiver);
      for (const Lane& next : out->second) {
        // What has come down from the core does not go up again.
        if (next.load == lane.load || passed.contains(next) || (comes_down(lane) && leads_up(next))) continue;
        // Nor does it turn back over a parallel cable to the same switch.
        if (sender && is_relay(*sender) && receiver_of(next) == sender) continue;
        sees_all &= !is_paused(lane) || next.way().is_pressure_read() || !carries_traffic(*next.load->link);
        if (!waits || next.way().pressure() > waits->way().pressure()) waits = next;
        if (!fullest || share_of(next) > share_of(*fullest)) fullest = next;
      }
      if (!waits || !explains(*waits, lane, limits)) {
        if (fullest && share_of(*fullest) >= kFullShare) return {*fullest, Cause::full};
        return {lane, sees_all ? Cause::switch_ : Cause::unknown};
      }
      passed.insert(lane = *waits);
    }
  }

  api::Lane result_of(const Lane& lane) const {
    return {flow_of(view_, *lane.load, lane.from), lane.load->link->id, lane.load->link->status};
  }

  static std::string describe(const Queue& queue, const api::Lane& start) {
    const std::string from = render::end_text(start.from);
    const std::string to = render::end_text(start.to);
    const Link& link = *queue.start.load->link;
    const std::string damage =
        is_bad(link.status)
            ? fmt::format("; that link {}: {}", predicate_of(link.status), link.reasons.front().text)
            : "";
    if (is_paused(queue.start) && queue.cause == Cause::receiver)
      return fmt::format("The source of the pauses is {}, which takes in less than {} sends it{}", to, from,
                         damage);
    if (is_paused(queue.start) && queue.cause == Cause::switch_) {
      return fmt::format(
          "The source of the pauses is {}: it pauses {}, though none of its ports is paused or full{}",
          start.to->name, from, damage);
    }
    if (queue.cause == Cause::unknown && queue.start.way().pauses.peak > queue.start.way().cnps.peak) {
      return fmt::format("{} is paused by {}, and the source may lie beyond what is read{}", from,
                         start.to ? to : "a far end that did not announce a name", damage);
    }
    if (queue.cause == Cause::unknown)
      return fmt::format("{} is told to slow down, from somewhere beyond what is read{}", from, damage);
    const std::string why = queue.cause == Cause::receiver  ? "which takes in less than it is sent"
                            : queue.cause == Cause::full    ? fmt::format("which runs at {} of its capacity",
                                                                          render::share_text(start.share))
                            : queue.cause == Cause::switch_ ? "though no port of that switch stands out"
                                                            : "where packets are discarded";
    return fmt::format("The queue starts on the way from {} to {}, {}{}", from, to, why, damage);
  }

  const Parameters& asked_;
  const View& view_;
  Loads loads_;
  Network network_;
  std::unordered_set<const KnownDevice*> unread_;
  std::map<std::string_view, std::vector<Lane>> ways_out_;  // by device
  std::set<std::pair<const Link*, End>> upward_;
};

}  // namespace

api::Congestion congestion(const Parameters& asked) {
  const Period period = traffic_period(asked, kUsualWindow);
  const Filter filter(asked);
  const QueueFinder finder(asked, period);
  const std::vector<Queue> queues = finder.queues([&](const Link& link) { return filter.admits(link); });
  const Loads& loads = finder.loads();
  api::Congestion result{
      {{period.since, period.until}, loads.unread, loads.waits_unread, loads.pauses_unread},
      queues.size(),
      loads.read.size(),
      finder.basis_of(queues)};
  for (const Queue& queue : api::first_of(queues, asked.limit(10)))
    result.items.push_back(finder.result_of(queue));
  return result;
}

std::vector<api::Queue> queues_of(const Parameters& asked, const std::set<std::string>& links) {
  std::vector<api::Queue> items;
  if (links.empty() || !asked.context().history) return items;
  const QueueFinder finder(asked, traffic_period(asked, kUsualWindow));
  for (const Queue& queue : finder.queues([&](const Link& link) { return links.contains(link.id); })) {
    if (items.size() < kMostListed) items.push_back(finder.result_of(queue));
  }
  return items;
}

}  // namespace fabscope::query
