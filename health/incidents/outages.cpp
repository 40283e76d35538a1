#include "health/incidents/outages.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"
#include "health/incidents/dead_switches.h"
#include "health/incidents/together.h"
#include "health/rules/reboots.h"

namespace fabscope {
namespace {

bool is_dark(const State& state, const std::string& subject) {
  const std::string key = unit_of_subject(state, subject);
  if (state.units.away_since(key)) return true;
  const LinkSet links = links_of_unit(state, key);
  return !links.empty() && std::ranges::all_of(links, [&](const LinkEntry* entry) {
    // Its agent's last report still shows what is inside it.
    return is_lost(entry) || entry->link->state == PortState::disabled || !state.sweep_of(*entry);
  });
}

// A cable at a switch that only does not answer may well work.
bool has_an_unread_cable(const State& state, const std::string& subject) {
  const std::string key = unit_of_subject(state, subject);
  const auto is_away = [&](const DeviceEntry* device) {
    return state.units.away_since(device->info.id).has_value();
  };
  return !state.units.away_since(key) &&
         std::ranges::any_of(links_of_unit(state, key), [&](const LinkEntry* entry) {
           return entry->link->state == PortState::unknown && state.sweep_of(*entry) &&
                  std::ranges::none_of(entry->joins(), is_away);
         });
}

// The report that told of the loss counts for as long as its agent is not overdue.
bool reports_since(const State& state, const DeviceEntry& device, Time time) {
  return std::ranges::any_of(device.sightings, [&](const Sighting& seen) {
    const Source& source = seen.source->info;
    return !source.is_sweep() &&
           (source.time > time || (source.time == time && source.silent_after >= state.now()));
  });
}

// One cause, or one cable, that may be part of an outage.
struct Loss {
  std::optional<CauseKey> cause;
  std::string subject;
  LinkSet links;
  Onset onset;
  std::set<std::string> switches;  // that are seen to be dead
  std::set<std::string> places;    // the switches at its links
  bool is_host = false;
};

Loss describe_loss(const State& state, std::optional<CauseKey> cause, const std::string& subject,
                   const LinkSet& links) {
  const bool is_host = !cause || cause->first == IncidentKind::host_down;
  Loss loss{std::move(cause), subject, links, {}, {}, {}, is_host};
  for (const LinkEntry* entry : links) {
    // A cable that failed long before is only hidden by it.
    if (const Onset onset = onset_of(*entry); is_down(entry) && onset.time > loss.onset.time)
      loss.onset = onset;
    for (const DeviceEntry* device : entry->joins()) {
      if (!device->is_switch()) continue;
      loss.places.insert(device->info.id);
      if (!is_host && is_down(entry) && is_gone(state, device, entry)) loss.switches.insert(device->info.id);
    }
  }
  const std::optional<Time> away = state.units.away_since(unit_of_subject(state, subject));
  if (away && loss.onset.time != *away) loss.onset = {*away};
  return loss;
}

class OutageFinder {
 public:
  OutageFinder(const State& state, LinkSet& links, Causes& causes)
      : state_(state), limits_(state.thresholds.of(Fabric::infiniband)), links_(links), causes_(causes) {}

  void run() {
    std::vector<Loss> losses = find_losses();
    std::ranges::stable_sort(losses,
                             [](const Loss& a, const Loss& b) { return a.onset.time < b.onset.time; });
    state_.view.incidents.for_each([&](const Incident& incident) {
      if (incident.kind != IncidentKind::outage || incident.state != IncidentState::open) return;
      std::erase_if(losses, [&](const Loss& loss) {
        const bool joins = belongs_to(incident, loss);
        if (joins) merge(loss, incident.subject);
        return joins;
      });
    });
    for (auto first = losses.begin(); first != losses.end();) {
      const auto end = std::find_if_not(first, losses.end(), [&](const Loss& loss) {
        return is_together(first->onset.time, loss.onset, limits_);
      });
      const auto groups = outages_among({first, end});
      for (const Group& group : groups) {
        for (const Loss* loss : group) merge(*loss, group.front()->subject);
      }
      first = groups.empty() ? first + 1 : end;
    }
  }

 private:
  using Group = std::vector<const Loss*>;

