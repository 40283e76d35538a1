#include "probes/infiniband/recheck.h"

#include <utility>

#include "probes/infiniband/counter_sweep.h"
#include "probes/infiniband/discovery.h"

namespace fabscope::infiniband {
namespace {

constexpr unsigned kRoundsPerDescription = 4;

// `known` has been completed from other attributes, and `read` has not.
bool is_as_known(PortInfo read, const PortInfo& known, const PortInfo& managing, std::size_t number) {
  // A port without signal goes through training states, and its rates mean nothing.
  if (number != 0 && !has_signal(known.state)) return read.state == known.state;
  if (number != 0) drop_undefined_speeds(read, managing);
  for (const auto masks : {&PortInfo::active, &PortInfo::enabled, &PortInfo::supported})
    (read.*masks).speeds.fdr10 = (known.*masks).speeds.fdr10;
  return read == known;
}

class Recheck {
 public:
  Recheck(Way& way, Survey& survey, int subnet, unsigned round)
      : way_(way),
        survey_(survey),
        subnet_(subnet),
        round_(round),
        counters_(way.pipelines.counters, survey, subnet) {}

  bool run(const SweepControl& control) {
    const std::stop_callback forward(control.stop, [&] { give_up_.request_stop(); });
    for (Node& node : survey_.nodes) check(node);
    way_.pipelines.run({give_up_.get_token(), control.progress}, "sweeping");
    if (give_up_.stop_requested()) return false;
    counters_.drop_shared_lids();

    std::vector<bool> has_errors(survey_.nodes.size());
    for (const Earlier& earlier : earlier_) {
      bool restarted = false;
      earlier.port->counters.for_each([&](Counter counter, Count count) {
        const std::optional<Count> before = earlier.counters.get(counter);
        // A link that was down may lead elsewhere now, and a counter that fell may be another node's.
        restarted |=
            before && (count.value < before->value || (counter == Counter::link_downs && count != before));
        if (is_error(counter) && count != before) has_errors[earlier.node] = true;
      });
      if (restarted) return false;
    }
    confirm_lids(way_.pipelines, survey_, subnet_, way_.m_key, control,
                 [&](const Node& node) { return has_errors[node.index]; });
    return true;
  }

 private:
  struct Earlier {
    std::size_t node;
    const NodePort* port;
    Counters counters;
  };

  // Half of the things are due in each round, so that the rounds cost alike.
  bool is_due(std::size_t thing) const { return (thing + round_) % 2 == 0; }

  void check(Node& node) {
    bool described = (node.index + round_) % kRoundsPerDescription != 0;
    for (std::size_t number = 0; number < node.ports.size(); ++number) {
      NodePort& port = node.ports[number];
      if (port.subnet != subnet_ || !port.info) continue;
      if (!std::exchange(described, true)) check_description(node, number);
      if (number == 0) {
        check_port(node, 0);  // a switch's LID
        continue;
      }
      earlier_.push_back({node.index, &port, std::exchange(port.counters, {})});
      port.counters_unread = false;

      const std::pair own(node.index, number);
      const std::pair far =
          port.peer ? std::pair<std::size_t, std::size_t>(port.peer->index, port.peer_port) : own;
      const std::size_t link = std::min(own, far).first + std::min(own, far).second;
      if (is_due(link + (own < far ? 1 : 0))) check_port(node, number);
      // An adapter's port with no peer is our own, and all of the fabric may be behind it.
      const bool looks =
          !port.peer || (node.is_switch() && is_due(link) && (own <= far || !port.peer->is_switch()));
      if (looks && has_signal(port.info->state)) check_neighbour(node, number);
    }
    for (std::size_t number = 0; number < (node.is_switch() ? 1 : node.ports.size()); ++number) {
      if (node.ports[number].subnet == subnet_) counters_.add(node, static_cast<std::uint8_t>(number));
    }
  }

  template <class Test>
  void expect(const Node& node, std::size_t port, Attribute attribute, std::size_t modifier, Test holds) {
    way_.pipelines.smps.add({.node = node.index,
                             .make =
                                 [this, &node, port, attribute, modifier] {
                                   return smp_request(node.route_to(port), attribute,
                                                      static_cast<std::uint8_t>(modifier), way_.m_key);
                                 },
                             .done =
                                 [this, holds](Outcome outcome, const Mad& reply) {
                                   if (outcome != Outcome::answered || !holds(reply)) give_up_.request_stop();
                                 }});
  }

  void check_description(const Node& node, std::size_t port) {
    expect(node, port, Attribute::node_description, 0,
           [&node](const Mad& reply) { return decode_description(reply) == node.description; });
  }

  void check_port(const Node& node, std::size_t number) {
    expect(node, number, Attribute::port_info, number, [&node, number](const Mad& reply) {
      return is_as_known(decode_port_info(reply), *node.ports[number].info,
                         *node.ports[node.managing_port(number)].info, number);
    });
  }

  void check_neighbour(const Node& node, std::size_t number) {
    way_.pipelines.smps.add({.node = node.index,
                             .make =
                                 [this, &node, number] {
                                   return smp_request(
                                       node.route_to(number) + static_cast<std::uint8_t>(number),
                                       Attribute::node_info, 0, way_.m_key);
                                 },
                             .done =
                                 [this, &node, number](Outcome outcome, const Mad& reply) {
                                   const NodePort& port = node.ports[number];
                                   if (!port.peer && outcome != Outcome::answered)
                                     return report_unread(survey_, outcome, node, number, kNeighbour);
                                   const NodeInfo info = decode_node_info(reply);
                                   if (outcome != Outcome::answered || !port.peer ||
                                       info.guid != port.peer->info.guid || info.local_port != port.peer_port)
                                     give_up_.request_stop();
                                 },
                             .to_neighbour = true});
  }

  Way& way_;
  Survey& survey_;
  int subnet_;
  unsigned round_;
  CounterSweep counters_;
  std::vector<Earlier> earlier_;
  std::stop_source give_up_;
};

}  // namespace

bool recheck(Way& way, Survey& survey, int subnet, unsigned round, const SweepControl& control) {
  return Recheck(way, survey, subnet, round).run(control);
}

}  // namespace fabscope::infiniband
