#include "health/rules/sampling.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/ranges.h"
#include "base/text.h"
#include "health/rules/actions.h"
#include "health/rules/backlog.h"
#include "health/traffic/metering.h"

namespace fabscope {
namespace {

// `port` is as the previous snapshot had it, or null.
Before find_before(const SourceEntry& source, const Source* previous, const Port* port, Fabric fabric,
                   const PortRef& ref) {
  const auto kept = std::ranges::partition_point(source.baselines, [&](const Baseline& b) {
    return std::tie(b.port, b.fabric) < std::tie(ref, fabric);
  });
  const bool is_kept = kept != source.baselines.end() && kept->port == ref && kept->fabric == fabric;
  const Trusted* trusted = is_kept && !kept->trusted.counters.empty() ? &kept->trusted : nullptr;
  if (is_kept && !kept->counters.empty())
    return {kept->time, &kept->counters, nullptr, &kept->read_at, trusted};
  if (!port || port->counters.empty()) return {};
  return {std::min(port->sampled_at.value_or(previous->time), previous->time), &port->counters, port, nullptr,
          trusted};
}

const Port* port_now(const SourceEntry& source, const LinkEntry& entry, End end) {
  for (const Sighting& seen : entry.devices[end]->sightings) {
    if (seen.source == &source) return find_port(*seen.device, entry.fabric(), entry.link->end(end)->port);
  }
  return nullptr;
}

// Takes one witness's counters into a link's memory.
class CounterReader {
 public:
  CounterReader(State& state, Sample& sample, Witness witness, Time from, Time time)
      : state_(state),
        sample_(sample),
        memory_(sample.entry->memory.edit()),
        limits_(state.limits(*sample.entry)),
        witness_(std::move(witness)),
        from_(from),
        time_(time),
        switched_(own_switching(memory_, limits_, from, time) != nullptr),
        own_clear_(own_clear(memory_, limits_, witness_.end, from, time) != nullptr) {}

  void first(Counter counter, Count count) {
    const int large = counter == Counter::link_downs ? limits_.past_downs : limits_.past_errors;
    if ((is_physical(counter) || counter == Counter::link_downs) && !is_misread(counter, count) &&
        count.value >= static_cast<std::uint64_t>(large)) {
      unmark(memory_.first_totals, counter);
      memory_.first_totals.push_back({time_, witness_, counter, count.value});
    }
  }

  void next(const Metered& metered, Count after) {
    const auto& [counter, from, before, change] = metered;
    if (before == after && !change.restarted()) return;
    if (change.corrects && is_error(counter)) retract({from, time_, witness_.source, witness_.end, counter});
    const bool is_ours = own_clear_ || switched_;
    const bool fell = change.restarted() && after.value < before.value;
    if ((counter == Counter::tx_bytes || counter == Counter::rx_bytes) && change.amount &&
        !(fell && is_ours)) {
      int& traffic = sample_.traffic[witness_.end];
      traffic = fell || traffic < 0 ? -1 : 1;
      sample_.counted_from[witness_.end] = from_;
    }
    if (fell && is_error(counter) && !is_ours) cleared_ = true;
    if (fell) unmark(memory_.first_totals, counter);
    // It may have been cleared just as it was misread.
    const bool is_misreading = change.kind == CounterChange::Kind::misread;
    const bool is_believed = !is_misreading || (is_misread(counter, before) && !is_misread(counter, after));
    if (is_believed && !after.saturated) unmark(memory_.pinned, counter);
    if (is_misreading || !change.amount) return;
    if (is_physical(counter) && change.kind == CounterChange::Kind::pinned &&
        !is_retraining(change.amount->value))
      memory_.pinned.push_back({time_, witness_, counter, after.value});
    grew(counter, change.amount->value);
  }

