#include "probes/infiniband/control.h"

#include <fmt/core.h>

#include <deque>
#include <map>
#include <thread>

namespace fabscope::infiniband {
namespace {

using Found = Sweep::Found;

// Long enough for the far end to notice.
constexpr Duration kOffFor = std::chrono::seconds{1};

PortResult failure(const char* what, Outcome outcome) {
  return {false, fmt::format("{}: {}", what, outcome_text(outcome))};
}

// A route to the port that does not cross its own cable, if there is one.
std::optional<Route> route_around(const Sweep::Entry& subnet, const Found& target) {
  if (subnet.origin == target.node && (target.node->is_switch() || subnet.origin_port == target.number))
    return Route{};
  if (!target.node->is_switch()) return std::nullopt;
  std::map<const Node*, Route> routes{{subnet.origin, {}}};
  for (std::deque<const Node*> queue{subnet.origin}; !queue.empty(); queue.pop_front()) {
    const Node& node = *queue.front();
    if (&node == target.node) return routes.at(&node);
    for (std::size_t number = 1; number < node.ports.size() && routes.at(&node).size() < kMaxHops; ++number) {
      const NodePort& port = node.ports[number];
      const bool forwards = node.is_switch() || number == subnet.origin_port;
      if (!forwards || !port.peer || !port.peer->is_switch() ||
          (port.peer == target.node && port.peer_port == target.number))
        continue;
      if (routes.emplace(port.peer, routes.at(&node) + static_cast<std::uint8_t>(number)).second)
        queue.push_back(port.peer);
    }
  }
  return std::nullopt;
}

PortResult set_state(Way& way, const Route& route, const Found& target, PhysicalState state,
                     bool reply_comes) {
  // The wiring may have changed since the walk.
  const auto [named, identity] = way.call(smp_request(route, Attribute::node_info, 0, way.m_key));
  if (named != Outcome::answered) return failure("its node could not be reached", named);
  if (decode_node_info(identity).guid != target.node->info.guid)
    return {false, "another node answers where it was"};
  const auto [read, info] = way.call(smp_request(route, Attribute::port_info, target.number, way.m_key));
  if (read != Outcome::answered) return failure("its state could not be read", read);
  // Polling would take a live link down.
  if (reply_comes && state == PhysicalState::polling && decode_port_info(info).state != PortState::disabled)
    return {true, "it was not disabled"};
  const PortInfo& managing = *target.node->ports[target.node->managing_port(target.number)].info;
  const bool extended = managing.has_extended_speeds || managing.has_extended_speeds2;
  const Outcome set =
      way.call(physical_state_request(route, target.number, way.m_key, info, state, extended)).first;
  if (set == Outcome::timeout && !reply_comes) return {true, "sent; no answer can come back over that link"};
  if (set == Outcome::timeout) return {false, "no answer; does the fabric need an M_Key?"};
  if (set != Outcome::answered) return failure("it was not changed", set);
  if (!reply_comes) return {};
  const auto [confirmed, after] =
      way.call(smp_request(route, Attribute::port_info, target.number, way.m_key));
  if (confirmed != Outcome::answered) return failure("its state could not be read back", confirmed);
  if ((decode_port_info(after).state == PortState::disabled) != (state == PhysicalState::disabled))
    return {false, "it took the change and reads as before"};
  return {};
}

PortResult switch_port(const Sweep& sweep, const Found& target, const PortOrder& order) {
  const Sweep::Entry& subnet = sweep.subnets().at(target.port().subnet);
  const std::optional<Route> around = route_around(subnet, target);
  if (order.rehearsal) {
    if (order.verb == Verb::enable || !has_signal(target.port().info->state)) return {};
    if (!around)
      return {false,
              "that link is this machine's only way to the port, so it could not be enabled again from here"};
    const bool is_ours = (target.node == subnet.origin && !target.node->is_switch());
    return is_ours ? PortResult{false, "it is this machine's own way into the fabric"} : PortResult{};
  }
  Way way = sweep.open(target.port().subnet);
  const Route route = around.value_or(target.node->route_to(target.number));
  if (order.verb == Verb::enable) return set_state(way, route, target, PhysicalState::polling, true);
  // With no other way in, a bounce must be one request: Polling alone makes a link train again.
  if (order.verb == Verb::bounce && !around)
    return set_state(way, route, target, PhysicalState::polling, false);
  PortResult off = set_state(way, route, target, PhysicalState::disabled, around.has_value());
  if (order.verb == Verb::disable) return off;
  if (off.ok) std::this_thread::sleep_for(kOffFor);
  // Also after a failure, which may be of the reply alone.
  const PortResult on = set_state(way, route, target, PhysicalState::polling, true);
  return !off.ok ? off : on.ok ? on : PortResult{false, "it was disabled, and stays so: " + on.text};
}

void clear_port(Way& way, const Found& target, PortResult& result) {
  const Node& node = *target.node;
  const NodePort& port = target.port();
  if (!is_unicast(node.ports[node.managing_port(target.number)].info->lid) || port.counters_unread) {
    result = {false, "its counters cannot be reached"};
    return;
  }
  const CounterSupport support = node.support.value_or(CounterSupport{});
  for (const Attribute attribute : {Attribute::port_counters, Attribute::port_counters_extended}) {
    if (attribute == Attribute::port_counters_extended && !support.extended) continue;
    way.counter_query(node, target.number, clear_request(attribute, target.number, support.extended_errors),
                      [&result](Outcome outcome, const Mad&) {
                        if (outcome != Outcome::answered) result = failure("not cleared", outcome);
                      });
  }
}

}  // namespace

std::vector<PortResult> act(const Sweep& sweep, const PortOrder& order) {
  std::vector<PortResult> results(order.targets.size());
  std::map<int, std::vector<std::pair<Found, PortResult*>>> to_clear;  // by subnet
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::optional<Found> target = sweep.find(order.targets[i].port);
    if (!target) {
      results[i] = {order.rehearsal, "the sweep did not reach it"};
    } else if (order.verb != Verb::clear) {
      results[i] = switch_port(sweep, *target, order);
    } else if (!order.rehearsal) {
      to_clear[target->port().subnet].emplace_back(*target, &results[i]);
    }
  }
  for (const auto& [subnet, targets] : to_clear) {
    Way way = sweep.open(subnet);
    for (const auto& [target, result] : targets) clear_port(way, target, *result);
    way.pipelines.run({}, "clearing");
  }
  return results;
}

}  // namespace fabscope::infiniband
