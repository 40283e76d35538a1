#include "health/incidents/together.h"

#include <algorithm>
#include <tuple>

#include "base/ranges.h"
#include "base/text.h"
#include "health/rules/reboots.h"

namespace fabscope {
namespace {

using Links = std::vector<LinkEntry*>;

// Of two parts that would explain as many links, the smaller is the likelier.
constexpr std::array kSmallestFirst{IncidentKind::adapter, IncidentKind::gpu, IncidentKind::host,
                                    IncidentKind::switch_, IncidentKind::gpu_board};

std::vector<CauseKey> parts_of(const LinkEntry& entry) {
  const Fabric fabric = entry.fabric();
  std::vector<CauseKey> parts;
  const auto add = [&](IncidentKind kind, const std::string& subject) {
    if (!subject.empty() && !contains(parts, CauseKey{kind, subject})) parts.emplace_back(kind, subject);
  };
  for (const DeviceEntry* device : entry.joins()) {
    const KnownDevice& info = device->info;
    if (device->is_switch() || info.kind == Kind::gpu_switch || info.kind == Kind::bridge) {
      add(IncidentKind::switch_, info.id);
    } else if (info.kind == Kind::gpu && joins_gpus(fabric)) {
      add(IncidentKind::gpu, info.id);
      add(IncidentKind::gpu_board, info.host);
    } else if (info.kind == Kind::adapter && !is_inside_host(fabric)) {
      add(IncidentKind::adapter, info.id);
      add(IncidentKind::host, info.host);
    }
  }
  return parts;
}

Reason symptom_of(const LinkEntry* entry) { return entry->link->reasons.front().code; }

std::size_t count_cables(const Links& links) {
  std::set<std::string_view> cables;
  for (const LinkEntry* entry : links) cables.insert(entry->cable());
  return cables.size();
}

class Part {
 public:
  Part(const State& state, const CauseKey& key) : state_(state), key_(key) {}

  // The largest set of these that went bad together, if it is large enough to blame this part.
  Links largest_group(const Links& links) const {
    Links watched;
    std::map<std::tuple<Time, Reason, Rate>, Links> alike;
    for (LinkEntry* entry : links) {
      const Onset onset = onset_of(*entry);
      if (onset.well_at && onset.time - *onset.well_at <= state_.limits(*entry).reboot_window) {
        watched.push_back(entry);
      } else {
        alike[{onset.time, symptom_of(entry), entry->link->rate}].push_back(entry);
      }
    }
    Links best =
        largest_wave(state_, std::move(watched), [&](const Links& group) { return is_enough(group); });
    const auto consider = [&](Links group) {
      if (group.size() > best.size() && is_enough(group)) best = std::move(group);
    };
    // A first look finds faults of any age at one time. Only their likeness and their places can join those.
    for (const auto& [symptom, group] : alike)
      consider(2 * group.size() >= count_like(*group.front()) ? group : longest_row(group));
    return best;
  }

 private:
  // How many links of that one's fabric the part has.
  std::size_t count_like(const LinkEntry& entry) const {
    const LinkSet all = links_of_unit(state_, unit_of_subject(state_, key_.second));
    return std::ranges::count(all, entry.fabric(), &LinkEntry::fabric);
  }

  bool is_enough(const Links& group) const {
    const std::size_t cables = count_cables(group);
    if (cables >= static_cast<std::size_t>(state_.limits(*group.front()).together_links)) return true;
    return (key_.first == IncidentKind::host || key_.first == IncidentKind::adapter) && cables > 1 &&
           std::ranges::all_of(group, is_down) && group.size() >= count_like(*group.front());
  }

  // Ports side by side share a cage, a connector or a retimer.
  Links longest_row(const Links& group) const {
    std::map<std::uint64_t, LinkEntry*> by_port;
    for (LinkEntry* entry : group) {
      for (const End end : kEnds) {
        const PortRef* port = entry->link->end(end);
        const auto number = port && port->device == key_.second ? parse_number(port->port) : std::nullopt;
        if (number) by_port[*number] = entry;
      }
    }
    Links longest;
    Links row;
    for (const auto& [number, entry] : by_port) {
      if (!by_port.contains(number - 1)) row.clear();
      row.push_back(entry);
      if (row.size() > longest.size()) longest = row;
    }
    return longest;
  }

