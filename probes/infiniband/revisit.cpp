#include "probes/infiniband/revisit.h"

#include "probes/infiniband/counter_sweep.h"

namespace fabscope::infiniband {
namespace {

// A counter reply names no one, so the port is first asked who it is and which LID it has.
void revisit_port(Way& way, CounterSweep& counters, Node& node, std::uint8_t number) {
  const auto take_state = [&counters, &node, number](Outcome outcome, const Mad& reply) {
    if (outcome != Outcome::answered) return;
    PortInfo& info = *node.ports[number].info;
    const PortInfo now = decode_port_info(reply);
    info.lid = now.lid;
    info.state = now.state;
    counters.add(node, number);
  };
  const Route& route = node.route_to(number);
  way.smp(node, smp_request(route, Attribute::node_info, 0, way.m_key),
          [&way, &node, &route, number, take_state](Outcome outcome, const Mad& reply) {
            const NodeInfo info = decode_node_info(reply);
            if (outcome == Outcome::answered && info.guid == node.info.guid && info.local_port == number)
              way.smp(node, smp_request(route, Attribute::port_info, number, way.m_key), take_state);
          });
}

}  // namespace

Snapshot revisit(const Sweep& sweep, const std::set<std::string>& devices, const SweepControl& control) {
  Survey survey;
  for (const std::string& id : devices) {
    const Node* known = sweep.find_node(id);
    if (!known || known->is_switch()) continue;
    Node& node = survey.nodes.emplace_back(*known);
    node.index = survey.nodes.size() - 1;
    node.support.reset();
    for (NodePort& port : node.ports) port.counters = {};
  }
  for (int subnet = 0; subnet < std::ssize(sweep.subnets()) && !survey.nodes.empty(); ++subnet) {
    Way way = sweep.open(subnet);
    CounterSweep counters(way.pipelines.counters, survey, subnet);
    for (Node& node : survey.nodes) {
      for (std::size_t number = 1; number < node.ports.size(); ++number) {
        if (node.ports[number].subnet == subnet && node.ports[number].info)
          revisit_port(way, counters, node, static_cast<std::uint8_t>(number));
      }
    }
    way.pipelines.run(control, "sampling");
    counters.drop_shared_lids();
  }
  return {.complete = false, .devices = devices_of(survey)};
}

}  // namespace fabscope::infiniband
