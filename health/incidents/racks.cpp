#include "health/incidents/racks.h"

#include <algorithm>

#include "base/ranges.h"
#include "health/incidents/together.h"

namespace fabscope {
namespace {

using RackLinks = std::vector<LinkEntry*>;
using ByHost = std::map<Interned, RackLinks>;

// It stands for the fabric's own complaints among the numbers of links.
const std::string kWholeFabric;

bool has_a_lit_nvlink(const DeviceEntry& gpu) {
  return std::ranges::any_of(gpu.links,
                             [](const LinkEntry* entry) { return gpu_in_rack(*entry) && is_lit(entry); });
}

std::size_t count_gpus(const RackLinks& links) {
  std::vector<const DeviceEntry*> gpus =
      mapped(links, [](const LinkEntry* entry) { return gpu_in_rack(*entry); });
  sort_unique(gpus);
  return gpus.size();
}

bool is_of_a_dark_gpu(const LinkEntry* entry) {
  return !has_a_lit_nvlink(*gpu_in_rack(*entry)) && !gpu_of_fabric_fault(*entry);
}

// Nothing unless they are of enough hosts.
RackLinks most_that_began_together(const State& state, RackLinks links, const Limits& limits) {
  std::erase_if(links, [](const LinkEntry* entry) { return !onset_of(*entry).well_at; });
  return largest_wave(state, std::move(links), [&](const RackLinks& wave) {
    return std::ssize(hosts_at({wave.begin(), wave.end()})) >= limits.outage_hosts;
  });
}

class Rack {
 public:
  Rack(const State& state, const std::string& name) : state_(state), gpus_(state.racks.at(name)) {
    for (const DeviceEntry* gpu : gpus_) ++gpus_by_host_[gpu->info.host];
  }

  // Whether most of a host's GPUs have it.
  bool strikes(const ByHost::value_type& host) const {
    return 2 * count_gpus(host.second) > gpus_by_host_.at(host.first);
  }

  // Of the links that have one ailment, those that have it from the rack.
  RackLinks shared_part(ByHost hosts) const {
    const Limits& limits = state_.thresholds.of(Fabric::nvlink);
    const auto count_struck = [&](const ByHost& some) {
      return std::ranges::count_if(some, [&](const auto& host) { return strikes(host); });
    };
    const auto are_most = [&](std::size_t count) { return count > 1 && 2 * count > gpus_by_host_.size(); };
    // A GPU or two trays that have lost all their links have more likely died or been unseated.
    ByHost lit = hosts;
    for (auto& host : lit) std::erase_if(host.second, is_of_a_dark_gpu);
    const auto dark = count_struck(hosts) - count_struck(lit);
    if (dark < limits.outage_hosts && !are_most(dark)) hosts = std::move(lit);
    std::erase_if(hosts, [](const auto& host) { return host.second.empty(); });

    RackLinks all;
    for (const auto& host : hosts) append(all, host.second);
    if (count_struck(hosts) >= 2 &&
        count_gpus(all) >= std::min<std::size_t>(limits.together_links, gpus_.size()))
      return all;
    // A cartridge of cables serves one GPU of each tray.
    if (std::ssize(hosts) < limits.outage_hosts) return {};
    return are_most(hosts.size()) ? all : most_that_began_together(state_, all, limits);
  }

  // Whether it is new, and none of the hosts without it has been heard since.
  bool awaits_others(const LinkEntry& entry, const ByHost& ailing) const {
    const Onset onset = onset_of(entry);
    if (!onset.well_at || state_.view.time - onset.time >= state_.limits(entry).together_within) return false;
    bool has_others = false;
    for (const DeviceEntry* gpu : gpus_) {
      if (ailing.contains(gpu->info.host)) continue;
      for (const Sighting& seen : gpu->sightings) {
        if (seen.device->placement == Placement{}) continue;  // it does not read NVLinks
        if (seen.source->info.time >= onset.time) return false;
        has_others |= seen.source->info.silent_after >= onset.time;
      }
    }
    return has_others;
  }

