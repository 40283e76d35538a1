#include "probes/infiniband/counter_sweep.h"

#include <fmt/core.h>

#include <memory>
#include <utility>

namespace fabscope::infiniband {
namespace {

// What answers counter queries at one LID: a switch, or one port of an adapter.
struct Agent {
  Node* node = nullptr;
  std::uint8_t managing = 0;
  std::uint16_t lid = 0;
  std::vector<std::uint8_t> ports;
  CounterSupport support;
  bool reported = false;
};

bool is_wanted(const NodePort& port, int subnet) {
  return port.subnet == subnet && port.info && has_signal(port.info->state);
}

std::vector<Agent> find_agents(Survey& survey, int subnet) {
  std::vector<Agent> agents;
  for (Node& node : survey.nodes) {
    for (std::size_t number = 1; number < node.ports.size() && !node.duplicate; ++number) {
      if (!is_wanted(node.ports[number], subnet)) continue;
      const std::uint8_t managing = node.managing_port(number);
      if (agents.empty() || agents.back().node != &node || agents.back().managing != managing) {
        const auto& info = node.ports[managing].info;
        agents.push_back({&node, managing, info ? info->lid : std::uint16_t{0}});
      }
      agents.back().ports.push_back(static_cast<std::uint8_t>(number));
    }
  }
  return agents;
}

class CounterSweep {
 public:
  CounterSweep(Pipeline& pipeline, Survey& survey, int subnet)
      : pipeline_(pipeline), survey_(survey), agents_(find_agents(survey, subnet)) {}

  void run(const SweepControl& control) {
    constexpr std::uint16_t kLastUnicastLid = 0xbfff;
    std::unordered_map<std::uint16_t, int> owners;
    for (const Agent& agent : agents_) ++owners[agent.lid];
    for (Agent& agent : agents_) {
      if (agent.lid == 0 || agent.lid > kLastUnicastLid) {
        give_up(agent, "no_lid", "it has no LID");
      } else if (owners.at(agent.lid) > 1) {
        give_up(agent, "duplicate_lid", "another port has the same LID");
      } else if (agent.managing != 0 && agent.node->ports[agent.managing].info->state != PortState::up) {
        give_up(agent, "inactive", "its port is not activated");
      } else {
        read_support(agent);
      }
    }
    pipeline_.run(control, "reading counters");
  }

 private:
  // The two replies for one port.
  struct Replies {
    std::optional<Mad> narrow;
    std::optional<Mad> wide;
    int awaited = 0;
  };

  template <class Done>
  void ask(Agent& agent, Attribute attribute, std::uint8_t port, Done done) {
    pipeline_.add({.node = static_cast<std::size_t>(&agent - agents_.data()),
                   .address = performance_address(agent.lid),
                   .make = [attribute, port] { return performance_request(attribute, port); },
                   .done = std::move(done)});
  }

  void report(Agent& agent, std::string_view code, std::string_view why) {
    if (std::exchange(agent.reported, true)) return;
    survey_.problems.push_back({std::string(code), agent.node, agent.managing, "could not read counters of",
                                fmt::format(": {}", why)});
  }

  void give_up(Agent& agent, std::string_view code, std::string_view why) {
    for (const std::uint8_t port : agent.ports) agent.node->ports[port].counters_unread = true;
    report(agent, code, why);
  }

  void read_support(Agent& agent) {
    ask(agent, Attribute::class_port_info, 0, [this, &agent](Outcome outcome, const Mad& reply) {
      if (outcome == Outcome::answered) {
        agent.support = decode_counter_support(reply);
      } else if (outcome != Outcome::unsupported) {
        return give_up(agent, outcome_code(outcome), outcome_text(outcome));
      }
      read_port(agent, 0);
      read_port(agent, 1);
    });
  }

  // Two ports of a node are under way at a time, so few replies wait in memory for their other half.
  void read_port(Agent& agent, std::size_t position) {
    if (position >= agent.ports.size()) return;
    const auto replies = std::make_shared<Replies>();
    for (const Attribute attribute : {Attribute::port_counters, Attribute::port_counters_extended}) {
      const bool wide = attribute == Attribute::port_counters_extended;
      if (wide && !agent.support.extended) continue;
      ++replies->awaited;
      ask(agent, attribute, agent.ports[position],
          [this, &agent, position, replies, wide](Outcome outcome, const Mad& reply) {
            NodePort& port = agent.node->ports[agent.ports[position]];
            if (outcome == Outcome::answered) {
              (wide ? replies->wide : replies->narrow) = reply;
            } else if (wide && outcome == Outcome::unsupported) {
              agent.support.extended = agent.support.unicast_multicast = agent.support.extended_errors =
                  false;
            } else {
              port.counters_unread = true;
              report(agent, outcome_code(outcome), outcome_text(outcome));
            }
            if (--replies->awaited > 0) return;
            port.counters = decode_counters(replies->narrow ? &*replies->narrow : nullptr,
                                            replies->wide ? &*replies->wide : nullptr, agent.support);
            read_port(agent, position + 2);
          });
    }
  }

  Pipeline& pipeline_;
  Survey& survey_;
  std::vector<Agent> agents_;
};

}  // namespace

void read_counters(Pipeline& pipeline, Survey& survey, int subnet, const SweepControl& control) {
  CounterSweep(pipeline, survey, subnet).run(control);
}

void mark_counters_unread(Survey& survey, int subnet) {
  for (Node& node : survey.nodes) {
    for (NodePort& port : node.ports) port.counters_unread |= is_wanted(port, subnet);
  }
}

}  // namespace fabscope::infiniband
