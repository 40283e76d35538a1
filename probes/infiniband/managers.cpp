#include "probes/infiniband/managers.h"

namespace fabscope::infiniband {
namespace {

// The walk may be an hour old, so the port is first asked whether it still has one. The one that our port
// names as master is asked even if it says no, since the flag can be lost when a manager restarts.
void read_manager(Way& way, const Node& node, std::uint8_t number, bool is_named,
                  std::vector<Manager>& managers) {
  const auto take = [&managers, &node, number](Outcome outcome, const Mad& reply) {
    managers.push_back(outcome == Outcome::answered ? decode_sm_info(reply) : Manager{});
    managers.back().port = {guid_id(node.info.guid), std::to_string(number)};
  };
  const Route& route = node.route_to(number);
  way.smp(node, smp_request(route, Attribute::port_info, number, way.m_key),
          [&way, &node, &route, is_named, take](Outcome outcome, const Mad& reply) {
            if (outcome != Outcome::answered) return take(outcome, reply);
            const bool is_sm = decode_port_info(reply).is_sm;
            if (!is_sm && !is_named) return;
            // A program answers this, and not the node's firmware.
            way.pipelines.smps.add(
                {.node = node.index,
                 .make = [&way, &route] { return smp_request(route, Attribute::sm_info, 0, way.m_key); },
                 .done =
                     [take, is_sm](Outcome asked, const Mad& info) {
                       if (is_sm || asked == Outcome::answered) take(asked, info);
                     },
                 .to_neighbour = true,
                 .is_brief = true});
          });
}

}  // namespace

std::optional<std::vector<Manager>> read_managers(Way& way, const Survey& survey, int subnet,
                                                  const Node& origin, std::uint8_t origin_port,
                                                  const SweepControl& control) {
  if (control.stop.stop_requested()) return std::nullopt;
  const auto [outcome, own] =
      way.call(smp_request({}, Attribute::port_info, origin.managing_port(origin_port), way.m_key));
  if (outcome != Outcome::answered) return std::nullopt;
  const std::uint16_t master = decode_port_info(own).sm_lid;
  std::vector<Manager> managers;
  bool has_master = !is_unicast(master);
  for (const Node& node : survey.nodes) {
    std::set<std::uint64_t> asked;  // the planes of an XDR port are one
    for (std::size_t number = 0; number < (node.is_switch() ? 1 : node.ports.size()); ++number) {
      const NodePort& port = node.ports[number];
      if (port.subnet != subnet || !port.info || node.duplicate) continue;
      const bool is_named = is_unicast(master) && port.info->lid == master;
      has_master |= is_named;
      if ((port.info->is_sm || is_named) && asked.insert(port.guid).second)
        read_manager(way, node, static_cast<std::uint8_t>(number), is_named, managers);
    }
  }
  way.pipelines.run(control, "asking the subnet managers");
  // It may be behind a node that did not answer.
  if (!has_master && !survey.complete) {
    const auto [asked, reply] =
        way.call(routed_smp_request(Attribute::sm_info, way.m_key), {.lid = master}, /*is_brief=*/true);
    if (asked != Outcome::answered) return managers;
    const auto [named, identity] =
        way.call(routed_smp_request(Attribute::node_info, way.m_key), {.lid = master});
    if (named != Outcome::answered) return std::nullopt;
    const NodeInfo info = decode_node_info(identity);
    managers.emplace_back(decode_sm_info(reply)).port = {
        guid_id(info.guid), std::to_string(kind_of(info.type) == Kind::network_switch ? 0 : info.local_port)};
  }
  return managers;
}

}  // namespace fabscope::infiniband
