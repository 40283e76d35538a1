#include "health/rules/reboots.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/ranges.h"
#include "health/rules/flaps.h"
#include "health/rules/kernel_log.h"
#include "health/rules/verdict.h"
#include "health/topology/far_ends.h"

namespace fabscope {
namespace {

template <class Visit>
void for_each_unit(const State& state, const DeviceEntry* device, Visit visit) {
  if (state.units.unsettled().empty()) return;
  for (const std::string& key : {device->info.id.str(), host_unit(device->info.host)}) {
    if (const Unit* unit = state.units.find(key)) visit(key, *unit);
  }
}

void excuse_since(LinkMemory& memory, Time from) {
  excuse_downs(memory, from);
  excuse_errors(memory, from);
}

// What the samples say of links that went down together and are back.
struct Bounces {
  bool restarted = false;  // a data counter of the device itself
  bool ran_on = false;
  bool is_read = false;  // the device's own end
  bool flaps = false;    // so often that an excuse would hide a fault

  void add(const Sample& sample, End own, const Limits& limits) {
    restarted |= sample.traffic[own] < 0;
    ran_on |= sample.traffic[own] > 0;
    const auto& port = sample.evidence.ends[own].port;
    is_read |= port && port->counters.get(Counter::link_downs);
    flaps |= sample.counted_downs >= static_cast<std::uint64_t>(limits.flap_downs);
  }

  // A switch always loses its counters in a reboot, and an adapter may not.
  bool suit_a_reboot(bool is_switch) const {
    if (restarted) return true;
    return is_switch ? !ran_on && !flaps : !(flaps && is_read);
  }
};

class RebootFinder {
 public:
  RebootFinder(State& state, const std::vector<Sample>& samples, Time before)
      : state_(state),
        samples_(samples),
        snapshot_(*state.step.reporting->info.latest),
        own_host_(state.step.reporting->info.host),
        time_(state.now()),
        before_(before) {}

  void run() {
    find_dropped_links();
    find_returns();
    find_new_boots();
    find_reset_counters();
    for (const Sample& sample : samples_) excuse_aftermath(*sample.entry);
    settle();
  }

 private:
  const Sample* sample_of(const LinkEntry* entry) const {
    const auto found = std::ranges::partition_point(
        samples_, [&](const Sample& sample) { return InOrder{}(sample.entry, entry); });
    return found != samples_.end() && found->entry == entry ? &*found : nullptr;
  }

  Unit& edit(const std::string& key) { return state_.units.edit(key, state_.step.changes); }

  // Between samples that lie far apart, it is unlikely to have come back just now.
  Time time_of_return(const Unit& unit) const {
    return time_ - before_ > state_.thresholds.of(unit.fabric).reboot_window ? before_ + Duration{1} : time_;
  }

  // Several signs of one reboot arrive one after another, and count as one.
  void saw_sign(const std::string& key, Unit::Sign sign, Time excuse_from, const char* evidence,
                bool is_counted = false) {
    Unit& unit = edit(key);
    const LinkSet links = links_of_unit(state_, key);
    if (!links.empty()) unit.fabric = (*links.begin())->fabric();
    const bool same_reboot =
        unit.away_since || is_counted || (state_.in_grace(key, time_) && (unit.signs & sign) == 0);
    if (!same_reboot) {
      unit.signs = 0;
      unit.reboots.push_back(time_);
      const DeviceEntry* device = value_at(state_.devices, key);
      state_.record(EventKind::reboot,
                    fmt::format("{} went down or rebooted: {}", unit_name(state_, key), evidence),
                    device ? device->info : KnownDevice{.host = host_of_unit(key)});
    }
    unit.signs |= sign;
    if (!unit.away_since) unit.back_at = time_of_return(unit);
    for (LinkEntry* entry : links) {
      excuse_since(entry->memory.edit(), excuse_from);
      state_.step.disturbed.insert(entry);
    }
  }

  // A host that reports has not gone down, and says by its boot id whether it had.
  void find_dropped_links() {
    if (!own_host_.empty()) return;
    std::set<std::string> switches;
    std::set<std::string> others;
    for (const Sample& sample : samples_) {
      if (!sample.lost_signal && sample.counted_downs == 0) continue;
      for (const DeviceEntry* device : sample.entry->joins())
        (device->is_switch() && device->info.host.empty() ? switches : others).insert(unit_of(*device));
    }
    // A switch goes first: its death also takes down every link of a host that has no other switch.
    for (const std::string& key : switches) check_dropped_together(key);
    for (const std::string& key : others) {
      const auto device = state_.devices.find(key);
      if (device == state_.devices.end() || device->second.info.kind == Kind::adapter)
        check_dropped_together(key);
    }
  }