  void grew(Counter counter, std::uint64_t amount) {
    if (amount == 0) return;
    Rise rise{from_, time_, witness_.source, witness_.end, counter, amount};
    if (is_physical(counter) && is_retraining(amount)) return;
    if (is_error(counter))
      state_.step.changes.rises.emplace_back(sample_.entry->link->id, sample_.rises.emplace_back(rise));
    if (counter == Counter::link_downs) {
      rise.amount = unseen_downs(amount);
      rise.amount -= std::min(rise.amount, own_downs());
      sample_.counted_downs = std::max(sample_.counted_downs, rise.amount);
    }
    if (rise.amount > 0 && (is_physical(counter) || counter == Counter::link_downs)) {
      memory_.rises.push_back(std::move(rise));
    } else {
      note_symptom(counter, amount);
    }
  }

  bool cleared() const { return cleared_; }

 private:
  // A link counts errors as it loses its signal and trains again. Between samples that lie far apart, it has
  // had time for errors of its own.
  bool is_retraining(std::uint64_t errors) const {
    constexpr std::uint64_t kMostInTraining = 1000;
    return switched_ && (time_ - from_ <= 2 * limits_.action_grace || errors <= kMostInTraining);
  }

  void retract(const Rise& span) {
    std::erase_if(memory_.rises, [&](const Rise& rise) {
      return rise.counter == span.counter && rise.source == span.source && rise.end == span.end &&
             rise.time > span.from;
    });
    if (span.counter == Counter::link_downs && memory_.flapping_since > span.from)
      memory_.flapping_since.reset();
    state_.step.changes.retracted.emplace_back(sample_.entry->link->id, span);
  }

  void unmark(std::vector<CounterMark>& marks, Counter counter) const {
    std::erase_if(
        marks, [&](const CounterMark& mark) { return mark.counter == counter && mark.witness == witness_; });
  }

  // A down that sampling saw also moves the counter, and must count once.
  std::uint64_t unseen_downs(std::uint64_t amount) {
    for (Outage& outage : memory_.outages) {
      const bool counted = contains(outage.counted_by, witness_);
      if (amount == 0 || counted || (outage.ended && *outage.ended <= from_)) continue;
      outage.counted_by.push_back(witness_);
      --amount;
    }
    return amount;
  }

  // Each of our own actions may account for one.
  std::uint64_t own_downs() const {
    return !switched_ ? 0 : std::ranges::count_if(memory_.interventions, [](const Intervention& action) {
      return action.verb != Verb::clear;
    });
  }

  // Symptoms of trouble elsewhere.
  void note_symptom(Counter counter, std::uint64_t amount) {
    const bool queued =
        (counter == Counter::xmit_wait || counter == Counter::cnp_packets || counter == Counter::rx_pauses ||
         counter == Counter::tx_pauses || counter == Counter::rx_discards) &&
        static_cast<double>(amount) >= limits_.congested_wait_per_second * seconds(time_ - from_);
    const bool went_down = switched_ || sample_.lost_signal || sample_.returned || sample_.counted_downs > 0;
    const bool dropped = counter == Counter::xmit_discards && !went_down &&
                         amount >= static_cast<std::uint64_t>(limits_.congested_discards);
    if (queued || dropped) {
      hold(Reason::congested, counter, amount, "that is traffic, not damage");
    } else if (counter == Counter::rcv_remote_errors) {
      hold(Reason::upstream_errors, counter, amount, "those packets were damaged on an earlier hop");
    }
  }

  // The note keeps its first numbers and is renewed by halves, or a busy link would be rewritten in
  // every sweep.
  void hold(Reason code, Counter counter, std::uint64_t amount, const char* meaning) {
    const Time until = time_ + limits_.congested_hold;
    for (HeldNote& held : memory_.held_notes) {
      if (held.note.code != code || held.note.end != witness_.end || held.until <= time_) continue;
      if (until - held.until >= limits_.congested_hold / 2) held.until = until;
      return;
    }
    const std::string text = fmt::format("{} at {} rose by {} in the {} to {}; {}", name_of(counter),
                                         sample_.entry->end_name(witness_.end), amount,
                                         format_duration(time_ - from_), format_second(time_), meaning);
    memory_.held_notes.push_back({{code, text, witness_.end}, until});
  }