  const State& state_;
  const CauseKey& key_;
};

// A failing part takes more links with it: at once, or a little later and in the same way.
bool extends(const State& state, const LinkSet& members, const LinkEntry* entry) {
  const Onset onset = onset_of(*entry);
  const Limits& limits = state.limits(*entry);
  return onset.well_at && std::ranges::any_of(members, [&](const LinkEntry* member) {
           const Time first = onset_of(*member).time;
           return is_together(first, onset, limits) ||
                  (symptom_of(member) == symptom_of(entry) && onset.time > first &&
                   onset.time - first <= limits.recovering);
         });
}

}  // namespace

bool is_together(Time first, const Onset& later, const Limits& limits) {
  const Duration gap = later.time - first;
  return std::chrono::abs(gap) <= limits.together_within ||
         (gap > Duration{0} && gap <= limits.recovering && later.well_at && *later.well_at <= first);
}

Links largest_wave(const State& state, Links links, const std::function<bool(const Links&)>& is_enough) {
  sort_by(links, onset_time);
  Links largest;
  for (auto first = links.begin(); first != links.end(); ++first) {
    const auto end = std::find_if_not(first, links.end(), [&](const LinkEntry* entry) {
      return is_together(onset_time(*first), onset_of(*entry), state.limits(*entry));
    });
    if (end - first > std::ssize(largest) && is_enough({first, end})) largest.assign(first, end);
  }
  return largest;
}

void group_together(const State& state, LinkSet& links, Causes& causes) {
  std::map<CauseKey, Links> suspects;
  std::erase_if(links, [&](LinkEntry* entry) {
    const std::vector<CauseKey> parts = parts_of(*entry);
    for (const CauseKey& part : parts) {
      const auto known = causes.find(part);
      if (known != causes.end() && extends(state, known->second, entry))
        return known->second.insert(entry).second;
    }
    for (const CauseKey& part : parts) suspects[part].push_back(entry);
    return false;
  });

  // Each link has several parts. The one that explains the most goes first.
  std::set<std::tuple<std::ptrdiff_t, std::ptrdiff_t, CauseKey>> order;
  for (const auto& [key, own] : suspects) {
    const Links group = own.size() > 1 ? Part(state, key).largest_group(own) : Links{};
    const auto size =
        std::find(kSmallestFirst.begin(), kSmallestFirst.end(), key.first) - kSmallestFirst.begin();
    if (!group.empty()) order.emplace(-std::ssize(group), size, key);
  }
  for (const auto& [count, size, key] : order) {
    Links& own = suspects.at(key);
    std::erase_if(own, [&](LinkEntry* entry) { return !links.contains(entry); });
    for (LinkEntry* entry : Part(state, key).largest_group(own)) {
      causes[key].insert(entry);
      links.erase(entry);
    }
  }
}

std::vector<LinkEntry*> awaiting_company(const State& state, const LinkSet& links,
                                         const std::set<CauseKey>& open) {
  std::map<std::pair<CauseKey, Reason>, const LinkEntry*> firsts;
  Links fresh;
  for (LinkEntry* entry : links) {
    const Onset onset = onset_of(*entry);
    const Source* sweep = state.sweep_of(*entry);
    const Source& source = sweep ? *sweep : state.source(entry->link->sources.front());
    const Duration age = source.time - onset.time;
    const Duration moment = state.limits(*entry).together_within;
    if (!onset.well_at || !source.latest->interval || age >= moment) continue;
    if (open.contains({IncidentKind::link, entry->cable()})) {
      for (const CauseKey& part : parts_of(*entry)) firsts.try_emplace({part, symptom_of(entry)}, entry);
    } else if (2 * age < 3 * *source.latest->interval) {
      fresh.push_back(entry);
    }
  }
  Links waiting;
  for (LinkEntry* entry : fresh) {
    const std::vector<CauseKey> parts = parts_of(*entry);
    const auto has_a_first = [&](const CauseKey& part) {
      const auto first = firsts.find({part, symptom_of(entry)});
      if (first == firsts.end() || first->second->cable() == entry->cable()) return false;
      // A trap gives the very second, and a switch that fails loses its cables at once.
      constexpr Duration kAtOnce = std::chrono::seconds{5};
      return entry->memory->spot.empty() || part.first == IncidentKind::host ||
             std::chrono::abs(onset_of(*entry).time - onset_of(*first->second).time) <= kAtOnce;
    };
    // One that has just rebooted may be shutting down again.
    const auto is_shutting_down = [&](const CauseKey& part) {
      const Unit* unit =
          part.first == IncidentKind::host ? state.units.find(host_unit(part.second)) : nullptr;
      const auto is_unseen = [](const DeviceEntry* device) { return device->sightings.empty(); };
      return unit && !unit->reboots.empty() && is_down(entry) &&
             std::ranges::any_of(entry->joins(), is_unseen);
    };
    if (std::ranges::any_of(parts, has_a_first) || std::ranges::any_of(parts, is_shutting_down)) {
      waiting.push_back(entry);
    } else {
      for (const CauseKey& part : parts) firsts.try_emplace({part, symptom_of(entry)}, entry);
    }
  }
  return waiting;
}

std::vector<LinkEntry*> awaiting_the_sweep(const State& state, const LinkSet& links) {
  Links unswept;
  for (LinkEntry* entry : state.troubled) {
    const Source* sweep = state.sweep_of(*entry);
    const Onset onset = onset_of(*entry);
    if (is_down(entry) && entry->memory->spot.empty() && sweep && sweep->silent_after >= state.now() &&
        sweep->time < onset.time && state.now() - onset.time < state.limits(*entry).together_within)
      unswept.push_back(entry);
  }
  sort_by(unswept, onset_time);
  std::map<const DeviceEntry*, const DeviceEntry*> firsts;  // adapters, by switch
  std::erase_if(unswept, [&](const LinkEntry* entry) {
    const End at_switch = entry->devices[0]->is_switch() ? 0 : 1;
    const DeviceEntry* adapter = entry->devices[1 - at_switch];
    return !adapter || firsts.try_emplace(entry->devices[at_switch], adapter).first->second->info.host ==
                           adapter->info.host;
  });
  std::erase_if(unswept, [&](LinkEntry* entry) { return !links.contains(entry); });
  return unswept;
}

}  // namespace fabscope
