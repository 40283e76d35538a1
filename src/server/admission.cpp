#include "src/server/admission.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "base/ranges.h"

namespace fabscope {
namespace {

bool is_live(const Snapshot& snapshot) { return snapshot.interval || !snapshot.seen_from.empty(); }

bool is_seen_from(const Snapshot& snapshot, const Source& source) {
  return std::ranges::any_of(snapshot.seen_from,
                             [&](const PortRef& port) { return contains(source.coverage.seen_from, port); });
}

// As opposed to a dump that tried to read everything, and so says what could not be read.
bool is_filtered(const Snapshot& dump) {
  const auto has = [&](std::string_view code) { return contains(dump.failures, code, &Failure::code); };
  return !dump.complete && (has("undescribed") || has("filtered")) && !has("timeout");
}

std::size_t ports_of(const Snapshot& dump) {
  std::size_t count = 0;
  for (const Device& device : dump.devices) count += device.ports.size();
  return count;
}

// Rates go by it, once the snapshot has another time.
void keep_own_clock(Snapshot& snapshot) {
  const std::chrono::microseconds own = snapshot.time.time_since_epoch();
  for (Device& device : snapshot.devices) {
    for (Port& port : device.ports) {
      if (!port.clock_us && !port.sampled_at && !port.counters.empty()) port.clock_us = own.count();
    }
  }
}

// The sources of the links at such devices. One that has gone blind lists no device, but still has its links.
template <class Test>
std::set<std::string_view> sources_at(const View& view, Test is_wanted) {
  std::set<std::string_view> sources;
  view.links.for_each([&](const Link& link) {
    if (is_wanted(link.wire.a.device) || (link.wire.b && is_wanted(link.wire.b->device)))
      sources.insert(link.sources.begin(), link.sources.end());
  });
  return sources;
}

}  // namespace

std::string subnet_source(const Snapshot& snapshot, const View& view, bool is_name_reserved) {
  const std::string& name = snapshot.source;
  std::vector<const Source*> kin;
  view.sources.for_each([&](const Source& source) {
    if (source.id == name || source.id.starts_with(name + "-")) kin.push_back(&source);
  });
  for (const Source* source : kin) {
    if (is_seen_from(snapshot, *source) || share_a_switch(snapshot, *source->latest)) return source->id;
  }
  const std::set<std::string_view> switches = switches_of(snapshot);
  const auto sharing = sources_at(view, [&](const std::string& id) { return switches.contains(id); });
  for (const Source* source : kin) {
    if (sharing.contains(source->id)) return source->id;
  }
  const auto is_switch = [&](const std::string& id) {
    return view.devices.find(id)->kind == Kind::network_switch;
  };
  if (!is_name_reserved && (kin.empty() || !sources_at(view, is_switch).contains(name))) return name;
  if (!switches.empty()) return fmt::format("{}-{}", name, *switches.begin());
  // With no switch it is a sweep that has gone blind, or hosts that are cabled to each other.
  const auto is_known = [&](const Device& device) { return view.devices.find(device.id) != nullptr; };
  if (snapshot.devices.empty() || !snapshot.seen_from.empty()) return name;
  const std::string own = name + "-" + std::ranges::min_element(snapshot.devices, {}, &Device::id)->id;
  return view.sources.find(own) || std::ranges::none_of(snapshot.devices, is_known) ? own : name;
}

void stand_beside_a_monitor(Snapshot& dump, const View& view) {
  const Source* monitor = view.sources.find(dump.source);
  if (is_live(dump) || !monitor) return;
  if (!monitor->latest->interval) {
    if (is_filtered(dump) && (monitor->coverage.complete || !is_filtered(*monitor->latest) ||
                              ports_of(dump) < ports_of(*monitor->whole())))
      dump.source += "-partial";
  } else if (dump.complete) {
    dump.interval = monitor->latest->interval;
  } else {
    dump.source += "-partial";
  }
}

void lean_on_a_map(Snapshot& listing, const View& view) {
  std::set<std::string_view> ids;
  for (const Device& device : listing.devices) ids.insert(device.id.str());
  const auto is_map = [&](std::string_view id) {
    const Source& source = *view.sources.find(std::string(id));
    return source.is_sweep() && !is_listing(source.coverage.failures);
  };
  if (std::ranges::none_of(sources_at(view, [&](const std::string& id) { return ids.contains(id); }), is_map))
    return;
  for (Device& device : listing.devices) {
    for (Port& port : device.ports) port.expected = false;
  }
}

void hold_to_the_present(std::vector<Input>& inputs, const View& view, Time now) {
  std::map<std::string, Time> latest;
  for (Input& input : inputs) {
    Snapshot& snapshot = input.snapshot;
    // A guess must not have it refused as older than the history.
    if (const Source* known = input.is_backdated ? view.sources.find(snapshot.source) : nullptr)
      snapshot.time = std::max(snapshot.time, std::max(known->time, latest[snapshot.source]) + Duration{1});
    if (snapshot.time > now + kToleratedLead) {
      // A source may run ahead on its own, as in a replay.
      const auto is_overtaken = [&](const std::string& source, Time time) {
        return time <= now + kToleratedLead && !(source == snapshot.source && is_live(snapshot));
      };
      bool overtakes = std::any_of(inputs.data(), &input, [&](const Input& other) {
        return is_live(other.snapshot) && is_overtaken(other.snapshot.source, other.snapshot.time);
      });
      view.sources.for_each([&](const Source& source) {
        overtakes |= (source.silent_after || !source.coverage.seen_from.empty()) &&
                     is_overtaken(source.id, source.time);
      });
      const Source* known = view.sources.find(snapshot.source);
      if (overtakes) {
        keep_own_clock(snapshot);
        snapshot.time =
            std::max({now, latest[snapshot.source] + Duration{1}, known ? known->time + Duration{1} : now});
      }
    }
    latest[snapshot.source] = snapshot.time;
  }
}

}  // namespace fabscope