  State& state_;
  Sample& sample_;
  LinkMemory& memory_;
  const Limits& limits_;
  Witness witness_;
  Time from_;
  Time time_;
  bool switched_;  // off or on, by an operator
  bool own_clear_;
  bool cleared_ = false;
};

// A switch that counts no downs still says when a port last changed. If the port was up at both readings and
// has changed since the first, it was down in between, at least once.
bool has_bounced(const Port& old, const Port& port) {
  constexpr double kJitterSeconds = 1;  // of agents that work the time out anew for each request
  if (!old.clock_us || !port.clock_us || port.gauges.empty() || !has_signal(old.state) ||
      !has_signal(port.state))
    return false;
  const auto is_last_change = [](const Gauge& gauge) { return gauge.name.str() == kLastChangeGauge; };
  const Gauge* then = first_where(old.gauges, is_last_change);
  const Gauge* now = first_where(port.gauges, is_last_change);
  if (!then || !now || now->value == 0) return false;
  // Its clock also starts again when only its SNMP agent does, and after 497 days.
  if (*port.clock_us < *old.clock_us)
    return port.counters.get(Counter::rx_bytes) &&
           port.counters.value_or_zero(Counter::rx_bytes) < old.counters.value_or_zero(Counter::rx_bytes);
  return now->value > then->value + kJitterSeconds &&
         now->value + kJitterSeconds > static_cast<double>(*old.clock_us) / 1e6;
}

// Returns whether someone cleared an error counter. `old` is the port in the previous snapshot, or null.
bool read_counters(State& state, Sample& sample, const Witness& witness, const Before& before,
                   const Port* old, const Port& port, Time time, const std::vector<Metered>& changes) {
  constexpr Duration kOwnSampleGap = std::chrono::seconds{1};
  CounterReader reader(state, sample, witness, before.counters ? before.time : time - kOwnSampleGap, time);
  if (old && !port.counters.get(Counter::link_downs) && has_bounced(*old, port))
    reader.grew(Counter::link_downs, 1);
  auto metered = changes.begin();
  port.counters.for_each([&](Counter counter, Count count) {
    if (metered != changes.end() && metered->counter == counter) {
      reader.next(*metered++, count);
    } else {
      reader.first(counter, count);
      if (const auto recent = port.recent_rises.get(counter)) reader.grew(counter, recent->value);
    }
  });
  return reader.cleared();
}

// What could not be read now is compared later with its last value.
Baseline keep(Fabric fabric, const PortRef& ref, const Before& before, const Port* port, const Meter& meter) {
  const auto stamp = [](Time time) {
    return Count{static_cast<std::uint64_t>(time.time_since_epoch().count())};
  };
  Baseline baseline{fabric, ref, before.time, *before.counters};
  before.counters->for_each([&](Counter counter, Count) {
    baseline.read_at.set(counter, stamp(meter.read_time(before, counter)));
  });
  if (port) {
    port->counters.for_each([&](Counter counter, Count count) {
      baseline.counters.set(counter, count);
      baseline.read_at.set(counter, stamp(meter.time));
      if (is_physical(counter)) baseline.time = meter.time;
    });
  }
  return baseline;
}

Meter meter_for(const Source& previous, const Snapshot& snapshot, const std::string& host) {
  const std::string& boot_id = previous.latest->boot_id;
  const bool new_boot = !boot_id.empty() && !snapshot.boot_id.empty() && boot_id != snapshot.boot_id;
  return {previous.time, snapshot.time, new_boot && !host.empty()};
}

// AMD's GPUs count their traffic in slots that name no link.
void meter_unlinked_ports(State& state, const Source& previous, const Snapshot& snapshot) {
  for (const Device& device : snapshot.devices) {
    for (const Port& port : device.ports) {
      if (port.state != PortState::unknown || port.counters.empty()) continue;
      const PortRef ref{device.id, port.port};
      const auto old = previous.port(port.fabric, ref);
      if (!old || state.link_at(port.fabric, ref)) continue;
      const Meter meter = meter_for(previous, snapshot, device.host);
      const Before before{previous.time, &old->counters, old.get()};
      for (Flow& flow : meter.flows(before, port, meter.compare(before, port)))
        state.step.changes.flows.push_back({port.fabric, ref, std::move(flow)});
    }
  }
}

}  // namespace

void track_state(const State& known, LinkEntry& entry, const Evidence& evidence, Sample* sample) {
  LinkMemory& memory = entry.memory.edit();
  const PortState state = evidence.state;
  const bool lost_signal = has_signal(memory.last_read) && !has_signal(state) && state != PortState::unknown;
  const bool on_purpose = state == PortState::disabled ||
                          own_switching(memory, known.limits(entry), evidence.time, evidence.time);
  if (sample) {
    sample->lost_signal = lost_signal && !on_purpose;
    sample->was_up = entry.link->state != PortState::init;
    sample->vanished = state == PortState::unknown && has_signal(entry.link->state);
    sample->returned = has_signal(state) && !has_signal(entry.link->state);
  }
  if (state == PortState::unknown || state == memory.last_read) return;
  if (lost_signal) memory.outages.push_back({.time = evidence.time, .excused = on_purpose});
  if (has_signal(state) && !memory.outages.empty() && !memory.outages.back().ended) {
    memory.outages.back().ended = evidence.time;
  }
  memory.last_read = state;
  memory.last_read_since = evidence.time;
}

std::vector<Sample> take_samples(State& state, SourceEntry& source, const Source* previous) {
  const Snapshot& snapshot = *source.info.latest;
  std::vector<Sample> samples;
  samples.reserve(source.links.size());
  if (previous) state.step.changes.flows.reserve(source.info.coverage.ports_with_counters);
  std::vector<Baseline> baselines;
  std::vector<std::string> cleared;
  for (LinkEntry* entry : source.links) {
    Sample& sample = samples.emplace_back(Sample{entry, gather_evidence(state, *entry)});
    track_state(state, *entry, sample.evidence, &sample);
    track_late_state(state, *entry, sample.evidence);
    const Fabric fabric = entry->fabric();
    for (const End end : kEnds) {
      const PortRef* ref = entry->link->end(end);
      if (!ref) continue;
      const auto old = previous ? previous->port(fabric, *ref) : nullptr;
      const Before before = find_before(source, previous, old.get(), fabric, *ref);
      const Port* port = port_now(source, *entry, end);
      const bool has_past = before.counters && previous;
      Meter meter = has_past ? meter_for(*previous, snapshot, entry->devices[end]->info.host) : Meter{};
      std::vector<Metered> changes;
      if (port && has_past) {
        const Intervention* clear =
            own_clear(*entry->memory, state.limits(*entry), end, previous->time, snapshot.time);
        meter.wiped = take_wiped(entry->memory.edit(), clear, source.info.id, previous->time,
                                 *before.counters, port->counters);
        changes = meter.compare(before, *port);
        for (Flow& flow : meter.flows(before, *port, changes))
          state.step.changes.flows.push_back({fabric, *ref, std::move(flow)});
      }
      if (port &&
          read_counters(state, sample, {source.info.id, end}, before, old.get(), *port, snapshot.time,
                        changes) &&
          !sample.returned && sample.counted_downs == 0) {
        cleared.push_back(entry->end_name(end));
      }
      if (!has_past) continue;
      Trusted trusted = meter.still_trusted(before, changes);
      const bool is_whole = port && port->counters.covers(*before.counters);
      if (is_whole && trusted.counters.empty()) continue;
      baselines.push_back(is_whole ? Baseline{fabric, *ref} : keep(fabric, *ref, before, port, meter));
      baselines.back().trusted = std::move(trusted);
    }
    if (!entry->memory->interventions.empty())
      retire_actions(*entry, state.limits(*entry), source.info.id, snapshot.time, sample.evidence.state);
    entry->memory.drop_idle_copy();
  }
  if (previous) meter_unlinked_ports(state, *previous, snapshot);
  std::sort(baselines.begin(), baselines.end());
  source.baselines = std::move(baselines);
  if (!cleared.empty()) {
    state.record(EventKind::counters_cleared,
                 fmt::format("someone else cleared error counters on {}, such as {}",
                             counted(cleared.size(), "port"), cleared.front()));
  }
  return samples;
}

}  // namespace fabscope
