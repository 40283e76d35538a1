#include "probes/infiniband/discovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/ranges.h"
#include "probes/infiniband/counter_sweep.h"
#include "probes/infiniband/port_state.h"

namespace fabscope::infiniband {
namespace {

class Discovery {
 public:
  Discovery(Pipelines& pipelines, Survey& survey, int subnet, std::uint64_t m_key, Survey* known)
      : pipelines_(pipelines), survey_(survey), subnet_(subnet), m_key_(m_key), known_(known) {}

  Origin run(const SweepControl& control) {
    const Origin origin = read_origin(control);
    if (origin.result != Origin::Result::discovered) return origin;
    if (origin.activated) counters_.emplace(pipelines_.counters, survey_, subnet_);
    Node& node = arrive(origin.info, {});
    if (!node.is_switch()) look_behind(node, origin.info.local_port, {});
    pipelines_.run(control, "sweeping");
    if (counters_) {
      counters_->drop_shared_lids();
    } else {
      mark_counters_unread(survey_, subnet_);
    }
    return origin;
  }

 private:
  // The kernel's own record of the port's state may lag, so the port itself is asked.
  Origin read_origin(const SweepControl& control) {
    Origin origin;
    const auto ask = [&](Attribute attribute, std::uint8_t port) {
      std::optional<Mad> answer;
      pipelines_.smps.add({.make = [&] { return smp_request({}, attribute, port, m_key_); },
                           .done =
                               [&](Outcome outcome, const Mad& reply) {
                                 if (outcome == Outcome::answered) answer = reply;
                               }});
      pipelines_.run(control, "sweeping");
      return answer;
    };
    const auto node_info = ask(Attribute::node_info, 0);
    if (!node_info) return origin;
    const NodeInfo& info = origin.info = decode_node_info(*node_info);
    const auto known = survey_.by_guid.find(info.guid);
    const bool is_switch = kind_of(info.type) == Kind::network_switch;
    if (info.guid == 0) {
      origin.result = Origin::Result::zero_guid;
    } else if (known != survey_.by_guid.end() && info.local_port < known->second->ports.size() &&
               known->second->ports[info.local_port].subnet >= 0) {
      origin.result = Origin::Result::already_covered;
    } else if (const auto port_info = ask(Attribute::port_info, is_switch ? 0 : info.local_port)) {
      const PortInfo own = decode_port_info(*port_info);
      origin.result =
          is_switch || has_signal(own.state) ? Origin::Result::discovered : Origin::Result::port_down;
      origin.activated = own.lid != 0 && (is_switch || own.state == PortState::up);
    }
    return origin;
  }

  template <class Done>
  void ask(Node& node, std::uint8_t port, Attribute attribute, Done done) {
    const std::uint8_t modifier = attribute == Attribute::node_description ? 0 : port;
    pipelines_.smps.add(
        {.node = node.index,
         .make = [this, &node, port, attribute,
                  modifier] { return smp_request(node.route_to(port), attribute, modifier, m_key_); },
         .done = std::move(done)});
  }

  void report(Outcome outcome, Node& node, std::size_t port, const char* what) {
    node.changed = true;
    report_unread(survey_, outcome, node, port, what);
  }

  Node& arrive(const NodeInfo& info, const Route& route) {
    Node*& known = survey_.by_guid[info.guid];
    const bool is_new = known == nullptr;
    if (is_new) known = &survey_.nodes.emplace_back(Node{survey_.nodes.size(), info, route});
    Node& node = *known;
    if (is_new) node.ports.resize(std::max(info.port_count, info.local_port) + 1);
    if (info.local_port >= node.ports.size() || info.type != node.info.type) {
      mark_duplicate(node);
      return node;
    }

    const std::uint8_t managing = node.managing_port(info.local_port);
    NodePort& port = node.ports[managing];
    if (port.subnet >= 0) return node;
    port.guid = info.port_guid;
    port.route = route;
    port.subnet = subnet_;
    if (const Node* old = is_new ? known_of(node) : nullptr) {
      node.description = old->description;
    } else if (is_new) {
      ask(node, managing, Attribute::node_description, [this, &node](Outcome outcome, const Mad& reply) {
        if (outcome != Outcome::answered) return report(outcome, node, 0, "the description of");
        node.description = decode_description(reply);
      });
    }
    read_port(node, managing);
    return node;
  }

  // The node as the last walk had it, unless it has changed since.
  Node* known_of(const Node& node) const {
    Node* const* known = known_ ? value_at(known_->by_guid, node.info.guid) : nullptr;
    return known && !(*known)->changed && (*known)->ports.size() == node.ports.size() ? *known : nullptr;
  }

