#include "health/peers.h"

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
  return {entry.link->wire.fabric, by_vendor, std::min(a, b), std::max(a, b)};
}

std::pair<const DeviceEntry*, const DeviceEntry*> pair_of(const LinkEntry& entry) {
  return std::minmax(entry.devices[0], entry.devices[1]);
}

const std::string& host_of(const LinkEntry& entry) {
  return entry.devices[entry.devices[0]->info.host.empty() && entry.devices[1] ? 1 : 0]->info.host;
}

// "oss01" and "oss02" are of the class "oss".
std::string host_class(std::string host) {
  std::erase_if(host, [](char c) { return c >= '0' && c <= '9'; });
  return host;
}

class Peers {
 public:
  void add(const Sample& sample) {
    const LinkEntry& entry = *sample.entry;
    const Rate& rate = sample.evidence.rate;
    ++groups_[group_of(entry, false)][rate];
    if (!has_models(entry)) ++groups_[group_of(entry, true)][rate];
    Rate& fastest = parallel_[pair_of(entry)];
    if (rate.gbps() > fastest.gbps() || (rate.gbps() == fastest.gbps() && rate > fastest)) fastest = rate;
    if (const std::string& host = host_of(entry); !host.empty()) {
      HostClass& members = classes_[{group_of(entry, false), host_class(host)}];
      if (members.hosts.size() < 2) members.hosts.insert(host);
      members.fastest = std::max(members.fastest, *rate.gbps());
    }
  }

  std::optional<PeerFinding> compare(const Sample& sample, const Limits& limits) const {
    const LinkEntry& entry = *sample.entry;
    const Evidence& evidence = sample.evidence;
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
    return std::nullopt;
  }

 private:
  struct HostClass {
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

  // Where capabilities are unknown, hosts of one name that are all this slow were built that way.
  // Nobody builds with one lane.
  bool is_slow_class(const Sample& sample) const {
    const Evidence& evidence = sample.evidence;
    const std::string& host = host_of(*sample.entry);
    if (host.empty() || evidence.enabled.gbps() || evidence.rate.width == 1) return false;
    const HostClass& members = classes_.at({group_of(*sample.entry, false), host_class(host)});
    return members.hosts.size() > 1 && members.fastest <= evidence.rate.gbps();
  }

  std::map<GroupKey, Rates> groups_;
  std::map<std::pair<const DeviceEntry*, const DeviceEntry*>, Rate> parallel_;
  std::map<std::pair<GroupKey, std::string>, HostClass> classes_;
};

// A GPU's links to switches that do not name themselves are all alike.
bool is_comparable(const Sample& sample) {
  return (sample.entry->devices[1] || joins_gpus(sample.entry->link->wire.fabric)) &&
         sample.entry->is_cable() && sample.evidence.rate.gbps();
}

// sysfs does not say what a port could do, and a host may well have cards of one model on a slower fabric.
// But no one builds with one lane or with SDR beside faster ones: those are what a bad cable falls back to.
std::optional<PeerFinding> compare_within_host(const Sample& sample, const std::vector<Sample>& samples) {
  const Rate& rate = sample.evidence.rate;
  const KnownDevice& own = sample.entry->devices[0]->info;
  if ((rate.width != 1 && rate.lane_gbps != infiniband_lane_gbps("SDR")) || own.model.empty())
    return std::nullopt;
  for (const Sample& other : samples) {
    const KnownDevice& sibling = other.entry->devices[0]->info;
    const Rate& faster = other.evidence.rate;
    const bool does_better = rate.width == 1 ? faster.width > 1 : faster.lane_gbps > rate.lane_gbps;
    if (sibling.host == own.host && sibling.model == own.model &&
        other.entry->link->wire.fabric == Fabric::infiniband && does_better && faster.gbps() > rate.gbps())
      return PeerFinding{.rate = rate, .usual = faster, .parallel = true};
  }
  return std::nullopt;
}

}  // namespace

void compare_with_peers(const State& state, const std::vector<Sample>& samples) {
  std::optional<double> fastest;
  for (const Sample& sample : samples) fastest = std::max(fastest, sample.evidence.rate.gbps());
  std::optional<Peers> peers;  // many fabrics have one rate, and never need them
  const auto compare = [&](const Sample& sample) -> std::optional<PeerFinding> {
    if (sample.evidence.rate.gbps() == fastest) return std::nullopt;
    if (!peers) {
      peers.emplace();
      for (const Sample& other : samples) {
        if (is_comparable(other)) peers->add(other);
      }
    }
    return peers->compare(sample, state.limits(*sample.entry));
  };
  const std::string& source = state.reporting->info.id;
  for (const Sample& sample : samples) {
    std::optional<PeerFinding>& kept = sample.entry->memory.edit().below_peers;
    const bool is_lone_end = sample.entry->link->wire.fabric == Fabric::infiniband &&
                             !sample.entry->devices[1] && sample.evidence.rate.gbps() &&
                             !host_of_source(source).empty();
    if (!is_comparable(sample) && !is_lone_end) continue;
    // A host's agent sees too few links to overrule the sweep of a whole subnet.
    if (kept && kept->source != source && kept->rate == sample.evidence.rate) continue;
    kept = is_lone_end ? compare_within_host(sample, samples) : compare(sample);
    if (kept) kept->source = source;
  }
}

}  // namespace fabscope
