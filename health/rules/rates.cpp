#include <fmt/core.h>

#include <algorithm>

#include "health/rules/peers.h"
#include "health/rules/verdict.h"
#include "health/topology/inventory.h"

namespace fabscope {
namespace {

std::string describe_speed(Fabric fabric, double lane_gbps) {
  if (fabric == Fabric::nvlink) return fmt::format("{:g} GB/s", lane_gbps / 8);  // as NVIDIA's tools say it
  const std::string name = fabric == Fabric::infiniband ? std::string(infiniband_speed_name(lane_gbps))
                           : fabric == Fabric::pcie     ? pcie_speed_name(lane_gbps)
                                                        : "";
  return name.empty() ? fmt::format("{:g} Gb/s", lane_gbps) : name;
}

// A GPU slows its PCIe link when it has no work, so there speed counts only if it is known to be busy.
bool may_be_idle(const Case& link) {
  bool busy = false;
  for (const EndReading& end : link.evidence.ends) {
    if (!end.port || !end.port->idle) continue;
    if (*end.port->idle) return true;
    busy = true;
  }
  const auto is_gpu = [](const DeviceEntry* device) { return device && device->is_gpu(); };
  return !busy && link.entry.fabric() == Fabric::pcie && std::ranges::any_of(link.entry.devices, is_gpu);
}

bool is_accepted(const Case& link) {
  const auto& accepted = link.entry.memory->accepted;
  return accepted && link.evidence.rate.gbps() >= accepted->gbps();
}

// What both ends have enabled, unless the link's peers or the site show that its card cannot use it all.
Rate usable_rate(const Case& link) {
  const Rate& rate = link.evidence.rate;
  if (!may_be_half_rate_card(link.entry, link.evidence)) return link.evidence.enabled;
  bool is_meant = peers_confirm(*link.entry.memory, rate);
  for (const HostClass& stated : link.state.thresholds.host_classes) {
    for (const DeviceEntry* device : link.entry.joins())
      is_meant |=
          stated.has(device->info.host) && stated.cards.empty() && stated.infiniband.gbps == rate.gbps();
  }
  return is_meant ? rate : link.evidence.enabled;
}

// A host shows the planes of its port as one link of four lanes, which no plane ever was.
Rate best_rate(const LinkMemory& memory) {
  return memory.plane.empty() ? memory.best : Rate{1, memory.best.lane_gbps};
}

template <class T>
bool below(const std::optional<T>& value, const std::optional<T>& mark) {
  return value && mark && *value < *mark;
}

// The end that enables less than the other, and so holds the link back.
std::optional<End> limiting_end(const Evidence& evidence) {
  const Port* a = evidence.ends[0].port.get();
  const Port* b = evidence.ends[1].port.get();
  if (!a || !b) return std::nullopt;
  if (below(a->enabled.gbps(), b->enabled.gbps()) && a->enabled == evidence.rate) return 0;
  if (below(b->enabled.gbps(), a->enabled.gbps()) && b->enabled == evidence.rate) return 1;
  return std::nullopt;
}

Finding peers_reason(const Case& link, const PeerFinding& finding) {
  const Fabric fabric = link.entry.fabric();
  if (finding.of_capability) {
    return {finding.rate.width < finding.usual.width ? Reason::width : Reason::speed,
            fmt::format("runs {}; {} {}", describe_rate(fabric, finding.rate),
                        link.entry.link->wire.b ? "both ends can do" : "the adapter can do",
                        describe_rate(fabric, finding.usual))};
  }
  const char* sibling = link.entry.link->wire.b ? "a parallel link between the same two devices runs"
                        : joins_gpus(fabric)    ? "another link of the same GPU runs"
                                                : "another adapter of the same model in its host runs";
  const std::string others = finding.parallel
                                 ? sibling
                                 : fmt::format("{:g}% or more of the links like it are faster, most at",
                                               link.limits.peer_share * 100);
  const auto in_full = [&](const Rate& rate) {
    const std::string name = describe_rate(fabric, rate);
    return fabric == Fabric::ethernet ? name : fmt::format("{} ({:g} Gb/s)", name, *rate.gbps());
  };
  return {Reason::below_peers,
          fmt::format("runs {}; {} {}", in_full(finding.rate), others, in_full(finding.usual)),
          limiting_end(link.evidence)};
}

}  // namespace

std::string describe_rate(Fabric fabric, const Rate& rate) {
  const std::string width =
      rate.width && !is_one_piece(fabric, *rate.width) ? fmt::format("{}x", *rate.width) : "";
  if (!rate.lane_gbps) return width;
  return fmt::format("{}{}{}", width, width.empty() ? "" : " ", describe_speed(fabric, *rate.lane_gbps));
}

Finding planes_reason(const Case& link) {
  const Plane& cable = link.entry.memory->plane.front();
  return {Reason::planes, fmt::format("its cable has {} of its {} planes up", cable.working, cable.whole)};
}

std::vector<Finding> rate_reasons(const Case& link) {
  if (is_accepted(link)) return {};
  const LinkMemory& memory = *link.entry.memory;
  const Fabric fabric = link.entry.fabric();
  const Rate& rate = link.evidence.rate;
  const Rate enabled = usable_rate(link);
  const Rate best = best_rate(memory);
  // Fewer but faster lanes are no loss.
  const Rate past = rate.gbps() && rate.gbps() >= best.gbps() ? Rate{} : best;
  const char* who = link.entry.link->wire.b ? "both ends have" : "the port has";
  const bool idle = may_be_idle(link);

  std::vector<Finding> reasons;
  if (below(rate.width, enabled.width)) {
    reasons.push_back(
        {Reason::width, fmt::format("runs {}x; {} {}x enabled", *rate.width, who, *enabled.width)});
  } else if (below(rate.width, past.width)) {
    reasons.push_back({Reason::width, fmt::format("runs {}x; it ran {}x before", *rate.width, *past.width),
                       limiting_end(link.evidence)});
  }
  if (!idle && below(rate.lane_gbps, enabled.lane_gbps)) {
    reasons.push_back(
        {Reason::speed, fmt::format("runs {}; {} {} enabled", describe_speed(fabric, *rate.lane_gbps), who,
                                    describe_speed(fabric, *enabled.lane_gbps))});
  } else if (!idle && below(rate.lane_gbps, past.lane_gbps)) {
    reasons.push_back({Reason::speed,
                       fmt::format("runs {}; it ran {} before", describe_speed(fabric, *rate.lane_gbps),
                                   describe_speed(fabric, *past.lane_gbps)),
                       limiting_end(link.evidence)});
  }
  const auto& peers = memory.below_peers;
  if (reasons.empty() && peers && peers->rate == rate && !peers_confirm(memory, rate) &&
      (!idle || below(rate.width, peers->usual.width))) {
    reasons.push_back(peers_reason(link, *peers));
  }
  if (auto stated =
          reasons.empty() ? stated_rate_reason(link.state, link.entry, link.evidence) : std::nullopt)
    reasons.push_back(std::move(*stated));
  // A plane that was never seen has no link to be judged by, so the first speaks for the cable.
  if (!memory.plane.empty() && memory.plane.front().known < memory.plane.front().whole &&
      link.entry.cable() == link.entry.link->id)
    reasons.push_back(planes_reason(link));
  return reasons;
}

std::optional<double> expected_gbps(const Case& link) {
  const LinkMemory& memory = *link.entry.memory;
  if (memory.accepted) return memory.accepted->gbps();
  const std::optional<double> usual = memory.below_peers ? memory.below_peers->usual.gbps() : std::nullopt;
  const std::optional<double> own =
      std::max(best_rate(memory).gbps(), highest(usable_rate(link), link.evidence.rate).gbps());
  return std::max(own, usual);
}

}  // namespace fabscope
