#include "health/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/text.h"
#include "health/actions.h"
#include "health/modules.h"
#include "health/reboots.h"
#include "health/repairs.h"

namespace fabscope {
namespace {

struct Verdict {
  Status status = Status::healthy;
  std::vector<Finding> reasons;
};

std::optional<Time> last_down(const LinkMemory& memory, Time before = Time::max()) {
  std::optional<Time> last;
  for (const Outage& outage : memory.outages) {
    if (!outage.excused && outage.time < before) last = std::max(last, std::optional(outage.time));
  }
  for (const Rise& rise : memory.rises) {
    if (rise.counter == Counter::link_downs && rise.time < before)
      last = std::max(last, std::optional(rise.time));
  }
  return last;
}

// Those sampled, and those that only the larger end's counter saw.
double downs_before(const LinkMemory& memory, Time last, const Limits& limits) {
  const Time since = last - limits.flap_window;
  const auto sampled = std::count_if(memory.outages.begin(), memory.outages.end(), [&](const Outage& outage) {
    return !outage.excused && outage.time >= since;
  });
  const Growth counted = growth(memory, Counter::link_downs, since - Duration{1});
  const bool one_long_gap = std::any_of(memory.rises.begin(), memory.rises.end(), [&](const Rise& rise) {
    return rise.counter == Counter::link_downs && rise.time >= since &&
           rise.time - rise.from > limits.flap_window;
  });
  return static_cast<double>(sampled) + (one_long_gap ? std::round(counted.within(limits.flap_window))
                                                      : static_cast<double>(counted.amount));
}

// Whether a whole window passed without a down just before the last one.
bool was_quiet_before(const LinkMemory& memory, Time last, const Limits& limits) {
  const auto previous = last_down(memory, last);
  return previous && last - *previous >= limits.flap_window;
}

// Flapping starts with enough downs and ends only with a quiet window. What no rule can use is dropped.
void age_memory(LinkMemory& memory, const Limits& limits, Time now) {
  const std::optional<Time> last = last_down(memory);
  const bool recent = last && now < *last + limits.flap_window;
  if (!recent || (memory.flapping_since && was_quiet_before(memory, *last, limits)))
    memory.flapping_since.reset();
  if (recent && !memory.flapping_since && downs_before(memory, *last, limits) >= limits.flap_downs) {
    memory.flapping_since = last;
  }

  const Time downs_horizon = (recent ? *last : now) - limits.flap_window;
  const Time errors_horizon = now - std::max({limits.short_window, limits.long_window, limits.error_window});
  std::erase_if(memory.outages,
                [&](const Outage& outage) { return outage.ended && *outage.ended < downs_horizon; });
  std::erase_if(memory.rises, [&](const Rise& rise) {
    if (rise.counter != Counter::link_downs) return rise.time <= errors_horizon;
    return !recent || rise.time < downs_horizon;
  });
  std::erase_if(memory.held_notes, [&](const HeldNote& held) { return held.until <= now; });
}

std::vector<Finding> driver_reasons(const Case& link, DriverStatus status, const char* code) {
  std::vector<Finding> reasons;
  for (const End end : kEnds) {
    const Port* port = link.evidence.ends[end].port.get();
    if (!port || port->driver_status != status) continue;
    std::string text =
        fmt::format("the driver of {} says it is {}", link.entry.end_name(end), name_of(status));
    if (!port->driver_flags.empty()) text += fmt::format(" ({})", fmt::join(port->driver_flags, ", "));
    if (status == DriverStatus::flapping) text += "; it stays so until the port is disabled and re-enabled";
    reasons.push_back({code, std::move(text), end});
  }
  return reasons;
}

Finding disabled_reason(const Case& link) {
  const auto end = link.evidence.only_end(PortState::disabled);
  return {"disabled", end ? link.entry.end_name(*end) + " is switched off" : "both ends are switched off",
          end};
}

Finding flap_reason(const Case& link) {
  const LinkMemory& memory = *link.entry.memory;
  const Time last = *last_down(memory);
  const auto downs = static_cast<std::uint64_t>(std::min(downs_before(memory, last, link.limits), 1e18));
  return {"flaps", fmt::format("went down {} in the {} to {}; clears after {} without a down",
                               counted(downs, "time"), format_duration(link.limits.flap_window),
                               format_time(last), format_duration(link.limits.flap_window))};
}

Finding down_reason(const Case& link) {
  const Evidence& evidence = link.evidence;
  const std::string since = format_time(link.entry.memory->last_read_since);
  const bool read_down = std::any_of(evidence.ends.begin(), evidence.ends.end(), [](const EndReading& end) {
    return end.port && end.state == PortState::down;
  });
  const char* code = read_down ? "down" : "missing";
  const auto near = evidence.only_end(PortState::down);
  if (!near) {
    return {code, read_down ? fmt::format("down at both ends since {}", since)
                            : fmt::format("missing since {} from dumps that still have both of its devices",
                                          since)};
  }
  const End far = 1 - *near;
  const std::string text = fmt::format("{} at {} since {}", code, link.entry.end_name(*near), since);
  if (!link.entry.devices[far] || !link.entry.devices[far]->sightings.empty()) return {code, text, near};
  return {code, fmt::format("{}; {} is not seen", text, link.entry.devices[far]->info.display_name()), far};
}

// Whether a source says that it tried to read one of the ends, and could not.
bool failed_to_read(const LinkEntry& entry) {
  for (const End end : kEnds) {
    if (!entry.devices[end]) continue;
    for (const Sighting& seen : entry.devices[end]->sightings) {
      for (const Failure& failure : seen.source->info.coverage.failures) {
        // A dump that only names a device does not claim to have tried.
        const bool is_of_state = failure.code == "timeout" ||
                                 (!seen.source->info.coverage.complete && failure.code != "undescribed");
        const bool of_port = failure.port == entry.link->end(end)->port;
        if (failure.device == seen.device->id && (of_port || (failure.port.empty() && is_of_state)))
          return true;
      }
    }
  }
  return false;
}

Finding unknown_reason(const Case& link) {
  const LinkMemory& memory = *link.entry.memory;
  if (const Source* silent = link.evidence.silent) {
    return {"stale", fmt::format("no report from {} since {}", silent->id, format_time(silent->time))};
  }
  const bool listed =
      std::any_of(link.entry.devices.begin(), link.entry.devices.end(),
                  [](const DeviceEntry* device) { return device && !device->sightings.empty(); });
  if (memory.last_read != PortState::unknown) {
    return {"unseen",
            fmt::format("neither end could be read; it was {} when last seen", name_of(memory.last_read))};
  }
  if (!listed || failed_to_read(link.entry)) return {"unseen", "neither end could be read"};
  return {"not_monitored", "its source gives the wiring but no state"};
}

// GPU links train, their fabric manager starts and adapters' drivers load some time after the host is up.
// Where a sweep sees a cable's other end, the reboot is an incident instead.
bool is_booting(const Case& link) {
  const Link& known = *link.entry.link;
  if (!link.rebooted || known.wire.fabric == Fabric::pcie) return false;
  return joins_gpus(known.wire.fabric) ||
         std::none_of(known.sources.begin(), known.sources.end(),
                      [](const std::string& source) { return host_of_source(source).empty(); });
}

Finding booting_reason(const Case& link) {
  return {"booting",
          fmt::format("not up yet, and {} has just booted; a fault if it lasts {}", rebooted_name(link),
                      format_duration(link.limits.reboot_grace)),
          link.rebooted};
}

std::vector<Finding> degraded_reasons(const Case& link) {
  std::vector<Finding> reasons = rate_reasons(link);
  // Inside a host, lanes that did not train at boot never will.
  const bool keeps_width = is_inside_host(link.entry.link->wire.fabric);
  if (link.rebooted)
    std::erase_if(reasons, [&](const Finding& reason) { return !keeps_width || reason.code != "width"; });
  for (Finding& reason : error_reasons(link)) reasons.push_back(std::move(reason));
  const Time since = link.entry.memory->last_read_since;
  if (link.evidence.state == PortState::init && !link.rebooted &&
      link.evidence.time - since >= link.limits.inactive_after) {
    reasons.push_back(
        {"inactive",
         fmt::format("has had signal since {} but is not activated: look at the subnet manager, "
                     "not the cable",
                     format_time(since)),
         link.evidence.only_end(PortState::init)});
  }
  for (Finding& reason : driver_reasons(link, DriverStatus::degraded, "driver"))
    reasons.push_back(std::move(reason));
  return reasons;
}

// The first that matches wins.
Verdict verdict_of(const Case& link) {
  const LinkMemory& memory = *link.entry.memory;
  const PortState state = link.evidence.state;
  if (state == PortState::disabled) return {Status::disabled, {disabled_reason(link)}};

  if (auto reason = switched_off_by_us(link)) return {Status::disabled, {std::move(*reason)}};

  if (auto reasons = driver_reasons(link, DriverStatus::flapping, "flaps"); !reasons.empty()) {
    return {Status::flapping, std::move(reasons)};
  }
  const bool stays_down = memory.last_read == PortState::down &&
                          link.now - memory.last_read_since > link.limits.flap_failed_after;
  if (memory.flapping_since && !stays_down && !(link.evidence.silent && state == PortState::unknown)) {
    return {Status::flapping, {flap_reason(link)}};
  }

  std::vector<Finding> failures = driver_reasons(link, DriverStatus::failed, "driver");
  if (state == PortState::down) failures.insert(failures.begin(), down_reason(link));
  if (is_booting(link) && (!failures.empty() || !driver_reasons(link, DriverStatus::degraded, "").empty()))
    return {Status::unknown, {booting_reason(link)}};
  if (!failures.empty()) {
    for (Finding& reason : driver_reasons(link, DriverStatus::degraded, "driver"))
      failures.push_back(std::move(reason));
    return {Status::failed, std::move(failures)};
  }

  if (state == PortState::unknown) {
    // Where there is never a state, as on most xGMI links, counters can still show a fault.
    Finding why = unknown_reason(link);
    if (why.code == "unseen" && link.rebooted && !host_of_source(link.entry.link->sources.front()).empty())
      why = booting_reason(link);
    std::vector<Finding> errors = why.code == "not_monitored" ? error_reasons(link) : std::vector<Finding>{};
    return errors.empty() ? Verdict{Status::unknown, {std::move(why)}}
                          : Verdict{Status::degraded, std::move(errors)};
  }
  std::vector<Finding> reasons = degraded_reasons(link);
  return {reasons.empty() ? Status::healthy : Status::degraded, std::move(reasons)};
}

void remember_rate(LinkMemory& memory, const Rate& rate) {
  if (rate.gbps() > memory.best.gbps()) {
    memory.best = rate;
  } else if (!memory.best.gbps()) {
    memory.best = highest(memory.best, rate);
  }
  if (memory.accepted && rate.gbps() > memory.accepted->gbps()) memory.accepted.reset();
}

void copy_readings(Link& link, const Evidence& evidence) {
  link.state = evidence.state;
  link.rate = evidence.rate;
  link.speed.clear();
  for (const End end : kEnds) {
    const Port* port = evidence.ends[end].port.get();
    if (!port) continue;
    if (!port->label.empty()) link.labels[end] = port->label;
    if (has_signal(link.state) && !port->speed.empty() && port->rate.lane_gbps == link.rate.lane_gbps) {
      link.speed = port->speed;
    }
  }
  if (link.speed.empty() && link.rate.lane_gbps && link.wire.fabric == Fabric::infiniband) {
    link.speed = infiniband_speed_name(*link.rate.lane_gbps);
  }
}

bool same_codes(const std::vector<Finding>& a, const std::vector<Finding>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Finding& x, const Finding& y) { return x.code == y.code; });
}