  // Whether it is a host with a live agent, whose boot id is better evidence.
  bool tells_its_boots(const std::string& key) const {
    const auto host = state_.hosts.find(host_of_unit(key));
    if (host == state_.hosts.end()) return false;
    for (const DeviceEntry* device : host->second) {
      for (const Sighting& seen : device->sightings) {
        const Source& source = seen.source->info;
        if (source.host == host->first && source.silent_after >= time_ && !source.latest->boot_id.empty())
          return true;
      }
    }
    return false;
  }

  // Links often bounce once more just after a boot.
  bool is_training(const std::string& key) const {
    const Unit* unit = state_.units.find(key);
    return unit && unit->back_at && (unit->signs & Unit::links_dropped) != 0 &&
           time_ - *unit->back_at <= 2 * state_.thresholds.of(unit->fabric).reboot_spread;
  }

  // Whether a link that its latest reboot took down has not come up since, so that boot is not over.
  bool never_got_up(const std::string& key) const {
    const Unit& unit = *state_.units.find(key);
    return !unit.reboots.empty() &&
           std::ranges::any_of(links_of_unit(state_, key), [&](const LinkEntry* entry) {
             const LinkMemory& memory = *entry->memory;
             return memory.last_read == PortState::down && memory.last_read_since <= unit.back_at &&
                    memory.last_read_since >= unit.reboots.back() - state_.limits(*entry).reboot_spread;
           });
  }

  void check_dropped_together(const std::string& key) {
    const bool is_switch = state_.devices.contains(key) && state_.devices.at(key).is_switch();
    const bool is_absent = is_switch && !state_.sees(state_.devices.at(key));
    std::vector<const LinkEntry*> dropped;
    std::set<std::string> neighbours;
    Time first_drop = time_;
    std::size_t seen_dropping = 0;
    bool was_up = false;
    bool signal = false;
    bool present = false;
    bool neighbour_present = false;
    Bounces bounces;
    for (const LinkEntry* entry : links_of_unit(state_, key)) {
      const Sample* sample = sample_of(entry);
      if (!sample || !entry->is_cable() || (!is_switch && explained_.contains(entry))) continue;
      const LinkMemory& memory = *entry->memory;
      // A shutdown can straddle two sweeps.
      const bool just_before = memory.last_read == PortState::down && !memory.outages.empty() &&
                               time_ - memory.last_read_since <= state_.limits(*entry).reboot_spread;
      const bool seen = sample->lost_signal || sample->counted_downs > 0 || just_before;
      const auto is_unasked = [&] {
        return !is_switch && std::ranges::any_of(entry->joins(), [](const DeviceEntry* device) {
          return is_silent_switch(*device);
        });
      };
      if ((!seen && (!sample->vanished || is_unasked())) || is_inside_host(entry->fabric())) {
        // The agents behind a dead switch have yet to report.
        if (has_signal(sample->evidence.state) && !(is_absent && sample->evidence.time < time_)) return;
        continue;
      }
      // More than a boot makes is a cable's doing.
      if (sample->counted_downs > static_cast<std::uint64_t>(state_.limits(*entry).reboot_downs)) return;
      seen_dropping += seen ? 1 : 0;
      bounces.add(*sample, entry->devices[1] && unit_of(*entry->devices[1]) == key ? 1 : 0,
                  state_.limits(*entry));
      was_up |= sample->was_up;
      dropped.push_back(entry);
      if (just_before) first_drop = std::min(first_drop, memory.last_read_since);
      signal |= has_signal(sample->evidence.state);
      for (const DeviceEntry* device : entry->devices) {  // an anonymous far end counts as present
        const bool own = device && unit_of(*device) == key;
        (own ? present : neighbour_present) |= !device || state_.sees(*device);
        if (device && !own) neighbours.insert(unit_of(*device));
      }
    }
    // All that is behind a switch's only uplink vanishes with that one cable.
    std::set<std::string_view> cables;
    for (const LinkEntry* entry : dropped) cables.insert(entry->cable());
    if ((is_switch ? seen_dropping : cables.size()) < 2) return;
    if (signal && (tells_its_boots(key) || is_training(key))) return;
    if (signal && !bounces.suit_a_reboot(is_switch)) {
      // Whatever upset all of a switch's links, it was not its hosts' reboots.
      if (is_switch) explained_.insert(dropped.begin(), dropped.end());
      return;
    }
    // Still answering, while all its neighbours have gone, or with one neighbour only: it is they who left.
    if (present && !neighbours.empty() && (!neighbour_present || (is_switch && neighbours.size() == 1)))
      return;

    saw_sign(key, Unit::links_dropped, first_drop, "all of its links dropped together",
             /*is_counted=*/state_.in_grace(key, time_) && (!was_up || never_got_up(key)));
    if (Unit& unit = edit(key); !signal && !unit.away_since) unit.away_since = time_;
    if (is_switch) explained_.insert(dropped.begin(), dropped.end());
  }

