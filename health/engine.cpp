#include "health/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "health/incidents/tracker.h"
#include "health/rules/actions.h"
#include "health/rules/backlog.h"
#include "health/rules/kernel_log.h"
#include "health/rules/managers.h"
#include "health/rules/peers.h"
#include "health/rules/quiet.h"
#include "health/rules/reboots.h"
#include "health/rules/sampling.h"
#include "health/rules/spots.h"
#include "health/rules/verdict.h"
#include "health/state.h"
#include "health/topology/coverage.h"
#include "health/topology/far_ends.h"
#include "health/topology/forget.h"
#include "health/topology/inventory.h"
#include "health/topology/logged_links.h"
#include "health/topology/moves.h"
#include "health/topology/planes.h"
#include "health/topology/wiring.h"

namespace fabscope {
namespace {

constexpr Duration kTick = std::chrono::seconds{10};

void restore(State& state, Memory memory) {
  state.view.devices.for_each([&](const KnownDevice& info) {
    DeviceEntry& device = state.device(info.id);
    device.info = info;
    state.set_host(device, info.host);
    state.move_between_racks(device, "", rack_of(info));
    if (!hostless_name(info).empty()) state.by_name[info.name].insert(&device);
  });
  // Older histories did not store that.
  for (const auto& entry : state.by_name) state.mark_namesakes(entry.first);
  // Devices still in sight go last, so that they keep a PCI slot that a replaced card also claims.
  for (const bool seen : {false, true}) {
    state.view.devices.for_each([&](const KnownDevice& info) {
      if (info.seen == seen) state.identities.learn(info.id, info.aliases);
    });
  }
  state.view.sources.for_each([&](const Source& info) {
    SourceEntry& source = state.sources[info.id] = {info, std::move(memory.baselines[info.id])};
    if (info.coverage.blind) state.blind_sources.insert(info.id);
    note_unaccounted(state, info, false);
    for (const Device& device : info.latest->devices)
      state.device(device.id).sightings.push_back({&source, &device});
  });
  std::vector<const Link*> links;  // in the order of the sources' lists, which then only grow at their ends
  state.view.links.for_each([&](const Link& link) { links.push_back(&link); });
  std::ranges::sort(links, [](const Link* a, const Link* b) { return a->wire.a.device < b->wire.a.device; });
  state.links.reserve(links.size());
  for (const Link* link : links) {
    const auto remembered = memory.links.find(link->id);
    LinkEntry& entry = state.add(
        CopyOnWrite(state.view.links.share(link->id)),
        remembered != memory.links.end() ? CopyOnWrite(remembered->second) : CopyOnWrite(LinkMemory{}));
    if (entry.is_troubled()) state.troubled.insert(&entry);
  }
  state.units = Units(std::move(memory.units));
}

std::optional<Time> silent_after(const State& state, const Snapshot& snapshot) {
  if (!snapshot.interval) return std::nullopt;
  const Device* device = first_where(snapshot.devices, [](const Device& one) { return !one.ports.empty(); });
  const Fabric fabric = device ? device->ports.front().fabric : Fabric::infiniband;
  return snapshot.time + *snapshot.interval * state.thresholds.of(fabric).missed_reports;
}

// Takes note of the report itself, and blanks it if the source has gone blind.
void receive(State& state, SourceEntry& source, Snapshot& snapshot, const Source* previous,
             std::uint64_t fingerprint) {
  Source& info = source.info;
  if (info.silent_at(snapshot.time)) {
    state.record(EventKind::source, fmt::format("source {} reports again after {} of silence", info.id,
                                                format_duration(snapshot.time - info.time)));
  }
  // A sweep that has lost its subnet looks like a host.
  if (!previous || !info.host.empty() || !snapshot.host.empty()) info.host = host_of(snapshot);
  const bool blind = is_blind(snapshot, previous, !source.links.empty(), !info.host.empty());
  if (blind) {
    snapshot.devices.clear();
    snapshot.subnets.clear();
    snapshot.complete = false;
    const std::string cause =
        info.host.empty() ? "the sweep reached no switch" : info.id + " no longer finds any hardware";
    if (snapshot.failures.empty()) snapshot.failures.push_back({"no_fabric", cause});
    state.blind_sources.insert(snapshot.source);
  } else {
    state.blind_sources.erase(snapshot.source);
  }
  info.id = snapshot.source;
  info.time = snapshot.time;
  info.silent_after = silent_after(state, snapshot);
  info.stale_links.reset();
  info.digest = fingerprint;
  info.coverage = measure_coverage(snapshot);
  info.coverage.blind = blind;
  info.coverage.subnets = track_managers(state, snapshot, previous);
  state.step.changes.report = Report{info.id,
                                     info.time,
                                     info.silent_after,
                                     fingerprint,
                                     snapshot.devices.size(),
                                     snapshot.failures.size(),
                                     snapshot.complete,
                                     info.host};
}

void rejudge(State& state, LinkEntry& entry) {
  const Evidence evidence = gather_evidence(state, entry);
  // Silence is shown when someone asks, and is not stored: the source may yet send what it kept.
  if (evidence.silent && evidence.state == PortState::unknown && entry.link.settled()) return;
  track_state(state, entry, evidence);
  judge(state, entry, evidence);
}

// Returns the samples of its links.
std::vector<Sample> apply_rules(State& state, SourceEntry& source, Snapshot snapshot, const Source* previous,
                                const std::vector<LogEvent>& logged) {
  rewire(state, source, std::make_shared<const Snapshot>(std::move(snapshot)), previous);
  if (!previous) {
    state.record(EventKind::source, fmt::format("first report of source {}: {} and {}", source.info.id,
                                                counted(source.info.coverage.devices, "device"),
                                                counted(source.links.size(), "link")));
  }

  std::vector<Sample> samples = take_samples(state, source, previous);
  join_planes(source.info, samples);
  explain_reboots(state, samples, previous ? previous->time : source.info.time);
  compare_with_peers(state, samples);
  take_logged(state, source.info.host, logged);

  for (LinkEntry* entry : state.step.disturbed) {
    if (!source.links.contains(entry)) rejudge(state, *entry);
  }
  for (const Sample& sample : samples) {
    fill_in_past(state, *sample.entry, sample.evidence, !previous);
    judge(state, *sample.entry, sample.evidence, sample.rises);
  }
  take_inventory(state, source, !previous);
  return samples;
}

// So that whoever ages the view need not look for them among all links.
void list_stale_links(State& state) {
  for (auto& [id, source] : state.sources) {
    if (!source.info.silent_at(state.view.time)) continue;
    auto ids = mapped(source.links, [](const LinkEntry* entry) { return entry->link->id; });
    if (source.info.stale_links && *source.info.stale_links == ids) continue;
    source.info.stale_links = std::make_shared<const std::vector<std::string>>(std::move(ids));
    state.view.sources.put(source.info);
  }
}

bool may_close_one(const State& state, Time time) {
  bool found = false;
  state.view.incidents.for_each([&](const Incident& incident) {
    found |=
        incident.recovered && *incident.recovered + state.thresholds.of(incident.fabric).recovering <= time;
  });
  return found;
}

void begin_step(State& state, Time time) {
  state.step.is_tick = time.time_since_epoch() / kTick > state.view.time.time_since_epoch() / kTick ||
                       (time < state.view.time - kTick && may_close_one(state, time));
  state.step.clock = time;
  state.view.time = std::max(state.view.time, time);
}

Changes finish(State& state) {
  state.update_view();
  const Changes& changes = state.step.changes;
  if (state.step.is_tick || state.step.trouble_changed || state.has_undecided || !changes.devices.empty() ||
      !changes.units.empty() || !changes.coverage.empty())
    update_incidents(state);
  if (state.step.is_tick) list_stale_links(state);
  state.step.changes.view = state.view;
  state.step.changes.time = state.now();
  return std::exchange(state.step, {.clock = state.view.time}).changes;
}

// A command may have forgotten any source.
Changes finish_command(State& state) {
  state.resting.wake_all();
  return finish(state);
}

std::optional<Changes> apply_partial(State& state, Snapshot snapshot) {
  const SourceEntry* source = value_at(state.sources, snapshot.source);
  if (!source) {
    throw Error(fmt::format("a partial snapshot needs a whole one before it, and source {} has none",
                            in_quotes(snapshot.source)),
                Error::Cause::conflict);
  }
  if (snapshot.time <= source->info.time || source->info.silent_at(snapshot.time)) return std::nullopt;
  state.identities.resolve(snapshot);
  const Spots spots = find_spots(state, snapshot);
  if (spots.empty()) return std::nullopt;
  begin_step(state, snapshot.time);
  state.step.reporting = source;
  const std::vector<Sample> samples = take_spots(state, *source, spots);
  explain_reboots(state, samples, source->info.time);
  for (const Sample& sample : samples) state.step.disturbed.insert(sample.entry);
  for (LinkEntry* entry : state.step.disturbed) rejudge(state, *entry);
  return finish(state);
}

// A log has no view of its own to replace, and so is no source.
Changes apply_log(State& state, const Snapshot& snapshot, const std::vector<LogEvent>& logged) {
  begin_step(state, snapshot.time);
  take_logged(state, host_of(snapshot), logged);
  for (LinkEntry* entry : state.step.disturbed) {
    rejudge(state, *entry);
    state.publish(*entry);  // its memory has changed, even if its sources are silent
  }
  return finish(state);
}

}  // namespace

Engine::Engine(const Thresholds& thresholds, View view, Memory memory) : state_(std::make_unique<State>()) {
  state_->thresholds = thresholds;
  state_->view = std::move(view);
  state_->step.clock = state_->view.time;
  restore(*state_, std::move(memory));
}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

const View& Engine::view() const { return state_->view; }

std::optional<Changes> Engine::apply(Snapshot snapshot) {
  State& state = *state_;
  normalize(snapshot);
  if (snapshot.partial) return apply_partial(state, std::move(snapshot));
  const bool is_a_log = is_log(snapshot);
  std::vector<LogEvent> logged = std::exchange(snapshot.logged, {});
  if (is_a_log) {
    snapshot.host = host_of(snapshot);
    if (snapshot.boot_id.empty() && !snapshot.interval) stand_in_for_unknown_links(state, snapshot, logged);
    if (!has_ports(snapshot))
      return logged.empty() ? std::nullopt : std::optional(apply_log(state, snapshot, logged));
  }
  if (is_absent_hardware(snapshot) && !state.view.sources.find(snapshot.source)) return std::nullopt;
  const std::uint64_t fingerprint = digest(snapshot);
  if (const Source* known = state.view.sources.find(snapshot.source); known && snapshot.time <= known->time) {
    if (snapshot.time == known->time && fingerprint == known->digest) return std::nullopt;
    throw Error(
        fmt::format("this snapshot of {} is {} the latest of source {}, of {}", format_time(snapshot.time),
                    snapshot.time < known->time ? "older than" : "not the same as", in_quotes(known->id),
                    format_time(known->time)),
        Error::Cause::conflict);
  }

  begin_step(state, snapshot.time);
  unify_devices(state, snapshot);
  match_far_ends(state, snapshot);
  unexpect_what_is_meant(state, snapshot);
  SourceEntry& source = state.sources[snapshot.source];
  state.step.reporting = &source;
  const std::shared_ptr<const Source> previous = state.view.sources.share(snapshot.source);
  receive(state, source, snapshot, previous.get(), fingerprint);
  FoldedSnapshot folded(snapshot, previous ? previous->folded.get() : nullptr);
  if (logged.empty() && take_quietly(state, source, snapshot, folded, previous.get())) {
    source.info.coverage = previous->coverage;
    state.publish(source, std::move(folded));
    explain_reboots(state, {}, previous->time);
    for (LinkEntry* entry : state.step.disturbed) rejudge(state, *entry);
  } else {
    begin_watch_for_changes(state, source, snapshot, folded, previous.get());
    const std::vector<Sample> samples =
        apply_rules(state, source, std::move(snapshot), previous.get(), logged);
    state.publish(source, std::move(folded));
    rest_if_unchanged(state, source, samples);
  }
  return finish(state);
}

Changes Engine::accept(const std::string& link_id) {
  State& state = *state_;
  LinkEntry& entry = state.the_link(link_id);
  if (!entry.link->rate.gbps()) {
    throw Error(
        fmt::format("{} has no rate to accept: it {}", entry.name(), predicate_of(entry.link->status)),
        Error::Cause::conflict);
  }
  state.step.clock = state.view.time += Duration{1};  // after the verdict that it replaces
  if (entry.memory->move.empty()) {
    entry.memory.edit().accepted = entry.memory.edit().best = entry.link->rate;
    state.record(EventKind::accepted, describe_rate(entry.fabric(), entry.link->rate) + " accepted as normal",
                 entry);
  } else {
    entry.memory.edit().move.clear();
    track_move(state, entry);
    entry.link.edit().notes.edit([](std::vector<Finding>& notes) {
      std::erase_if(notes, [](const Finding& note) { return note.code == Reason::moved; });
    });
    state.publish(entry);  // a link whose source is silent is not judged again
    state.record(EventKind::accepted, "its new place accepted as normal", entry);
  }
  rejudge(state, entry);
  return finish_command(state);
}

Changes Engine::record(const Action& action) {
  take_action(*state_, action);
  return finish_command(*state_);
}

Changes Engine::annotate(const std::vector<Annotation>& annotations, Time now) {
  State& state = *state_;
  for (const Annotation& annotation : annotations) state.the_link(annotation.link);
  state.step.clock = state.view.time += Duration{1};  // after the notes that it adds to
  const Time until = std::max(now, state.now()) + std::chrono::hours{1};
  for (const Annotation& annotation : annotations) {
    LinkEntry& entry = state.the_link(annotation.link);
    const Finding& note = annotation.note;
    const auto is_replaced = [&](const Finding& old) { return old.code == note.code && old.end == note.end; };
    std::erase_if(entry.memory.edit().held_notes,
                  [&](const HeldNote& held) { return is_replaced(held.note); });
    entry.memory.edit().held_notes.push_back({note, until});
    entry.link.edit().notes.edit([&](std::vector<Finding>& notes) { std::erase_if(notes, is_replaced); });
    entry.link.edit().notes.push_back(note);

    state.record(EventKind::annotated, note.text, entry).time = std::max(now, state.now());
    state.publish(entry);
  }
  return finish_command(state);
}

Changes Engine::forget(const Gone& thing, Time now) {
  State& state = *state_;
  retire_for_good(state, thing, std::max(now, state.now()));
  for (LinkEntry* entry : state.step.disturbed) {
    rejudge(state, *entry);
    state.publish(*entry);  // its sources have changed, even if those left are silent
  }
  return finish_command(state);
}

}  // namespace fabscope
