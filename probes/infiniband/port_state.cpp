#include "probes/infiniband/port_state.h"

namespace fabscope::infiniband {
namespace {

// Other devices may log an error for a vendor attribute.
bool may_run_fdr10(const NodeInfo& node) {
  constexpr std::uint32_t kBull = 0x119f;
  const auto within = [&](int first, int last) { return node.product >= first && node.product <= last; };
  return node.vendor == kBull ||
         (node.vendor == kNvidia &&
          (within(0x1003, 0x101b) || within(0xc738, 0xc73b) || within(0xcf08, 0xcf09) ||
           node.product == 0xc839 || node.product == 0xcb20 || node.product == 0xd2f0 ||
           node.product == 0xa2d2));
}

}  // namespace

void take_port_info(Pipeline& smps, Node& node, std::uint8_t number, const Mad& reply, std::uint64_t m_key,
                    const std::function<void(Outcome)>& then) {
  constexpr std::uint64_t kQdr = 4;
  NodePort& port = node.ports[number];
  port.info = decode_port_info(reply);
  if (number == 0 || !has_signal(port.info->state)) return then(Outcome::answered);
  const auto& managing = node.ports[node.managing_port(number)].info;
  port.speed_unread = !managing;
  if (managing) drop_undefined_speeds(*port.info, *managing);
  if (port.info->active.speeds != Speeds{.base = kQdr} || !may_run_fdr10(node.info))
    return then(Outcome::answered);
  smps.add({.node = node.index,
            .make =
                [&node, number, m_key] {
                  return smp_request(node.route_to(number), Attribute::mellanox_port_info, number, m_key);
                },
            .done =
                [&port, then](Outcome outcome, const Mad& extended) {
                  if (outcome == Outcome::answered) add_fdr10(extended, *port.info);
                  if (outcome == Outcome::unsupported || outcome == Outcome::refused)
                    outcome = Outcome::answered;
                  port.speed_unread |= outcome != Outcome::answered;
                  then(outcome);
                }});
}

bool is_as_known(const Mad& reply, const Node& node, std::size_t number) {
  PortInfo read = decode_port_info(reply);
  const std::optional<PortInfo>& known = node.ports[number].info;
  const std::optional<PortInfo>& managing = node.ports[node.managing_port(number)].info;
  if (!known || !managing) return false;
  // A port without signal goes through training states, and its rates mean nothing.
  if (number != 0 && !has_signal(known->state)) return read.state == known->state;
  if (number != 0) drop_undefined_speeds(read, *managing);
  for (const auto masks : {&PortInfo::active, &PortInfo::enabled, &PortInfo::supported})
    (read.*masks).speeds.fdr10 = (*known.*masks).speeds.fdr10;
  read.sm_lid = known->sm_lid;  // a failover changes it everywhere, and nothing else
  return read == known;
}

}  // namespace fabscope::infiniband