  std::vector<Loss> find_losses() const {
    std::vector<Loss> losses;
    for (const auto& [key, links] : causes_) {
      if (key.first == IncidentKind::switch_down || key.first == IncidentKind::host_down)
        losses.push_back(describe_loss(state_, key, key.second, links));
    }
    // A host with one cable cannot be told from that cable, until others go with it.
    std::map<std::string, LinkSet> cables;
    for (LinkEntry* entry : links_) {
      const std::string* host =
          is_down(entry) && onset_of(*entry).well_at ? dark_host(state_, *entry) : nullptr;
      if (host && entry->link->status == Status::failed) cables[*host].insert(entry);
    }
    for (const auto& [host, links] : cables)
      losses.push_back(describe_loss(state_, std::nullopt, host, links));
    return losses;
  }

  bool belongs_to(const Incident& outage, const Loss& loss) const {
    if (const Member* member = first_with(outage.members, loss.subject, &Member::id))
      return !member->back || loss.onset.time - *member->back <= limits_.recovering;
    const auto was_its_own = [&](const LinkEntry* entry) {
      return has_sorted(outage.still_bad, entry->link->id);
    };
    // A switch that dies later shares links with it too.
    const auto fell_later = [&](const LinkEntry* entry) {
      return is_down(entry) && onset_of(*entry).time - outage.opened > limits_.together_within &&
             !has_sorted(outage.links, entry->link->id);
    };
    if (std::ranges::any_of(loss.links, was_its_own) && std::ranges::none_of(loss.links, fell_later))
      return true;
    if (!is_together(outage.opened, loss.onset, limits_)) return false;
    const auto is_related = [&](const Member& other) {
      if (other.is_switch == !loss.is_host) return true;
      return loss.is_host ? switches_of(loss.subject).contains(other.id)
                          : switches_of(other.id).contains(loss.subject);
    };
    return std::ranges::any_of(outage.members, is_related);
  }

  // Hosts reboot every day, so a few that coincide are an outage only with something else in common. And
  // hosts go with switches only if some of them hang on those.
  std::vector<Group> outages_among(std::span<const Loss> losses) const {
    std::set<std::string> dead;
    Group switches;
    Group hosts;
    for (const Loss& loss : losses) {
      dead.insert(loss.switches.begin(), loss.switches.end());
      if (loss.is_host || !loss.switches.empty()) (loss.is_host ? hosts : switches).push_back(&loss);
    }
    const auto hangs_on_one = [&](const Loss* host) {
      const std::set<std::string> own = dead.empty() ? dead : switches_of(host->subject);
      return std::ranges::any_of(own, [&](const std::string& id) { return dead.contains(id); });
    };
    const bool are_many = std::ssize(hosts) >= limits_.outage_hosts;
    const bool go_along = are_many && std::ranges::any_of(hosts, hangs_on_one);
    std::erase_if(hosts, [&](const Loss* host) {
      if (go_along || hangs_on_one(host)) switches.push_back(host);
      return !switches.empty() && switches.back() == host;
    });
    const bool are_neighbours = hosts.size() == 2 && hosts[0]->cause && hosts[1]->cause &&
                                hosts[0]->onset.time == hosts[1]->onset.time &&
                                hosts[0]->places == hosts[1]->places;
    std::vector<Group> groups;
    if (switches.size() > 1 || dead.size() > 1) groups.push_back(switches);
    if (std::ssize(hosts) >= limits_.outage_hosts || are_neighbours) groups.push_back(hosts);
    return groups;
  }

  std::set<std::string> switches_of(const std::string& host) const {
    std::set<std::string> switches;
    for (const LinkEntry* entry : links_of_unit(state_, unit_of_subject(state_, host))) {
      for (const DeviceEntry* device : entry->joins()) {
        if (device->is_switch()) switches.insert(device->info.id);
      }
    }
    return switches;
  }

  void merge(const Loss& loss, const std::string& subject) {
    if (loss.cause) causes_.erase(*loss.cause);
    for (LinkEntry* entry : loss.links) links_.erase(entry);
    causes_[{IncidentKind::outage, subject}].insert(loss.links.begin(), loss.links.end());
  }

