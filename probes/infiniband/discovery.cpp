#include "probes/infiniband/discovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "probes/infiniband/counter_sweep.h"

namespace fabscope::infiniband {
namespace {

// Other devices may log an error for a vendor attribute.
bool may_run_fdr10(const NodeInfo& node) {
  constexpr std::uint32_t kMellanox = 0x2c9;
  constexpr std::uint32_t kBull = 0x119f;
  const auto within = [&](int first, int last) { return node.product >= first && node.product <= last; };
  return node.vendor == kBull ||
         (node.vendor == kMellanox &&
          (within(0x1003, 0x101b) || within(0xc738, 0xc73b) || within(0xcf08, 0xcf09) ||
           node.product == 0xc839 || node.product == 0xcb20 || node.product == 0xd2f0 ||
           node.product == 0xa2d2));
}

class Discovery {
 public:
  Discovery(Pipelines& pipelines, Survey& survey, int subnet, std::uint64_t m_key)
      : pipelines_(pipelines), survey_(survey), subnet_(subnet), m_key_(m_key) {}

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

  void report(Outcome outcome, const Node& node, std::size_t port, const char* what) {
    survey_.repeatable = false;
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
    if (is_new) {
      ask(node, managing, Attribute::node_description, [this, &node](Outcome outcome, const Mad& reply) {
        if (outcome != Outcome::answered) return report(outcome, node, 0, "the description of");
        node.description = decode_description(reply);
      });
    }
    read_port(node, managing);
    return node;
  }

  void read_port(Node& node, std::uint8_t number) {
    ask(node, number, Attribute::port_info, [this, &node, number](Outcome outcome, const Mad& reply) {
      if (outcome == Outcome::answered) {
        take_port_info(node, number, decode_port_info(reply));
      } else {
        survey_.lossy_route |= outcome == Outcome::timeout;
        report(outcome, node, number, "the state of");
      }
      // Port 0 comes first, since it says how to read the others.
      for (std::size_t port = 1; number == 0 && port < node.ports.size(); ++port) {
        node.ports[port].subnet = subnet_;
        ++node.ports_awaited;
        read_port(node,
                  static_cast<std::uint8_t>(survey_.highest_port_first ? node.ports.size() - port : port));
      }
      const bool last = !node.is_switch() || (number != 0 && --node.ports_awaited == 0);
      if (last && counters_) counters_->add(node, node.managing_port(number));
    });
  }

  void take_port_info(Node& node, std::uint8_t number, const PortInfo& info) {
    NodePort& port = node.ports[number];
    port.info = info;
    if (number == 0 || !has_signal(info.state)) return;
    const auto& managing = node.ports[node.managing_port(number)].info;
    port.speed_unread = !managing;
    if (managing) drop_undefined_speeds(*port.info, *managing);
    const Speeds& speeds = port.info->active.speeds;
    constexpr std::uint64_t kQdr = 4;
    if (speeds.base == kQdr && speeds.extended == 0 && speeds.extended2 == 0 && may_run_fdr10(node.info)) {
      ask(node, number, Attribute::mellanox_port_info,
          [this, &node, number](Outcome outcome, const Mad& reply) {
            if (outcome == Outcome::answered) return add_fdr10(reply, *node.ports[number].info);
            if (outcome == Outcome::unsupported || outcome == Outcome::refused) return;
            node.ports[number].speed_unread = true;
            report(outcome, node, number, "the speed of");
          });
    }
    if (node.is_switch()) look_behind(node, number, node.route);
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
                           return smp_request(route, Attribute::node_info, 0, m_key_);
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
                const SweepControl& control) {
  return Discovery(pipelines, survey, subnet, m_key).run(control);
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