 private:
  const State& state_;
  const DeviceSet& gpus_;
  std::map<Interned, std::size_t> gpus_by_host_;
};

// The hosts also report a repair one after another, and the last to do so has no fault of its own.
void keep_stragglers(const State& state, const Incident& incident, LinkSet& links, Causes& causes) {
  if (incident.kind != IncidentKind::nvlink_domain || incident.state != IncidentState::open) return;
  std::optional<Time> healed;
  for (const LinkEntry* entry : state.find_links(incident.links)) {
    if (!entry->is_troubled()) healed = std::max(healed.value_or(Time{}), entry->link->since);
  }
  LinkSet left;
  for (const std::string& id : incident.still_bad) {
    if (LinkEntry* entry = state.find_link(id); entry && gpu_in_rack(*entry) && entry->is_troubled())
      left.insert(entry);
  }
  const bool is_shared = hosts_at(left).size() > 1;
  for (LinkEntry* entry : left) {
    if (healed && (is_shared || state.read_until(*entry) < *healed + state.limits(*entry).together_within) &&
        links.erase(entry) > 0)
      causes[{incident.kind, incident.subject}].insert(entry);
  }
}

}  // namespace

const DeviceEntry* gpu_of_fabric_fault(const LinkEntry& entry) {
  const auto is_of_fabric = [](const std::string& flag) { return flag.starts_with(kFabricFlag); };
  if (!joins_gpus(entry.fabric()) || !entry.link->has_reason(Reason::driver)) return nullptr;
  for (const End end : entry.ends()) {
    for (const Sighting& seen : entry.devices[end]->sightings) {
      const auto port = seen.port(entry, end);
      if (port && std::ranges::any_of(port->driver_flags, is_of_fabric)) return entry.devices[end];
    }
  }
  return nullptr;
}

const DeviceEntry* gpu_in_rack(const LinkEntry& entry) {
  const auto end = end_in_rack(
      *entry.link, {&entry.devices[0]->info, entry.devices[1] ? &entry.devices[1]->info : nullptr});
  return end ? entry.devices[*end] : nullptr;
}

// The driver flags all of a GPU's links when some are lost, and those still go by their numbers.
const std::string& ailment_of(const LinkEntry& entry, const DeviceEntry& gpu) {
  const bool is_whole = is_lit(&entry) && gpu_of_fabric_fault(entry);
  return is_whole ? kWholeFabric : entry.link->end(entry.end_at(&gpu))->port.str();
}

std::vector<LinkEntry*> group_by_rack(const State& state, LinkSet& links, Causes& causes) {
  if (state.racks.empty()) return {};
  std::map<std::string, std::map<std::string, ByHost>> racks;  // and by ailment
  for (LinkEntry* entry : links) {
    const DeviceEntry* gpu = gpu_in_rack(*entry);
    if (gpu && entry->link->status != Status::unknown && !is_off_the_bus(gpu))
      racks[rack_of(gpu->info)][ailment_of(*entry, *gpu)][gpu->info.host].push_back(entry);
  }
  const auto claim = [&](const RackLinks& own, const CauseKey& key) {
    for (LinkEntry* entry : own) {
      if (links.erase(entry) > 0) causes[key].insert(entry);
    }
  };
  RackLinks waiting;
  std::vector<const ByHost::value_type*> alone;
  for (const auto& [name, ailments] : racks) {
    const Rack rack(state, name);
    for (const auto& [ailment, hosts] : ailments) {
      claim(rack.shared_part(hosts), {IncidentKind::nvlink_domain, name});
      for (const auto& host : hosts) {
        if (!links.contains(host.second.front())) continue;
        if ((rack.strikes(host) || hosts.size() > 1) && rack.awaits_others(*host.second.front(), hosts)) {
          append(waiting, host.second);
        } else if (rack.strikes(host) && gpu_of_fabric_fault(*host.second.front())) {
          alone.push_back(&host);
        }
      }
    }
  }
  state.view.incidents.for_each(
      [&](const Incident& incident) { keep_stragglers(state, incident, links, causes); });
  for (const auto* host : alone) claim(host->second, {IncidentKind::gpu_fabric, host->first});
  std::erase_if(waiting, [&](LinkEntry* entry) { return !links.contains(entry); });
  return waiting;
}

}  // namespace fabscope
