#include "health/topology/forget.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "health/incidents/facts.h"
#include "health/incidents/tracker.h"
#include "health/rules/reboots.h"

namespace fabscope {
namespace {

// A source that gives no interval, such as a scan from cron, never falls silent by itself.
constexpr Duration kGoneAfter = std::chrono::hours{1};

struct Doomed {
  std::string name;
  LinkSet links;
  DeviceSet devices;
  std::set<std::string> sources;
  KnownDevice about;  // for the event
};

Error still_there(const Doomed& doomed, const std::string& why) {
  return Error(fmt::format("{} is not gone: {}", doomed.name, why), Error::Cause::conflict);
}

template <class Map>
auto& entry_of(Map& map, const char* noun, const std::string& id) {
  const auto found = map.find(id);
  if (found == map.end()) throw Error(fmt::format("no {} {}", noun, in_quotes(id)), Error::Cause::not_found);
  return found->second;
}

Doomed what_goes(State& state, const Gone& thing) {
  Doomed doomed{.name = fmt::format("{} {}", name_of(thing.sort), thing.id)};
  switch (thing.sort) {
    case Gone::Sort::link: {
      LinkEntry& entry = state.the_link(thing.id);
      doomed.name = entry.name();
      doomed.links = {&entry};
      break;
    }
    case Gone::Sort::device: {
      DeviceEntry& device = entry_of(state.devices, "device", thing.id);
      doomed.name = device.info.title();
      doomed.devices = {&device};
      doomed.about = device.info;
      break;
    }
    case Gone::Sort::host:
      doomed.devices = entry_of(state.hosts, "host", thing.id);
      doomed.about.host = thing.id;
      for (const auto& source : state.sources) {
        if (source.second.info.host == thing.id) doomed.sources.insert(source.first);
      }
      break;
    case Gone::Sort::source:
      doomed.sources = {entry_of(state.sources, "source", thing.id).info.id};
      doomed.about.host = state.source(thing.id).host;
      break;
  }
  for (const DeviceEntry* device : doomed.devices)
    doomed.links.insert(device->links.begin(), device->links.end());
  return doomed;
}

// Whether what the source last said of this device still stands.
bool still_speaks(const State& state, const Source& source, const DeviceEntry& device, Time now) {
  if (source.silent_at(now)) return false;
  return std::ranges::none_of(device.links, [&](const LinkEntry* entry) {
    return std::ranges::any_of(entry->link->sources, [&](const std::string& id) {
      return source.is_superseded_by(state.sources.at(id).info);
    });
  });
}

// What a source still reports would be back with its next snapshot.
void refuse_if_seen(const State& state, const Doomed& doomed, Time now) {
  for (const std::string& id : doomed.sources) {
    const Source& source = state.sources.at(id).info;
    if (now <= source.silent_after.value_or(source.time + kGoneAfter))
      throw still_there(doomed, fmt::format("source {} reported at {}", id, format_second(source.time)));
  }
  const auto stands = [&](const Sighting& seen, const DeviceEntry& device) {
    return !doomed.sources.contains(seen.source->info.id) &&
           still_speaks(state, seen.source->info, device, now);
  };
  for (const LinkEntry* entry : doomed.links) {
    for (const End end : entry->ends()) {
      for (const Sighting& seen : entry->devices[end]->sightings) {
        const auto port = seen.port(*entry, end);
        if (!port || !stands(seen, *entry->devices[end])) continue;
        const std::string& source = seen.source->info.id;
        if (has_signal(port->state))
          throw still_there(doomed, fmt::format("source {} sees {} up", source, entry->end_name(end)));
        if (port->expected || port->remote)
          throw still_there(doomed,
                            fmt::format("source {} expects a link at {}", source, entry->end_name(end)));
      }
    }
  }
  for (const DeviceEntry* device : doomed.devices) {
    for (const Sighting& seen : device->sightings) {
      if (stands(seen, *device))
        throw still_there(doomed,
                          fmt::format("source {} sees {}", seen.source->info.id, device->info.title()));
    }
  }
}

class Retirement {
 public:
  explicit Retirement(State& state) : state_(state) {}

  void drop_link(LinkEntry& entry) {
    for (const DeviceEntry* device : entry.joins()) touched_.insert(device->info.id);
    gone_.insert(entry.link->id);
    state_.remove(entry);
    ++links_;
  }