  void find_returns() {
    for (const Sample& sample : samples_) {
      if (!sample.returned) continue;
      for (const DeviceEntry* device : sample.entry->joins()) {
        for_each_unit(state_, device, [&](const std::string& key, const Unit& unit) {
          if (!unit.away_since) return;
          edit(key).away_since.reset();
          edit(key).back_at = time_of_return(unit);
        });
      }
    }
  }

  void take_boot_id(Unit& unit) const {
    constexpr std::size_t kMostKept = 16;
    std::vector<std::string>& former = unit.former_boot_ids;
    std::erase(former, snapshot_.boot_id);
    if (former.size() == kMostKept) former.erase(former.begin());
    if (!unit.boot_id.empty()) former.push_back(unit.boot_id);
    unit.boot_id = snapshot_.boot_id;
    unit.boot_seen = time_;
  }

  // No host returns to an earlier boot. Their readings, taken in turn, say nothing of either.
  void saw_clash(const std::string& key, const Limits& limits) {
    Unit& unit = edit(key);
    unit.clashes_until = time_ + std::clamp(3 * (time_ - before_), limits.reboot_grace,
                                            std::max(limits.reboot_grace, limits.reboot_window));
    unit.reboots.clear();
    unit.back_at.reset();
    for (LinkEntry* entry : links_of_unit(state_, key)) {
      if (!state_.sweep_of(*entry)) excuse_since(entry->memory.edit(), before_);
    }
  }

  // A boot id and an uptime speak of the hosts in the snapshot; an agent's has one.
  void find_new_boots() {
    if (snapshot_.boot_id.empty() && !snapshot_.uptime) return;
    std::set<Interned> hosts;
    for (const Device& device : snapshot_.devices) {
      if (!device.host.empty()) hosts.insert(device.host);
    }
    if (hosts.contains(own_host_) || (hosts.empty() && !own_host_.empty())) hosts = {own_host_};
    for (const std::string& host : hosts) {
      const std::string key = host_unit(host);
      const Unit old = state_.units.find(key) ? *state_.units.find(key) : Unit{};
      if (time_ < old.boot_seen) continue;  // a late report, of a boot that is over
      const Limits& limits = state_.thresholds.of(old.fabric);
      const bool reports_itself = host == own_host_ && old.away_since && *old.away_since < time_;
      if (!snapshot_.boot_id.empty() && snapshot_.boot_id != old.boot_id) {
        take_boot_id(edit(key));
        if (old.clashes_until || contains(old.former_boot_ids, snapshot_.boot_id)) {
          saw_clash(key, limits);
          continue;
        }
        if (!old.boot_id.empty()) {
          const Time booted = time_ - snapshot_.uptime.value_or(Duration{0});
          // Its links went down as it shut down, which its last report may have shown.
          const Time left = std::max(std::min(booted, before_), booted - limits.reboot_window);
          const bool seen_by_sweep = (old.signs & Unit::new_boot) == 0 && old.back_at >= booted;
          saw_sign(key, Unit::new_boot, left - limits.reboot_spread, "it has a new boot id", seen_by_sweep);
          edit(key).back_at = booted;
          for (LinkEntry* entry : links_of_unit(state_, key)) forget_logged(entry->memory.edit(), booted);
        }
      } else if (reports_itself && !old.boot_id.empty() && !old.reboots.empty()) {
        edit(key).reboots.pop_back();  // it was up all along: only its links dropped
        edit(key).back_at.reset();
        for (LinkEntry* entry : links_of_unit(state_, key)) {
          for (Outage& outage : entry->memory.edit().outages) outage.excused &= outage.time < *old.away_since;
          state_.step.disturbed.insert(entry);
        }
      }
      if (reports_itself) edit(key).away_since.reset();
      if (snapshot_.uptime && *snapshot_.uptime < limits.reboot_grace) {
        if (Unit& unit = edit(key); !state_.in_grace(key, time_)) unit.back_at = time_ - *snapshot_.uptime;
        for (LinkEntry* entry : links_of_unit(state_, key)) excuse_since(entry->memory.edit(), time_);
      }
    }
  }

