#include "health/sampling.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "graph/text.h"

namespace fabscope {
namespace {

struct Before {
  Time time;
  const Counters* counters = nullptr;
};

Before find_before(const SourceEntry& source, const Snapshot* previous, Fabric fabric, const PortRef& ref) {
  const auto kept = std::partition_point(
      source.baselines.begin(), source.baselines.end(),
      [&](const Baseline& b) { return std::tie(b.port, b.fabric) < std::tie(ref, fabric); });
  if (kept != source.baselines.end() && kept->port == ref && kept->fabric == fabric) {
    return {kept->time, &kept->counters};
  }
  const Port* port = previous ? find_port(*previous, fabric, ref) : nullptr;
  if (!port || port->counters.empty()) return {};
  return {std::min(port->sampled_at.value_or(previous->time), previous->time), &port->counters};
}

// Takes one witness's counters into a link's memory.
class CounterReader {
 public:
  CounterReader(State& state, Sample& sample, Witness witness, Time from, Time time)
      : state_(state),
        sample_(sample),
        memory_(sample.entry->memory),
        limits_(state.limits(*sample.entry)),
        witness_(std::move(witness)),
        from_(from),
        time_(time) {}

  void first(Counter counter, Count count) {
    const int large = counter == Counter::link_downs ? limits_.past_downs : limits_.past_errors;
    if ((is_physical(counter) || counter == Counter::link_downs) &&
        count.value >= static_cast<std::uint64_t>(large)) {
      unmark(memory_.first_totals, counter);
      memory_.first_totals.push_back({time_, witness_, counter, count.value});
    }
  }

  void next(Counter counter, Count before, Count after) {
    if (before == after) return;
    const bool fell = after.value < before.value;
    if (counter == Counter::tx_bytes || counter == Counter::rx_bytes) {
      int& traffic = sample_.traffic[witness_.end];
      traffic = fell || traffic < 0 ? -1 : 1;
      sample_.counted_from[witness_.end] = from_;
    }
    if (fell && is_error(counter)) cleared_ = true;
    if (fell) unmark(memory_.first_totals, counter);
    if (!after.saturated) unmark(memory_.pinned, counter);
    const std::uint64_t amount = rise(before, after);
    if (is_physical(counter) && after.saturated && !before.saturated && !fell) {
      memory_.pinned.push_back({time_, witness_, counter, after.value});
    }
    grew(counter, amount);
  }