  void drop_source(const std::string& id) {
    SourceEntry& source = state_.sources.at(id);
    lose_sight(source);
    for (LinkEntry* entry : std::vector(source.links.rbegin(), source.links.rend())) {
      if (entry->link->sources.size() == 1) {
        drop_link(*entry);
      } else {
        std::erase(entry->link.edit().sources, id);
        state_.step.disturbed.insert(entry);
      }
    }
    gone_.insert(id);
    state_.blind_sources.erase(id);
    state_.unaccounted.replace(id, {}, false);
    state_.view.sources.erase(id);
    state_.step.changes.coverage.insert(id);
    state_.sources.erase(id);
  }

  // A restart would find the devices again in a silent source's last snapshot.
  void strike_from_snapshots(const DeviceSet& devices) {
    std::set<std::string> ids;
    std::set<std::string> sources;
    for (const DeviceEntry* device : devices) {
      ids.insert(device->info.id);
      for (const Sighting& seen : device->sightings) sources.insert(seen.source->info.id);
    }
    touched_.insert(ids.begin(), ids.end());
    for (const std::string& id : sources) {
      SourceEntry& source = state_.sources.at(id);
      Snapshot snapshot = *source.info.whole();
      std::erase_if(snapshot.devices, [&](const Device& device) { return ids.contains(device.id); });
      for (DeviceEntry* device : devices) lose_sight(source, *device);
      state_.publish(source, FoldedSnapshot(snapshot));
    }
  }

  void drop_unseen_devices() {
    for (const std::string& id : touched_) {
      DeviceEntry& device = state_.device(id);
      device.info.seen = !device.sightings.empty();
      if (device.info.seen || !device.links.empty()) {
        state_.publish(device);
        continue;
      }
      const std::string host = device.info.host;
      state_.remove(device);
      ++devices_;
      drop_unit(id, id);
      if (!host.empty() && !state_.hosts.contains(host)) drop_unit(host_unit(host), host);
    }
  }

  // There is nothing left that could recover, so they do not linger.
  void close_incidents() {
    const auto is_gone = [&](const std::string& id) { return gone_.contains(id); };
    SharedMap(state_.view.incidents).for_each([&](const Incident& old) {
      const bool lost_all = std::ranges::any_of(old.links, is_gone) && state_.find_links(old.links).empty();
      if (!lost_all && !is_gone(old.subject)) return;
      Incident incident = old;
      incident.state = IncidentState::closed;
      incident.recovered = old.recovered.value_or(state_.now());
      add_milestone(incident, state_.now(), "closed: forgotten as gone for good");
      publish_incident(state_, std::move(incident), &old);
    });
  }

  std::string tally() const {
    return fmt::format("{} and {}", counted(links_, "link"), counted(devices_, "device"));
  }

 private:
  static void lose_sight(const SourceEntry& source, DeviceEntry& device) {
    std::erase_if(device.sightings, [&](const Sighting& seen) { return seen.source == &source; });
  }

  void lose_sight(const SourceEntry& source) {
    for (const Device& device : source.info.latest->devices) {
      lose_sight(source, state_.device(device.id));
      touched_.insert(device.id);
    }
  }

  void drop_unit(const std::string& key, const std::string& subject) {
    gone_.insert(subject);
    state_.units.forget(key, state_.step.changes);
  }

  State& state_;
  std::set<std::string> touched_;  // devices
  std::set<std::string> gone_;     // whatever an incident can be about
  std::size_t links_ = 0;
  std::size_t devices_ = 0;
};

}  // namespace

void retire_for_good(State& state, const Gone& thing, Time now) {
  const Doomed doomed = what_goes(state, thing);
  refuse_if_seen(state, doomed, now);

  state.step.clock = state.view.time += Duration{1};  // after the verdicts that it ends
  Retirement retirement(state);
  for (LinkEntry* entry : doomed.links) {
    state.record(
        EventKind::forgotten,
        thing.sort == Gone::Sort::link ? "forgotten as gone for good" : "forgotten with " + doomed.name,
        *entry);
    retirement.drop_link(*entry);
  }
  for (const std::string& source : doomed.sources) retirement.drop_source(source);
  retirement.strike_from_snapshots(doomed.devices);
  retirement.drop_unseen_devices();
  if (thing.sort != Gone::Sort::link) {
    state.record(EventKind::forgotten,
                 fmt::format("{} is forgotten as gone for good: {} retired", doomed.name, retirement.tally()),
                 doomed.about);
  }
  retirement.close_incidents();
  state.step.trouble_changed = true;
}

}  // namespace fabscope
