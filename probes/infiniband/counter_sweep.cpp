#include "probes/infiniband/counter_sweep.h"

#include <fmt/core.h>

#include <memory>
#include <set>
#include <utility>

namespace fabscope::infiniband {
namespace {

// The two replies for one port.
struct Replies {
  std::optional<Mad> narrow;
  std::optional<Mad> wide;
  int awaited = 0;
};

bool is_wanted(const NodePort& port, int subnet) {
  return port.subnet == subnet && port.info && has_signal(port.info->state);
}

// The narrow counters that have no wide twin to rely on. Waits move all the time on a busy fabric.
Counters errors_in(const Mad& narrow, const CounterSupport& support) {
  const std::uint64_t traffic = bit_of(Counter::tx_bytes) | bit_of(Counter::rx_bytes) |
                                bit_of(Counter::tx_packets) | bit_of(Counter::rx_packets);
  return decode_counters(
             &narrow, nullptr,
             {.xmit_wait = support.xmit_wait && !support.extended_errors, .qp1_dropped = support.qp1_dropped})
      .only(~traffic);
}

// A sum that is pinned, or less than its parts, would not move with them.
bool can_vouch(const Counters& sums, const Node& node, const CounterSupport& support) {
  std::array<std::uint64_t, names(Counter{}).size()> parts{};
  for (const NodePort& port : node.ports) {
    if (!port.narrow) continue;
    errors_in(narrow_reply(*port.narrow), support).for_each([&](Counter counter, Count count) {
      parts.at(static_cast<std::size_t>(counter)) += count.value;
    });
  }
  bool whole = !sums.any_saturated();
  sums.for_each([&](Counter counter, Count count) {
    whole &= count.value >= parts.at(static_cast<std::size_t>(counter));
  });
  return whole;
}

// The sums leave out the waits of a node with wide counters, so those must really be counting.
bool is_worth_keeping(const Replies& replies, const Counters& counters, const CounterSupport& support) {
  if (!replies.narrow || !replies.wide) return false;
  const Mad zeros{};
  return !support.extended_errors ||
         decode_counters(&zeros, &*replies.wide, support).get(Counter::xmit_wait) ==
             counters.get(Counter::xmit_wait);
}

}  // namespace

// Some adapters offer 64-bit error counters of which one stays at 0, so a switch's must earn this.
bool has_whole_wide_errors(const Node& node) {
  return node.is_switch() && node.wide_errors_count && !node.wide_error_is_dead;
}

void judge_wide_errors(Node& node, const Mad& wide, const Counters& of_both, const CounterSupport& support) {
  const Mad zeros{};
  decode_counters(&zeros, &wide, support).for_each([&](Counter counter, Count count) {
    node.wide_errors_count |= is_error(counter) && count.value > 0;
    node.wide_error_is_dead |= count.value == 0 && of_both.value_or_zero(counter) > 0;
  });
}

void CounterSweep::add(Node& node, std::uint8_t managing) {
  std::vector<std::uint8_t> ports;
  for (std::size_t number = 1; number < node.ports.size(); ++number) {
    if (node.managing_port(number) == managing && is_wanted(node.ports[number], subnet_))
      ports.push_back(static_cast<std::uint8_t>(number));
  }
  if (ports.empty() || node.duplicate) return;
  const auto& info = node.ports[managing].info;
  Agent& agent = agents_.emplace_back(
      Agent{agents_.size(), &node, managing, info ? info->lid : std::uint16_t{0}, std::move(ports)});
  if (!is_unicast(agent.lid)) return give_up(agent, "no_lid", "it has no LID");
  if (managing != 0 && info->state != PortState::up)
    return give_up(agent, "inactive", "its port is not activated");
  if (node.is_recalled && !survey_.is_repeat) return;
  if (!node.support || !survey_.is_repeat) return read_support(agent);
  agent.support = *node.support;
  read_sums(agent);
}

void CounterSweep::drop_shared_lids() {
  // The planes of an XDR port share its LID and its GUID.
  std::unordered_map<std::uint16_t, std::set<std::pair<const Node*, std::uint64_t>>> owners;
  for (const Agent& agent : agents_)
    owners[agent.lid].emplace(agent.node, agent.node->ports[agent.managing].guid);
  for (Agent& agent : agents_) {
    if (!is_unicast(agent.lid) || owners.at(agent.lid).size() == 1) continue;
    agent.node->drop_counters(agent.managing);
    agent.reported = false;
    give_up(agent, "duplicate_lid", "another port has the same LID");
  }
}

void CounterSweep::ask(Agent& agent, Attribute attribute, std::uint8_t port, decltype(Request::done) done) {
  pipeline_.add({.node = agent.index,
                 .address = general_address(agent.lid),
                 .make = [attribute, port] { return performance_request(attribute, port); },
                 .done = std::move(done)});
}

void CounterSweep::report(Agent& agent, std::string_view code, std::string_view why) {
  if (std::exchange(agent.reported, true)) return;
  survey_.problems.push_back({std::string(code), agent.node, agent.managing, "could not read counters of",
                              fmt::format(": {}", why)});
}

void CounterSweep::give_up(Agent& agent, std::string_view code, std::string_view why) {
  for (const std::uint8_t port : agent.ports) agent.node->ports[port].counters_unread = true;
  report(agent, code, why);
}

void CounterSweep::read_support(Agent& agent) {
  ask(agent, Attribute::class_port_info, 0, [this, &agent](Outcome outcome, const Mad& reply) {
    if (outcome == Outcome::answered) {
      agent.support = decode_counter_support(reply);
    } else if (outcome != Outcome::unsupported) {
      return give_up(agent, outcome_code(outcome), outcome_text(outcome));
    }
    read_sums(agent);
  });
}

// One query tells that none of a switch's ports has a new error.
void CounterSweep::read_sums(Agent& agent) {
  const auto read_ports = [this, &agent] {
    read_port(agent, 0);
    read_port(agent, 1);
  };
  const CounterSupport& support = agent.support;
  if (!survey_.is_of_series || !agent.node->is_switch() || !support.all_ports || !support.extended)
    return read_ports();
  ask(agent, Attribute::port_counters, kAllPorts, [&agent, read_ports](Outcome outcome, const Mad& reply) {
    Node& node = *agent.node;
    const Counters before = std::exchange(
        node.error_sums, outcome == Outcome::answered ? errors_in(reply, agent.support) : Counters{});
    const bool stand = !before.empty() && node.error_sums == before;
    // Sums that have overflowed cannot vouch for the ports, but still show if a wide counter is dead.
    agent.is_wide_only = stand && agent.support.extended_errors && has_whole_wide_errors(node);
    agent.errors_stand = stand && !agent.is_wide_only && can_vouch(before, node, agent.support);
    read_ports();
  });
}

// Two ports of a node are under way at a time, so few replies wait in memory for their other half.
void CounterSweep::read_port(Agent& agent, std::size_t position) {
  if (position >= agent.ports.size()) return;
  const auto replies = std::make_shared<Replies>();
  const std::optional<NarrowValues> kept = std::exchange(agent.node->ports[agent.ports[position]].narrow, {});
  if (kept && agent.errors_stand && agent.support.extended) replies->narrow = narrow_reply(*kept);
  if (agent.is_wide_only && agent.support.extended_errors) replies->narrow = Mad{};
  for (const Attribute attribute : {Attribute::port_counters, Attribute::port_counters_extended}) {
    const bool wide = attribute == Attribute::port_counters_extended;
    const bool needs_wide = survey_.errors_only ? agent.support.extended_errors : agent.support.extended;
    if (wide ? !needs_wide : replies->narrow.has_value()) continue;
    ++replies->awaited;
    ask(agent, attribute, agent.ports[position],
        [this, &agent, position, replies, wide](Outcome outcome, const Mad& reply) {
          NodePort& port = agent.node->ports[agent.ports[position]];
          if (outcome == Outcome::answered) {
            (wide ? replies->wide : replies->narrow) = reply;
          } else if (wide && outcome == Outcome::unsupported) {
            if (agent.is_wide_only) replies->narrow.reset();
            agent.support.extended = agent.support.unicast_multicast = agent.support.extended_errors = false;
          } else {
            port.counters_unread = true;
            report(agent, outcome_code(outcome), outcome_text(outcome));
          }
          if (--replies->awaited > 0) return;
          port.counters = decode_counters(replies->narrow ? &*replies->narrow : nullptr,
                                          replies->wide ? &*replies->wide : nullptr, agent.support);
          if (survey_.is_of_series && agent.node->is_switch() && agent.support.extended_errors &&
              replies->wide && !agent.is_wide_only)
            judge_wide_errors(*agent.node, *replies->wide, port.counters, agent.support);
          if (!agent.is_wide_only && !agent.node->error_sums.empty() &&
              is_worth_keeping(*replies, port.counters, agent.support))
            port.narrow = narrow_values(*replies->narrow);
          port.counted = pipeline_.now();
          agent.node->support = agent.support;
          read_port(agent, position + 2);
        });
  }
}

void mark_counters_unread(Survey& survey, int subnet) {
  for (Node& node : survey.nodes) {
    for (NodePort& port : node.ports) port.counters_unread |= is_wanted(port, subnet);
  }
}

}  // namespace fabscope::infiniband