  // The same of a port. A cable that is to carry the routes to a switch is always tried.
  const NodePort* recall(const Node& node, std::uint8_t number) const {
    const Node* known = known_of(node);
    if (!known || number == 0 || !known->ports[number].info) return nullptr;
    const NodePort& port = known->ports[number];
    if (!port.peer) return has_signal(port.info->state) ? nullptr : &port;
    const bool is_reached = !port.peer->is_switch() || survey_.by_guid.contains(port.peer->info.guid);
    return is_reached && !port.peer->changed ? &port : nullptr;
  }

  void read_port(Node& node, std::uint8_t number) {
    const auto make = [this, &node, number]() -> std::optional<Mad> {
      const NodePort* known = recall(node, number);
      if (!known) return smp_request(node.route_to(number), Attribute::port_info, number, m_key_);
      node.ports[number].info = known->info;
      go_on_from(node, number);
      return std::nullopt;
    };
    const auto done = [this, &node, number](Outcome outcome, const Mad& reply) {
      if (Node* known = known_of(node);
          known && (outcome != Outcome::answered || !is_as_known(reply, *known, number)))
        mark_changed(*known, number);
      if (outcome != Outcome::answered) {
        survey_.lossy_route |= outcome == Outcome::timeout;
        report(outcome, node, number, "the state of");
        return go_on_from(node, number);
      }
      take_port_info(pipelines_.smps, node, number, reply, m_key_, [this, &node, number](Outcome speed) {
        if (speed != Outcome::answered) report(speed, node, number, "the speed of");
        go_on_from(node, number);
      });
    };
    pipelines_.smps.add({.node = node.index, .make = make, .done = done});
  }

  void go_on_from(Node& node, std::uint8_t number) {
    const std::optional<PortInfo>& info = node.ports[number].info;
    if (number == 0) {  // it comes first, since it says how to read the others
      if (!info || !info->has_state_table || !survey_.is_of_series) return read_ports(node);
      // Before the ports, so that whatever changes after them shows in the next table.
      return ask(node, 0, Attribute::port_state_table, [this, &node](Outcome outcome, const Mad& reply) {
        if (outcome == Outcome::answered) node.state_table = decode_block(reply);
        if (Node* known = known_of(node)) known->changed = known->state_table != node.state_table;
        read_ports(node);
      });
    }
    if (node.is_switch() && info && has_signal(info->state)) look_behind(node, number, node.route);
    if (!counters_ || (node.is_switch() && --node.ports_awaited > 0)) return;
    if (const Node* known = known_of(node)) take_counters(node, *known, node.managing_port(number));
    counters_->add(node, node.managing_port(number));
  }

  // The first port shows whether the switch's labels can be read at all.
  void read_label(Node& node, std::size_t number, unsigned block) {
    static constexpr unsigned kLastBlock = 3;
    const auto done = [this, &node, number, block](Outcome outcome, const Mad& reply) {
      if (outcome != Outcome::answered) return;
      const Hierarchy found = decode_hierarchy(reply);
      if (found.label.empty()) {
        if (block < std::min(found.last_block, kLastBlock)) read_label(node, number, block + 1);
        return;
      }
      node.ports[number].label = found.label;
      for (std::size_t other = 2; number == 1 && other < node.ports.size(); ++other)
        read_label(node, other, block);
    };
    pipelines_.smps.add({.node = node.index,
                         .make =
                             [this, &node, number, block] {
                               return smp_request(node.route, Attribute::hierarchy_info, block << 8 | number,
                                                  m_key_);
                             },
                         .done = done,
                         .is_brief = true});
  }

  void read_labels(Node& node) {
    if (!node.ports[0].info || !node.ports[0].info->has_hierarchy || node.ports.size() < 2) return;
    const Node* known = known_of(node);
    if (!known) return read_label(node, 1, 0);
    for (std::size_t port = 1; port < node.ports.size(); ++port)
      node.ports[port].label = known->ports[port].label;
  }

  void read_ports(Node& node) {
    for (std::size_t port = 1; port < node.ports.size(); ++port) {
      node.ports[port].subnet = subnet_;
      ++node.ports_awaited;
      read_port(node,
                static_cast<std::uint8_t>(survey_.highest_port_first ? node.ports.size() - port : port));
    }
    read_labels(node);
  }

  // They have just been read by the recheck that found the change.
  static void take_counters(Node& node, const Node& known, std::uint8_t managing) {
    node.is_recalled = true;
    node.support = known.support;
    node.error_sums = known.error_sums;
    node.wide_errors_count = known.wide_errors_count;
    node.wide_error_is_dead = known.wide_error_is_dead;
    for (std::size_t number = 1; number < node.ports.size(); ++number) {
      if (node.managing_port(number) != managing) continue;
      const NodePort& old = known.ports[number];
      NodePort& port = node.ports[number];
      std::tie(port.counters, port.counters_unread, port.narrow, port.counted) =
          std::tie(old.counters, old.counters_unread, old.narrow, old.counted);
    }
  }

