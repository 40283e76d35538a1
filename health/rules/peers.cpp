#include "health/rules/peers.h"
#include "base/ranges.h"
#include "graph/chips.h"
#include "health/rules/verdict.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

namespace fabscope {
namespace {

using Type = std::pair<Kind, std::string_view>;
using GroupKey = std::tuple<Fabric, bool /* by vendor */, Type, Type>;
using Rates = std::map<Rate, std::size_t>;

bool has_models(const LinkEntry& entry) {
  return !entry.devices[0]->info.model.empty() &&
         (!entry.devices[1] || !entry.devices[1]->info.model.empty());
}

GroupKey group_of(const LinkEntry& entry, bool by_vendor) {
  const auto type = [&](const DeviceEntry* device) {
    if (!device) return Type{Kind::unknown, ""};
    return Type{device->info.kind, by_vendor ? device->info.vendor : device->info.model};
  };
  const Type a = type(entry.devices[0]);
  const Type b = type(entry.devices[1]);
  return {entry.fabric(), by_vendor, std::min(a, b), std::max(a, b)};
}

std::pair<const DeviceEntry*, const DeviceEntry*> pair_of(const LinkEntry& entry) {
  return std::minmax(entry.devices[0], entry.devices[1]);
}

const std::string& host_of(const LinkEntry& entry) {
  return entry.devices[entry.devices[0]->info.host.empty() && entry.devices[1] ? 1 : 0]->info.host;
}

bool is_sdr(const Rate& rate) { return rate.lane_gbps == infiniband_lane_gbps("SDR"); }

// The rate that a tool, or else the chips at its ends, say that it could run at, if that is more than it
// does.
std::optional<Rate> capability_of(const Sample& sample) {
  const Rate& rate = sample.evidence.rate;
  Rate said;
  for (const EndReading& end : sample.evidence.ends) {
    if (!end.port) continue;
    for (const Gauge& gauge : end.port->gauges) {
      if (gauge.name == kCouldBeLaneGbps) said.lane_gbps = gauge.value;
      if (gauge.name == kCouldBeWidth && gauge.value >= 1 && gauge.value <= 4)
        said.width = static_cast<int>(gauge.value);
    }
  }
  // What a port says of itself is better than our table, and other rules go by that.
  if (said == Rate{} && !sample.evidence.supported.lane_gbps &&
      sample.entry->fabric() == Fabric::infiniband) {
    for (const DeviceEntry* device : sample.entry->joins()) {
      Rate own{.lane_gbps = least_lane_gbps(device->info.model, device->info.details)};
      if (!own.lane_gbps && is_sdr(rate) && sample.entry->devices[1])
        own.lane_gbps = least_lane_gbps(device->info.name);
      if (!own.lane_gbps) return std::nullopt;
      said = lowest(said, own);
    }
  }
  said = or_else(said, rate);
  return said.gbps() > rate.gbps() ? std::optional(said) : std::nullopt;
}

PeerFinding below_capability(const Rate& rate, const Rate& could_be) {
  return {.rate = rate, .usual = could_be, .of_capability = true};
}

// "oss01" and "oss02" are of the class "oss".
std::string host_class(std::string host) {
  std::erase_if(host, [](char c) { return c >= '0' && c <= '9'; });
  return host;
}

// An adapter's place among hosts that are built alike: "gpu mlx5_8" of "gpu01 mlx5_8".
std::string role_of(const LinkEntry& entry) {
  const KnownDevice& card = entry.devices[entry.devices[0]->is_switch() ? 1 : 0]->info;
  const std::string& name = card.name;
  return name.starts_with(card.host.str()) ? host_class(card.host) + name.substr(card.host.size()) : name;
}

bool is_adapter_cable(const LinkEntry& entry) {
  return entry.fabric() == Fabric::infiniband && entry.devices[1] &&
         entry.devices[0]->is_switch() != entry.devices[1]->is_switch();
}

class Peers {
 public:
  void add(const Sample& sample) {
    const LinkEntry& entry = *sample.entry;
    const Rate& rate = sample.evidence.rate;
    ++groups_[group_of(entry, false)][rate];
    if (!has_models(entry)) ++groups_[group_of(entry, true)][rate];
    ++bundles_[pair_of(entry)];
    if (is_adapter_cable(entry)) ++roles_[{group_of(entry, false), role_of(entry)}][rate];
    Rate& fastest = parallel_[pair_of(entry)];
    if (rate.gbps() > fastest.gbps() || (rate.gbps() == fastest.gbps() && rate > fastest)) fastest = rate;
    if (const std::string& host = host_of(entry); !host.empty()) {
      Namesakes& members = classes_[{group_of(entry, false), host_class(host)}];
      if (members.hosts.size() < 2) members.hosts.insert(host);
      members.fastest = std::max(members.fastest, *rate.gbps());
    }
  }

