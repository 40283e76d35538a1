#include "probes/infiniband/recheck.h"

#include <utility>

#include "base/ranges.h"
#include "probes/infiniband/counter_sweep.h"
#include "probes/infiniband/discovery.h"
#include "probes/infiniband/port_state.h"

namespace fabscope::infiniband {
namespace {

constexpr unsigned kRoundsPerDescription = 4;
constexpr unsigned kRoundsWithTable = 16;

// Only its first block is read.
bool in_state_table(const Node& node, std::size_t port) { return node.state_table && port < 128; }

class Recheck {
 public:
  Recheck(Way& way, Survey& survey, int subnet, unsigned round)
      : way_(way),
        survey_(survey),
        subnet_(subnet),
        round_(round),
        counters_(way.pipelines.counters, survey, subnet) {}

  // Behind a broken route every query would time out, so the first switch that fails ends this.
  bool try_routes(const SweepControl& control) {
    std::stop_source give_up;
    const std::stop_callback forward(control.stop, [&] { give_up.request_stop(); });
    for (Node& node : survey_.nodes) {
      if (!node.is_switch() || node.ports[0].subnet != subnet_ || !node.ports[0].info) continue;
      ask(node, 0, Attribute::port_info, 0, [this, &node, give_up](const Mad* reply) mutable {
        if (!reply || !is_as_known(*reply, node, 0)) {
          node.changed = true;
          give_up.request_stop();
        } else if (node.state_table) {
          ask(node, 0, Attribute::port_state_table, 0, [&node](const Mad* table) {
            node.changed |= !table || decode_block(*table) != node.state_table;
          });
        }
      });
    }
    way_.pipelines.run({give_up.get_token(), control.progress}, "sweeping");
    return !give_up.stop_requested();
  }

  void run(const SweepControl& control) {
    for (Node& node : survey_.nodes) check(node);
    way_.pipelines.run(control, "sweeping");
    counters_.drop_shared_lids();
    std::vector<bool> has_errors(survey_.nodes.size());
    for (const Earlier& earlier : earlier_) {
      earlier.node->ports[earlier.port].counters.for_each([&](Counter counter, Count count) {
        const std::optional<Count> before = earlier.counters.get(counter);
        // A link that trained again may be slower or lead elsewhere, and a counter that fell may be another
        // node's.
        const bool has_trained =
            (counter == Counter::link_downs || counter == Counter::link_recoveries) && count != before;
        if (before && (count.value < before->value || has_trained)) mark_changed(*earlier.node, earlier.port);
        if (is_error(counter) && count != before) has_errors[earlier.node->index] = true;
      });
    }
    confirm_lids(way_.pipelines, survey_, subnet_, way_.m_key, control,
                 [&](const Node& node) { return has_errors[node.index] && !node.changed; });
  }

 private:
  struct Earlier {
    Node* node;
    std::size_t port;
    Counters counters;
  };

  // An equal share of the things is due in each round, so that the rounds cost alike.
  bool is_due(std::size_t thing, unsigned rounds) const { return (thing + round_) % rounds == 0; }

  void check(Node& node) {
    bool described = false;
    for (std::size_t number = 1; number < node.ports.size(); ++number) {
      NodePort& port = node.ports[number];
      if (port.subnet != subnet_ || !port.info) continue;
      const bool is_vouched_for =
          in_state_table(node, number) || (port.peer && in_state_table(*port.peer, port.peer_port));
      const unsigned rounds = is_vouched_for ? kRoundsWithTable : 2;
      if (!std::exchange(described, true) && is_due(node.index, std::max(rounds, kRoundsPerDescription)))
        check_description(node, number);
      earlier_.push_back({&node, number, std::exchange(port.counters, {})});
      port.counters_unread = false;
      const std::pair own(node.index, number);
      const std::pair far =
          port.peer ? std::pair<std::size_t, std::size_t>(port.peer->index, port.peer_port) : own;
      const std::size_t link = std::min(own, far).first + std::min(own, far).second;
      // Nothing else would show that a port without signal has come up.
      const bool is_blind_spot = !is_vouched_for && !has_signal(port.info->state);
      if (node.changed || is_blind_spot || is_due(link + (own < far ? rounds / 2 : 0), rounds))
        check_port(node, number);
      // An adapter's port with no peer is our own, and all of the fabric may be behind it.
      const bool looks =
          !port.peer || (node.is_switch() && is_due(link, rounds) && (own <= far || !port.peer->is_switch()));
      if (looks && has_signal(port.info->state)) check_neighbour(node, number);
    }
    for (std::size_t number = 0; number < (node.is_switch() ? 1 : node.ports.size()); ++number) {
      if (node.ports[number].subnet == subnet_) counters_.add(node, static_cast<std::uint8_t>(number));
    }
  }

  // `take` gets null if no answer came.
  template <class Take>
  void ask(const Node& node, std::size_t port, Attribute attribute, std::size_t modifier, Take take) {
    way_.pipelines.smps.add(
        {.node = node.index,
         .make = [this, &node, port, attribute,
                  modifier] { return smp_request(node.route_to(port), attribute, modifier, way_.m_key); },
         .done = [take](
                     Outcome outcome,
                     const Mad& reply) mutable { take(outcome == Outcome::answered ? &reply : nullptr); }});
  }

  void check_description(Node& node, std::size_t port) {
    ask(node, port, Attribute::node_description, 0, [&node](const Mad* reply) {
      node.changed |= !reply || decode_description(*reply) != node.description;
    });
  }

  void check_port(Node& node, std::size_t number) {
    ask(node, number, Attribute::port_info, number, [this, &node, number](const Mad* reply) {
      if (reply && is_as_known(*reply, node, number)) return;
      mark_changed(node, number);
      // Its far end has come up too.
      if (reply && node.is_switch() && !node.ports[number].peer && has_signal(decode_port_info(*reply).state))
        check_neighbour(node, number);
    });
  }

  void check_neighbour(Node& node, std::size_t number) {
    const auto make = [this, &node, number] {
      return smp_request(node.route_to(number) + static_cast<std::uint8_t>(number), Attribute::node_info, 0,
                         way_.m_key);
    };
    const auto done = [this, &node, number](Outcome outcome, const Mad& reply) {
      const NodePort& port = node.ports[number];
      if (outcome != Outcome::answered)
        return port.peer ? mark_changed(node, number)
                         : report_unread(survey_, outcome, node, number, kNeighbour);
      const NodeInfo info = decode_node_info(reply);
      if (port.peer && info.guid == port.peer->info.guid && info.local_port == port.peer_port) return;
      mark_changed(node, number);
      Node* const* found = value_at(survey_.by_guid, info.guid);
      if (found && info.local_port < (*found)->ports.size()) mark_changed(**found, info.local_port);
    };
    way_.pipelines.smps.add({.node = node.index, .make = make, .done = done, .to_neighbour = true});
  }

  Way& way_;
  Survey& survey_;
  int subnet_;
  unsigned round_;
  CounterSweep counters_;
  std::vector<Earlier> earlier_;
};

}  // namespace

bool recheck(Way& way, Survey& survey, int subnet, unsigned round, const SweepControl& control) {
  Recheck recheck(way, survey, subnet, round);
  if (!recheck.try_routes(control)) return false;
  recheck.run(control);
  return true;
}

}  // namespace fabscope::infiniband