  void grew(Counter counter, std::uint64_t amount) {
    if (amount == 0) return;
    Rise rise{from_, time_, witness_.source, witness_.end, counter, amount};
    if (is_error(counter)) state_.changes.rises.emplace_back(sample_.entry->link.id, rise);
    if (counter == Counter::link_downs) {
      rise.amount = unseen_downs(amount);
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
  void unmark(std::vector<CounterMark>& marks, Counter counter) const {
    std::erase_if(
        marks, [&](const CounterMark& mark) { return mark.counter == counter && mark.witness == witness_; });
  }

  // A down that sampling saw also moves the counter, and must count once.
  std::uint64_t unseen_downs(std::uint64_t amount) {
    for (Outage& outage : memory_.outages) {
      const bool counted = std::count(outage.counted_by.begin(), outage.counted_by.end(), witness_) != 0;
      if (amount == 0 || counted || (outage.ended && *outage.ended <= from_)) continue;
      outage.counted_by.push_back(witness_);
      --amount;
    }
    return amount;
  }

  // Symptoms of trouble elsewhere.
  void note_symptom(Counter counter, std::uint64_t amount) {
    const bool queued =
        (counter == Counter::xmit_wait || counter == Counter::cnp_packets) &&
        static_cast<double>(amount) >= limits_.congested_wait_per_second * seconds(time_ - from_);
    const bool went_down = sample_.lost_signal || sample_.returned || sample_.counted_downs > 0;
    const bool dropped = counter == Counter::xmit_discards && !went_down &&
                         amount >= static_cast<std::uint64_t>(limits_.congested_discards);
    if (queued || dropped) {
      hold("congested", counter, amount, "that is traffic, not damage");
    } else if (counter == Counter::rcv_remote_errors) {
      hold("upstream_errors", counter, amount, "those packets were damaged on an earlier hop");
    }
  }

  // The note keeps its first numbers and is renewed by halves, or a busy link would be rewritten in
  // every sweep.
  void hold(const char* code, Counter counter, std::uint64_t amount, const char* meaning) {
    const Time until = time_ + limits_.congested_hold;
    for (HeldNote& held : memory_.held_notes) {
      if (held.note.code != code || held.note.end != witness_.end || held.until <= time_) continue;
      if (until - held.until >= limits_.congested_hold / 2) held.until = until;
      return;
    }
    const std::string text = fmt::format("{} at {} rose by {} in the {} to {}; {}", name_of(counter),
                                         sample_.entry->end_name(witness_.end), amount,
                                         format_duration(time_ - from_), format_time(time_), meaning);
    memory_.held_notes.push_back({{code, text, witness_.end}, until});
  }

  State& state_;
  Sample& sample_;
  LinkMemory& memory_;
  const Limits& limits_;
  Witness witness_;
  Time from_;
  Time time_;
  bool cleared_ = false;
};

// Returns whether someone cleared an error counter.
bool read_counters(State& state, Sample& sample, const Witness& witness, const Before& before,
                   const Port& port, Time time) {
  constexpr Duration kOwnSampleGap = std::chrono::seconds{1};
  CounterReader reader(state, sample, witness, before.counters ? before.time : time - kOwnSampleGap, time);
  port.counters.for_each([&](Counter counter, Count count) {
    if (const auto old = before.counters ? before.counters->get(counter) : std::nullopt) {
      reader.next(counter, *old, count);
    } else {
      reader.first(counter, count);
      if (const auto recent = port.recent_rises.get(counter)) reader.grew(counter, recent->value);
    }
  });
  return reader.cleared();
}

// What could not be read now is compared later with its last value.
Baseline keep(Fabric fabric, const PortRef& ref, const Before& before, const Port* port, Time time) {
  Baseline baseline{fabric, ref, before.time, *before.counters};
  if (port) {
    port->counters.for_each([&](Counter counter, Count count) {
      baseline.counters.set(counter, count);
      if (is_physical(counter)) baseline.time = time;
    });
  }
  return baseline;
}

}  // namespace

void track_state(LinkEntry& entry, const Evidence& evidence, Sample* sample) {
  LinkMemory& memory = entry.memory;
  const PortState state = evidence.state;
  const bool lost_signal = has_signal(memory.last_read) && !has_signal(state) && state != PortState::unknown;
  if (sample) {
    sample->lost_signal = lost_signal && state == PortState::down;
    sample->was_up = entry.link.state != PortState::init;
    sample->vanished = state == PortState::unknown && has_signal(entry.link.state);
    sample->returned = has_signal(state) && !has_signal(entry.link.state);
  }
  if (state == PortState::unknown || state == memory.last_read) return;
  if (lost_signal) memory.outages.push_back({.time = evidence.time, .excused = state == PortState::disabled});
  if (has_signal(state) && !memory.outages.empty() && !memory.outages.back().ended) {
    memory.outages.back().ended = evidence.time;
  }
  memory.last_read = state;
  memory.last_read_since = evidence.time;
}

std::vector<Sample> take_samples(State& state, SourceEntry& source, const Snapshot* previous) {
  const Snapshot& snapshot = *source.info.latest;
  std::vector<Sample> samples;
  samples.reserve(source.links.size());
  std::vector<Baseline> baselines;
  std::vector<std::string> cleared;
  for (LinkEntry* entry : source.links) {
    Sample& sample = samples.emplace_back(Sample{entry, gather_evidence(state, *entry)});
    track_state(*entry, sample.evidence, &sample);
    const Fabric fabric = entry->link.wire.fabric;
    for (const End end : kEnds) {
      const PortRef* ref = entry->link.end(end);
      if (!ref) continue;
      const Before before = find_before(source, previous, fabric, *ref);
      const Port* port = find_port(snapshot, fabric, *ref);
      if (port && read_counters(state, sample, {source.info.id, end}, before, *port, snapshot.time) &&
          !sample.returned && sample.counted_downs == 0) {
        cleared.push_back(entry->end_name(end));
      }
      if (before.counters && !(port && port->counters.covers(*before.counters))) {
        baselines.push_back(keep(fabric, *ref, before, port, snapshot.time));
      }
    }
  }
  std::sort(baselines.begin(), baselines.end());
  source.baselines = std::move(baselines);
  if (!cleared.empty()) {
    state.record("counters_cleared", fmt::format("someone else cleared error counters on {}, such as {}",
                                                 counted(cleared.size(), "port"), cleared.front()));
  }
  return samples;
}

}  // namespace fabscope