  std::optional<PeerFinding> compare(const Sample& sample, const Limits& limits) const {
    const LinkEntry& entry = *sample.entry;
    const Evidence& evidence = sample.evidence;
    if (may_be_half_rate_card(entry, evidence) && is_bought_by_the_lot(sample))
      return PeerFinding{.rate = evidence.rate, .usual = evidence.rate};
    if (may_be_for_other_work(sample)) return std::nullopt;
    // A port that cannot do better is no fault.
    const auto falls_short = [&](const Rate& usual) {
      return usual.gbps() > evidence.rate.gbps() &&
             lowest(usual, evidence.supported).gbps() > evidence.rate.gbps();
    };
    for (const bool by_vendor : {false, true}) {
      if (by_vendor && has_models(entry)) break;
      const auto usual =
          usual_above(groups_.at(group_of(entry, by_vendor)), evidence.rate, has_models(entry), limits);
      if (usual && falls_short(*usual) && !is_slow_class(sample)) {
        return PeerFinding{.rate = evidence.rate, .usual = *usual};
      }
    }
    if (const Rate& fastest = parallel_.at(pair_of(entry)); falls_short(fastest)) {
      return PeerFinding{.rate = evidence.rate, .usual = fastest, .parallel = true};
    }
    const std::optional<Rate> could_be = capability_of(sample);
    if (could_be && (is_sdr(evidence.rate) || !was_built_so(sample)))
      return below_capability(evidence.rate, *could_be);
    return std::nullopt;
  }

 private:
  struct Namesakes {
    std::set<std::string_view> hosts;
    double fastest = 0;
  };

  // The commonest rate of the faster links, if they are nearly all. Without models a group may mix
  // generations of hardware, so then they must also agree.
  static std::optional<Rate> usual_above(const Rates& rates, const Rate& own, bool same_models,
                                         const Limits& limits) {
    std::size_t total = 0;
    std::size_t faster = 0;
    std::size_t commonest = 0;
    Rate usual;
    for (const auto& [rate, count] : rates) {
      total += count;
      if (rate.gbps() <= own.gbps()) continue;
      faster += count;
      if (count > commonest) std::tie(usual, commonest) = std::tie(rate, count);
    }
    const double share = static_cast<double>(same_models ? faster : commonest) / static_cast<double>(total);
    if (total < static_cast<std::size_t>(limits.peer_links) || share < limits.peer_share) return std::nullopt;
    return usual;
  }

  // Slower cables than the ports could take are bought by the lot. Two links alone show that only if no link
  // like them does better.
  bool was_built_so(const Sample& sample) const {
    const Rate& own = sample.evidence.rate;
    std::size_t alike = 0;
    std::size_t faster = 0;
    for (const auto& [rate, count] : groups_.at(group_of(*sample.entry, false))) {
      alike += rate.gbps() == own.gbps() ? count : 0;
      faster += rate.gbps() > own.gbps() ? count : 0;
    }
    const bool is_bundle = bundles_.at(pair_of(*sample.entry)) > 1;
    const std::string& host = host_of(*sample.entry);
    const bool namesakes_do_better =
        !host.empty() && classes_.at({group_of(*sample.entry, false), host_class(host)}).fastest > own.gbps();
    return is_bundle || is_slow_class(sample) || (alike > 1 && faster == 0) ||
           (alike > 2 && 3 * alike > faster && (!namesakes_do_better || alike >= faster));
  }

  // The same card of other such hosts runs no faster, or too many are this slow for it to be chance.
  bool is_bought_by_the_lot(const Sample& sample) const {
    constexpr std::size_t kLot = 8;
    const Rate& own = sample.evidence.rate;
    std::size_t alike = 0;
    std::size_t faster = 0;
    for (const auto& [rate, count] : roles_.at({group_of(*sample.entry, false), role_of(*sample.entry)})) {
      alike += rate == own ? count : 0;
      faster += rate.gbps() > own.gbps() ? count : 0;
    }
    if (faster > 0) return alike >= kLot && 3 * alike > faster;
    return alike > 1 || peers_confirm(*sample.entry->memory, own);  // the others may be switched off
  }