  void look_behind(Node& node, std::uint8_t number, Route route) {
    if (node.ports[number].peer) return;
    if (route.size() >= kMaxHops) {
      survey_.complete = survey_.repeatable = false;
      survey_.problems.push_back({"too_far", &node, number, "the node behind", " is more than 63 hops away"});
      return;
    }
    route.push_back(number);
    pipelines_.smps.add({.node = node.index,
                         // By now the link may have been found from its other end.
                         .make = [this, &node, number, route]() -> std::optional<Mad> {
                           if (node.ports[number].peer) return std::nullopt;
                           const NodePort* known = recall(node, number);
                           if (!known || !known->peer)
                             return smp_request(route, Attribute::node_info, 0, m_key_);
                           NodeInfo info = known->peer->info;
                           info.local_port = known->peer_port;
                           info.port_guid =
                               known->peer->ports[known->peer->managing_port(info.local_port)].guid;
                           meet(node, number, info, route);
                           return std::nullopt;
                         },
                         .done =
                             [this, &node, number, route](Outcome outcome, const Mad& reply) {
                               if (outcome != Outcome::answered)
                                 return report_unread(survey_, outcome, node, number, kNeighbour);
                               meet(node, number, decode_node_info(reply), route);
                             },
                         .to_neighbour = true});
  }

  void meet(Node& node, std::uint8_t number, const NodeInfo& info, const Route& route) {
    if (info.guid == 0 || info.local_port == 0) {
      survey_.complete = survey_.repeatable = false;
      survey_.problems.push_back({"zero_guid", &node, number, "the node behind",
                                  info.guid == 0 ? " has a GUID of zero" : " gives no port number"});
      return;
    }
    Node& far = arrive(info, route);
    if (info.local_port >= far.ports.size()) return;
    NodePort& near_port = node.ports[number];
    NodePort& far_port = far.ports[info.local_port];
    // What was recalled of it is out of date.
    if (known_ && far_port.info && !has_signal(far_port.info->state) && known_of(far))
      survey_.repeatable = false;
    // One port cannot have two partners: its GUID is answering from two places.
    if (far_port.peer && (far_port.peer != &node || far_port.peer_port != number)) return mark_duplicate(far);
    if (near_port.peer && (near_port.peer != &far || near_port.peer_port != info.local_port)) {
      return mark_duplicate(node);
    }
    std::tie(near_port.peer, near_port.peer_port) = std::pair(&far, info.local_port);
    std::tie(far_port.peer, far_port.peer_port) = std::pair(&node, number);
  }

  void mark_duplicate(Node& node) {
    if (std::exchange(node.duplicate, true)) return;
    survey_.complete = survey_.repeatable = false;
    survey_.problems.push_back(
        {"duplicate_guid", &node, 0, "two nodes answer with the GUID of", "; neither is read"});
  }

  Pipelines& pipelines_;
  Survey& survey_;
  int subnet_;
  std::uint64_t m_key_;
  Survey* known_;
  std::optional<CounterSweep> counters_;
};

}  // namespace

void report_unread(Survey& survey, Outcome outcome, const Node& node, std::size_t port, const char* what) {
  survey.complete = false;
  survey.problems.push_back({std::string(outcome_code(outcome)), &node, port,
                             fmt::format("could not read {}", what),
                             fmt::format(": {}", outcome_text(outcome))});
}

Origin discover(Pipelines& pipelines, Survey& survey, int subnet, std::uint64_t m_key,
                const SweepControl& control, Survey* known) {
  return Discovery(pipelines, survey, subnet, m_key, known).run(control);
}

void confirm_lids(Pipelines& pipelines, Survey& survey, int subnet, std::uint64_t m_key,
                  const SweepControl& control, const std::function<bool(const Node&)>& wanted) {
  for (Node& node : survey.nodes) {
    if (wanted && !wanted(node)) continue;
    for (std::size_t number = 1; number < node.ports.size(); ++number) {
      if (node.ports[number].subnet != subnet || node.ports[number].counters.empty()) continue;
      const std::uint8_t managing = node.managing_port(number);
      pipelines.smps.add({.node = node.index,
                          .make =
                              [&node, managing, m_key] {
                                return smp_request(node.route_to(managing), Attribute::port_info, managing,
                                                   m_key);
                              },
                          .done =
                              [&survey, &node, managing](Outcome outcome, const Mad& reply) {
                                const bool answered = outcome == Outcome::answered;
                                if (answered && decode_port_info(reply).lid == node.ports[managing].info->lid)
                                  return;
                                node.drop_counters(managing);
                                node.changed = true;
                                survey.problems.push_back(
                                    {answered ? "lid_changed" : std::string(outcome_code(outcome)), &node,
                                     managing, "the LID of",
                                     answered ? " changed during the sweep, so its counters were dropped"
                                              : " could not be confirmed, so its counters were dropped"});
                              }});
      if (node.is_switch()) break;
    }
  }
  pipelines.run(control, "confirming LIDs");
}

}  // namespace fabscope::infiniband
