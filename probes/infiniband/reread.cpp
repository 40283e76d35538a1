#include "probes/infiniband/reread.h"

#include "base/ranges.h"
#include "probes/infiniband/port_state.h"
#include "probes/infiniband/sweep.h"

namespace fabscope::infiniband {
namespace {

// What does not answer soon is left to the sweep.
Options in_a_hurry(Options options) {
  options.timeout /= 2;
  options.retries = std::min(options.retries, 2);
  return options;
}

class Rereader {
 public:
  Rereader(LocalPorts& local, const Options& options, const Chart& chart, const Listener& listener)
      : way_(chart.open(local), in_a_hurry(options)),
        listener_(listener),
        result_{chart},
        time_(listener.clock()) {}

  Reread run(std::set<std::size_t> wanted) {
    // A route may cross the very cable that was pulled. The switches on it then show where.
    constexpr int kRounds = 3;
    for (int round = 0; round < kRounds && !wanted.empty(); ++round) {
      for (const std::size_t place : wanted) read_switch(place);
      way_.pipelines.run({listener_.stop}, "");
      wanted = what_follows(wanted);
    }
    result_.needs_sweep |= !wanted.empty() || cables_lost_ > 1;
    deliver(
        [](const Port& port) { return port.state == PortState::down || port.state == PortState::disabled; });
    for (const auto& [place, node] : read_) meet_neighbours(place, *node);
    way_.pipelines.run({listener_.stop}, "");
    if (has_joined_) result_.chart.cut({});
    deliver([](const Port& port) { return has_signal(port.state) && port.remote; });
    return std::move(result_);
  }

 private:
  template <class Take>
  void ask(const Node& node, const Route& route, Attribute attribute, std::size_t port, Take take) {
    way_.pipelines.smps.add(
        {.node = node.index,
         .make = [this, route, attribute, port] { return smp_request(route, attribute, port, way_.m_key); },
         .done =
             [take](Outcome outcome, const Mad& reply) {
               if (outcome == Outcome::answered) take(reply);
             },
         .to_neighbour = route != node.route,
         .is_brief = true});
  }

  void read_switch(std::size_t place) {
    const Chart::Switch& known = result_.chart.switches[place];
    if (!known.route) return;
    Node& node = survey_.nodes.emplace_back(Node{survey_.nodes.size(), known.info, *known.route});
    node.ports.resize(known.cables.size());
    ask(node, node.route, Attribute::node_info, 0, [this, place, &node](const Mad& identity) {
      if (decode_node_info(identity).guid != node.info.guid) return;
      ask(node, node.route, Attribute::port_info, 0, [this, place, &node](const Mad& own) {
        node.ports[0].info = decode_port_info(own);
        read_[place] = &node;
        for (std::size_t number = 1; number < node.ports.size(); ++number) {
          ask(node, node.route, Attribute::port_info, number, [this, &node, number](const Mad& reply) {
            node.ports[number].subnet = 0;
            take_port_info(way_.pipelines.smps, node, number, reply, way_.m_key, [](Outcome) {});
          });
        }
      });
    });
  }

  // The far end of a cable that is down may have been switched off, which is no fault.
  std::set<std::size_t> what_follows(const std::set<std::size_t>& asked) {
    Chart& chart = result_.chart;
    std::set<std::size_t> next;
    Chart::Ports down;
    for (const std::size_t place : asked) {
      Node* const* node = value_at(read_, place);
      if (!node) {
        const std::vector<std::size_t> way = chart.way_to(place);
        next.insert(way.begin(), way.end());
        next.insert(place);
        continue;
      }
      for (std::size_t number = 1; number < (*node)->ports.size(); ++number) {
        const std::optional<PortInfo>& info = (*node)->ports[number].info;
        const Chart::Cable& cable = chart.switches[place].cables[number];
        result_.needs_sweep |= !info;
        if (!info || has_signal(info->state) || cable.guid == 0 || down.contains({cable.far, cable.far_port}))
          continue;
        down.emplace(place, number);
        if (cable.far != Chart::kNone) next.insert(cable.far);
      }
    }
    cables_lost_ += down.size();
    if (!down.empty()) chart.cut(down);
    std::erase_if(next, [&](std::size_t place) { return read_.contains(place); });
    return next;
  }

  void meet_neighbours(std::size_t place, Node& node) {
    for (std::size_t number = 1; number < node.ports.size(); ++number) {
      NodePort& port = node.ports[number];
      if (!port.info || !has_signal(port.info->state) || node.route.size() >= kMaxHops) continue;
      ask(node, node.route + static_cast<std::uint8_t>(number), Attribute::node_info, 0,
          [this, place, number, &port](const Mad& reply) {
            const NodeInfo far = decode_node_info(reply);
            port.peer = &neighbours_.emplace_back(Node{.info = far});
            port.peer_port = far.local_port;
            if (port.info->state == PortState::init) result_.activating.insert(place);
            if (port.info->state != PortState::up ||
                far.guid == result_.chart.switches[place].cables[number].guid)
              return;
            result_.needs_sweep = true;
            has_joined_ |= result_.chart.join(place, static_cast<std::uint8_t>(number), far);
          });
    }
  }

  template <class Test>
  void deliver(Test is_wanted) {
    Snapshot partial{.time = time_, .complete = false, .partial = true};
    for (Device& device : devices_of(survey_)) {
      std::erase_if(device.ports, std::not_fn(is_wanted));
      if (!device.ports.empty()) partial.devices.push_back(std::move(device));
    }
    if (!partial.devices.empty() && !listener_.stop.stop_requested()) listener_.deliver(std::move(partial));
  }

  Way way_;
  const Listener& listener_;
  Reread result_;
  Time time_;
  Survey survey_;
  std::deque<Node> neighbours_;
  std::map<std::size_t, Node*> read_;  // by place
  std::size_t cables_lost_ = 0;
  bool has_joined_ = false;
};

}  // namespace

Reread reread(LocalPorts& local, const Options& options, const Chart& chart,
              const std::set<std::size_t>& switches, const Listener& listener) {
  return Rereader(local, options, chart, listener).run(switches);
}

}  // namespace fabscope::infiniband