void set_member(LinkSet& set, LinkEntry& entry, bool member) {
  if (member) {
    set.insert(&entry);
  } else {
    set.erase(&entry);
  }
}

}  // namespace

void judge(State& state, LinkEntry& entry, const Evidence& evidence) {
  Link& link = entry.link.edit();
  LinkMemory& memory = entry.memory.edit();
  const Case facts{entry, evidence, state.limits(entry), state.now(), end_in_grace(state, entry)};
  age_memory(memory, facts.limits, facts.now);
  remember_rate(memory, evidence.rate);
  Verdict verdict = verdict_of(facts);

  // A link that has not been judged yet is unknown for no reason.
  const bool is_new = link.status == Status::unknown && link.reasons.empty();
  const bool changed = verdict.status != link.status || !same_codes(verdict.reasons, link.reasons);
  const bool no_news = verdict.status == Status::healthy || verdict.reasons.front().code == "not_monitored";
  // A boot is one event, not two for each of its hundreds of links.
  const bool is_of_boot =
      verdict.reasons.empty() ? link.has_reason("booting") : verdict.reasons.front().code == "booting";
  if (!is_of_boot && (is_new ? !no_news : changed)) {
    const std::string why =
        verdict.reasons.empty() ? fmt::format("was {}", name_of(link.status)) : verdict.reasons[0].text;
    state.record("status", fmt::format("{}: {}", name_of(verdict.status), why), entry);
    state.changes.events.back().status = verdict.status;
  } else if (!is_of_boot && !is_new && evidence.state != link.state) {
    state.record("state", fmt::format("{}, was {}", name_of(evidence.state), name_of(link.state)), entry);
  }
  track_trouble(state, facts, verdict.status, memory);
  track_modules(state, entry, evidence);
  if (is_new || verdict.status != link.status) link.since = facts.now;
  link.status = verdict.status;
  link.reasons = std::move(verdict.reasons);
  link.expected_gbps = expected_gbps(facts);
  copy_readings(link, evidence);
  link.notes = notes_on(facts);

  state.trouble_changed |=
      (entry.is_troubled() || state.troubled.contains(&entry)) && entry.link.has_changed();
  set_member(state.troubled, entry, entry.is_troubled());
  set_member(state.timed, entry, facts.rebooted || memory.is_timed());
  state.publish(entry);
}

}  // namespace fabscope