  // The switches that carry the jobs also have slow cables to controllers, older servers and each other's
  // keep-alives. Such a speed is a fault only on a host that has faster namesakes, or on an uplink of 25
  // Gb/s.
  bool may_be_for_other_work(const Sample& sample) const {
    constexpr double kSlowestRoceGbps = 50;
    constexpr double kSlowestUplinkGbps = 25;
    const Evidence& evidence = sample.evidence;
    if (sample.entry->fabric() != Fabric::ethernet || evidence.rate.gbps() >= kSlowestRoceGbps) return false;
    const std::string& host = host_of(*sample.entry);
    if (host.empty())
      return !evidence.ends[0].port || !evidence.ends[1].port || evidence.rate.gbps() < kSlowestUplinkGbps;
    return classes_.at({group_of(*sample.entry, false), host_class(host)}).hosts.size() < 2;
  }

  // Where capabilities are unknown, hosts of one name that are all this slow were built that way.
  // Nobody builds with one lane.
  bool is_slow_class(const Sample& sample) const {
    const Evidence& evidence = sample.evidence;
    const std::string& host = host_of(*sample.entry);
    if (host.empty() || evidence.enabled.gbps() ||
        (evidence.rate.width == 1 && sample.entry->fabric() != Fabric::ethernet))
      return false;
    const Namesakes& members = classes_.at({group_of(*sample.entry, false), host_class(host)});
    return members.hosts.size() > 1 && members.fastest <= evidence.rate.gbps();
  }