  const State& state_;
  const Limits& limits_;
  LinkSet& links_;
  Causes& causes_;
};

// A host behind a dead switch is only cut off, for all that can be seen.
std::map<std::string, Member> gone_at(const State& state, const LinkSet& links) {
  std::map<std::string, Member> gone;
  for (const LinkEntry* entry : links) {
    bool switch_is_there = true;
    for (const DeviceEntry* device : entry->joins()) {
      if (!is_lost(entry) || !is_gone(state, device, entry)) continue;
      gone.try_emplace(device->info.id, Member{device->info.id, device->info.title(), true});
      switch_is_there = false;
    }
    const auto has_just_returned = [&](const DeviceEntry* device) {
      const Unit* unit = device->is_switch() ? state.units.find(device->info.id) : nullptr;
      return unit && unit->back_at && state.now() - *unit->back_at < state.limits(*entry).together_within;
    };
    if (std::ranges::any_of(entry->joins(), has_just_returned)) continue;  // its links are training
    if (const std::string* host = switch_is_there && is_down(entry) ? dark_host(state, *entry) : nullptr)
      gone.try_emplace(*host, Member{*host, unit_name(state, unit_of_subject(state, *host))});
  }
  return gone;
}

std::string name_some(const std::vector<Member>& members, bool switches) {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string_view> names;
  for (const Member& member : members) {
    if (member.is_switch == switches) names.push_back(member.name);
  }
  const std::size_t count = names.size();
  if (count == 0) return "";
  names.resize(std::min(count, kMostNamed));
  const std::string noun =
      !switches ? counted(count, "host") : fmt::format("{} switch{}", count, count > 1 ? "es" : "");
  return fmt::format("{} ({}{})", noun, fmt::join(names, ", "),
                     count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "");
}

}  // namespace

void group_outages(const State& state, LinkSet& links, Causes& causes) {
  OutageFinder(state, links, causes).run();
}

const std::string* dark_host(const State& state, const LinkEntry& entry) {
  if (is_inside_host(entry.fabric()) || !entry.is_cable() || !state.sweep_of(entry)) return nullptr;
  for (const DeviceEntry* device : entry.joins()) {
    if (device->info.kind != Kind::adapter) continue;
    const std::string& subject = device->owner();
    if (!reports_since(state, *device, entry.memory->last_read_since) && is_dark(state, subject) &&
        !has_an_unread_cable(state, subject))
      return &subject;
  }
  return nullptr;
}

std::string follow_members(const State& state, const LinkSet& links, Incident& incident) {
  std::map<std::string, Member> gone = gone_at(state, links);
  std::vector<Member> returned;
  std::vector<Member> lost;
  for (Member& member : incident.members) {
    // A host whose switch has gone again has not come back, and nor has a switch whose neighbours are unread.
    const DeviceEntry* device = member.is_switch ? value_at(state.devices, member.id) : nullptr;
    const bool is_unseen = member.is_switch
                               ? device && !state.sees(*device) && std::ranges::all_of(device->links, is_lost)
                               : is_dark(state, member.id);
    const bool is_away = gone.erase(member.id) > 0 || (!member.back && is_unseen);
    if (is_away == !member.back) continue;
    member.back = is_away ? std::nullopt : std::optional(state.now());
    (is_away ? lost : returned).push_back(member);
  }
  const bool is_first = incident.members.empty();
  for (const auto& entry : gone) lost.push_back(incident.members.emplace_back(entry.second));
  if (incident.members.empty()) {  // the loss of power fell between two sweeps
    for (const std::string& host : hosts_at(links))
      incident.members.push_back({host, host, false, state.now()});
  }
  const auto in_order = [](const Member& a, const Member& b) {
    if (a.is_switch != b.is_switch) return a.is_switch;
    return a.name != b.name ? natural_less(a.name, b.name) : a.id < b.id;
  };
  std::ranges::sort(incident.members, in_order);
  std::ranges::sort(lost, in_order);

  std::vector<std::string> news;
  if (!returned.empty()) news.push_back("back: " + name_members(returned));
  if (!lost.empty() && !is_first) news.push_back("also down: " + name_members(lost));
  return joined(news, "; ");
}

std::string name_members(const std::vector<Member>& members) {
  const std::string switches = name_some(members, true);
  const std::string hosts = name_some(members, false);
  return switches + (switches.empty() || hosts.empty() ? "" : " and ") + hosts;
}

}  // namespace fabscope