  void find_reset_counters() {
    // An adapter's counters cannot be read while it is in Init, so their fall may come samples after the
    // down.
    std::map<DeviceEntry*, Time, InOrder> suspects;
    for (const Sample& sample : samples_) {
      for (const End end : kEnds) {
        if (sample.traffic[end] >= 0) continue;
        const Time since = sample.counted_from[end] + Duration{1};
        if (sample.returned || went_down_since(*sample.entry->memory, since))
          suspects.try_emplace(sample.entry->devices[end], since);
      }
    }
    std::map<std::string, Time> keys;
    for (const auto& [device, since] : suspects) {
      int traffic = 0;
      std::size_t stayed_up = 0;
      for (const LinkEntry* entry : device->links) {
        const Sample* sample = sample_of(entry);
        if (!sample) continue;
        const int own = sample->traffic[entry->end_at(device)];
        traffic += own;
        stayed_up += own < 0 && !sample->returned && sample->counted_downs == 0 &&
                             !went_down_since(*entry->memory, since)
                         ? 1
                         : 0;
      }
      // Someone cleared a whole switch just as one of its links bounced.
      if (device->is_switch() && stayed_up > 1 && 2 * stayed_up > device->links.size()) continue;
      if (traffic >= 0) continue;  // one port's counters were cleared; the device ran on
      const std::string whole = unit_of(*device);
      const bool with_host = device->info.host.empty() || state_.hosts.at(device->info.host).size() == 1 ||
                             state_.in_grace(whole, time_);
      keys.try_emplace(with_host ? whole : device->info.id.str(), since);
    }
    for (const auto& [key, since] : keys) {
      // Each port, and each source, shows the fall when it is first read again.
      const Unit* unit = state_.units.find(key);
      const bool is_counted = unit && !unit->reboots.empty() && since <= unit->back_at;
      saw_sign(key, Unit::counters_reset, since, "a link went down and its data counters started again",
               is_counted);
    }
  }

  void excuse_aftermath(LinkEntry& entry) {
    for (const DeviceEntry* device : entry.joins()) {
      for_each_unit(state_, device, [&](const std::string& key, const Unit& unit) {
        LinkMemory& memory = entry.memory.edit();
        if (unit.away_since) return excuse_since(memory, time_);
        const bool grace = state_.in_grace(key, time_);
        if (grace && joins_gpus(entry.fabric())) excuse_since(memory, time_);  // they retrain as they start
        // An end that could not be read at once brings the reboot's counts later.
        std::erase_if(memory.rises, [&](const Rise& rise) {
          return rise.time == time_ &&
                 (rise.from < unit.back_at || (grace && rise.counter != Counter::link_downs));
        });
        if (grace) std::erase_if(memory.pinned, [&](const CounterMark& mark) { return mark.time == time_; });
      });
    }
  }

  // Units that this step has not edited can only be changed by time.
  void settle() {
    std::set<std::string> keys = state_.step.is_tick ? state_.units.unsettled() : std::set<std::string>{};
    for (const auto& edited : state_.step.changes.units) keys.insert(edited.first);
    for (const std::string& key : keys) {
      state_.units.expire(key, state_, state_.thresholds, state_.now(), state_.step.changes);
      if (state_.step.changes.units.contains(key) && state_.devices.contains(key)) state_.islands.reset();
    }
  }

  State& state_;
  const std::vector<Sample>& samples_;
  const Snapshot& snapshot_;
  const std::string& own_host_;
  Time time_;
  Time before_;
  std::set<const LinkEntry*> explained_;  // by a switch's reboot
};

}  // namespace

void explain_reboots(State& state, const std::vector<Sample>& samples, Time before) {
  RebootFinder(state, samples, before).run();
}

std::optional<End> end_in_grace(const State& state, const LinkEntry& entry) {
  std::optional<End> result;
  for (const End end : entry.ends()) {
    for_each_unit(state, entry.devices[end], [&](const std::string& key, const Unit&) {
      if (state.in_grace(key, state.now())) result = end;
    });
  }
  return result;
}

}  // namespace fabscope