  std::map<GroupKey, Rates> groups_;
  std::map<std::pair<GroupKey, std::string>, Rates> roles_;
  std::map<std::pair<const DeviceEntry*, const DeviceEntry*>, Rate> parallel_;
  std::map<std::pair<const DeviceEntry*, const DeviceEntry*>, std::size_t> bundles_;
  std::map<std::pair<GroupKey, std::string>, Namesakes> classes_;
};

// A GPU's links to switches that do not name themselves are all alike.
bool is_comparable(const Sample& sample) {
  return (sample.entry->devices[1] || joins_gpus(sample.entry->fabric())) && sample.entry->is_cable() &&
         !leads_to_a_cpu(*sample.entry) && sample.evidence.rate.gbps();
}

// An Ethernet card's second port is often on another network, so only the same port of like cards compares.
bool is_like(const LinkEntry& own, const LinkEntry& other) {
  const auto function = [](const KnownDevice& device) {
    const auto slot = std::ranges::find_if(
        device.aliases, [](const std::string& alias) { return alias.starts_with("pci:"); });
    if (slot != device.aliases.end()) return slot->str().back();
    return device.id.starts_with("pci:") ? device.id.str().back() : '0';  // a saved listing has no addresses
  };
  const KnownDevice& a = own.devices[0]->info;
  const KnownDevice& b = other.devices[0]->info;
  return a.host == b.host && a.model == b.model && own.fabric() == other.fabric() &&
         (own.fabric() == Fabric::infiniband || function(a) == function(b));
}

// sysfs does not say what a port could do, and a host may well have cards of one model on a slower fabric.
// But those are not one or two among many, and no one builds with one lane or with SDR beside faster ones.
std::optional<PeerFinding> compare_within_host(const Sample& sample, const std::vector<Sample>& samples) {
  const Rate& rate = sample.evidence.rate;
  const LinkEntry& entry = *sample.entry;
  const bool is_infiniband = entry.fabric() == Fabric::infiniband;
  std::size_t alike = 0;
  std::size_t faster = 0;
  Rate usual;
  for (const Sample& other : samples) {
    if (entry.devices[0]->info.model.empty() || !is_like(entry, *other.entry)) continue;
    const Rate& theirs = other.evidence.rate;
    alike += theirs.gbps() == rate.gbps() ? 1 : 0;
    faster += theirs.gbps() > rate.gbps() ? 1 : 0;
    if (theirs.gbps() > usual.gbps()) usual = theirs;
  }
  const bool has_fallen_back = is_infiniband && ((rate.width == 1 && usual.width > 1) || is_sdr(rate));
  const bool lost_lanes = is_infiniband && rate.lane_gbps == usual.lane_gbps;
  const std::optional<Rate> could_be = is_infiniband ? capability_of(sample) : std::nullopt;
  const bool stands_out = faster > alike && (alike == 1 || lost_lanes || could_be);
  if (faster > 0 && (has_fallen_back || stands_out))
    return PeerFinding{.rate = rate, .usual = usual, .parallel = true};
  // The far end may be older than the card, but hardly that old.
  if (could_be && is_sdr(rate)) return below_capability(rate, *could_be);
  // Only from NDR on is a QSFP or OSFP port split into single lanes.
  const KnownDevice& card = entry.devices[0]->info;
  if (is_infiniband && rate.width == 1 && rate.lane_gbps < infiniband_lane_gbps("NDR") &&
      !has_single_lane_ports(card.model, card.details))
    return below_capability(rate, {4, rate.lane_gbps});
  return std::nullopt;
}

// A port of which a host knows only its own end. Of Ethernet cards, only those for RDMA are bought as a set.
bool is_lone_end(const Sample& sample) {
  const Fabric fabric = sample.entry->fabric();
  const Port* port = sample.evidence.ends[0].port.get();
  const Detail roce{"transport", "RoCE"};
  const bool is_roce = port && contains(port->details, roce);
  return (fabric == Fabric::infiniband || is_roce) && !sample.entry->devices[1] &&
         sample.evidence.rate.gbps();
}

// Whether a source that sees more of the subnet than the reporting one has judged the link at this rate.
bool was_passed_by_a_map(const State& state, const Sample& sample) {
  const SourceEntry& own = *state.step.reporting;
  if (own.info.is_sweep() && own.info.coverage.complete) return false;
  const Link& link = *sample.entry->link;
  return link.rate == sample.evidence.rate && std::ranges::any_of(link.sources, [&](const std::string& id) {
           const SourceEntry& other = state.sources.at(id);
           return other.info.is_sweep() && other.links.size() > own.links.size();
         });
}

}  // namespace

bool may_be_half_rate_card(const LinkEntry& entry, const Evidence& evidence) {
  const Rate& enabled = evidence.enabled;
  if (enabled.width != 4 || !is_adapter_cable(entry) ||
      (enabled.lane_gbps != infiniband_lane_gbps("HDR") && enabled.lane_gbps != infiniband_lane_gbps("NDR")))
    return false;
  return evidence.rate == Rate{2, enabled.lane_gbps} || evidence.rate == Rate{4, *enabled.lane_gbps / 2};
}

bool peers_confirm(const LinkMemory& memory, const Rate& rate) {
  return memory.below_peers && memory.below_peers->rate == rate && memory.below_peers->usual == rate;
}

void compare_with_peers(const State& state, const std::vector<Sample>& samples) {
  std::optional<double> fastest;
  for (const Sample& sample : samples) fastest = std::max(fastest, sample.evidence.rate.gbps());
  std::optional<Peers> peers;  // many fabrics have one rate, and never need them
  const auto compare = [&](const Sample& sample) -> std::optional<PeerFinding> {
    if (sample.evidence.rate.gbps() == fastest && !capability_of(sample) &&
        !may_be_half_rate_card(*sample.entry, sample.evidence))
      return std::nullopt;
    if (!peers) {
      peers.emplace();
      for (const Sample& other : samples) {
        if (is_comparable(other)) peers->add(other);
      }
    }
    return peers->compare(sample, state.limits(*sample.entry));
  };
  const std::string& source = state.step.reporting->info.id;
  for (const Sample& sample : samples) {
    const std::optional<PeerFinding>& kept = sample.entry->memory->below_peers;
    const bool is_alone = !state.step.reporting->info.is_sweep() && is_lone_end(sample);
    if (!is_comparable(sample) && !is_alone) continue;
    // A host's agent sees too few links to overrule the sweep of a whole subnet.
    if (kept && kept->source != source && kept->rate == sample.evidence.rate) continue;
    if (!kept && was_passed_by_a_map(state, sample)) continue;
    std::optional<PeerFinding> found = is_alone ? compare_within_host(sample, samples) : compare(sample);
    if (found) found->source = source;
    if (found != kept) sample.entry->memory.edit().below_peers = std::move(found);
  }
}

}  // namespace fabscope
