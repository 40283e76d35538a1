#include "graph/counter_change.h"

namespace fabscope {
namespace {

using Sort = CounterChange::Kind;

bool exceeds_link(Counter counter, std::uint64_t amount, const Circumstances& known, Duration elapsed) {
  return is_traffic(counter) && known.gbps && static_cast<double>(amount) > most_bytes(*known.gbps, elapsed);
}

bool is_impossible(Counter counter, std::uint64_t amount, const Circumstances& known, Duration elapsed) {
  // A link takes longer than a tenth of a second to train. A narrow counter may fill at once, though.
  if (counter == Counter::link_downs) return static_cast<double>(amount) > 255 + 10 * seconds(elapsed);
  // A snapshot is dated when its sweep begins, so two readings can lie further apart than their dates.
  return exceeds_link(counter, amount, known, elapsed + elapsed / 4 + std::chrono::seconds{30});
}

bool is_jump_to_all_ones(Counter counter, Count before, Count after) {
  return is_error(counter) && after.value == UINT32_MAX && !after.saturated && before.value < UINT32_MAX / 2;
}

// A counter that started again is unlikely to have got almost all the way back.
bool is_slip(Counter counter, std::uint64_t from, std::uint64_t to, const Circumstances& known) {
  if (from - to <= from / (is_traffic(counter) ? 100 : 10)) return true;
  return to > from / 2 && exceeds_link(counter, to, known, known.elapsed);
}

std::optional<std::uint64_t> wrapped_rise(Counter counter, Count before, Count after,
                                          const Circumstances& known) {
  for (const std::uint64_t top : {std::uint64_t{UINT32_MAX}, UINT64_MAX}) {
    const std::uint64_t near = is_error(counter) && !known.is_uncleared ? UINT16_MAX : top / 16;
    if (!before.saturated && before.value <= top && top - before.value <= near && after.value < top / 2)
      return top - before.value + 1 + after.value;
  }
  return std::nullopt;
}

bool is_back(Counter counter, Count before, Count after, const Circumstances& known) {
  // With fewer, a real clear is too often followed by as many again.
  constexpr std::uint64_t kFewestToRecognise = 3;
  const Doubt& doubt = *known.doubt;
  if (after.value < doubt.trusted || after.value == before.value) return false;
  const std::uint64_t gain = after.value - doubt.trusted;
  if (is_impossible(counter, gain, known, doubt.age)) return false;
  if (before.value > doubt.trusted) {
    const bool was_believed = is_error(counter) && !is_misread(counter, before) &&
                              before.value != UINT32_MAX &&
                              !is_impossible(counter, before.value - doubt.trusted, known, doubt.age);
    return after.value < before.value && (!was_believed || gain <= doubt.trusted / 2);
  }
  if (doubt.evidence != Doubt::Evidence::none) return doubt.evidence == Doubt::Evidence::misread;
  if (is_slip(counter, doubt.trusted, before.value, known) ||
      exceeds_link(counter, after.value - before.value, known, known.elapsed))
    return true;
  return doubt.trusted >= kFewestToRecognise && gain <= (doubt.is_fresh ? doubt.trusted / 2 : 0);
}

CounterChange classify_fall(Counter counter, Count before, Count after, const Circumstances& known) {
  // A fall onto a pinned value is the way back from a wide counter to its narrow twin.
  if (after.saturated) return {Sort::pinned};
  if (is_impossible(counter, after.value, known, known.elapsed)) return {Sort::misread};
  if (known.rebooted) return {Sort::reset, Count{after.value, true}};
  if (const auto amount = wrapped_rise(counter, before, after, known);
      amount && !is_impossible(counter, *amount, known, known.elapsed))
    return {Sort::wrap, Count{*amount}};
  if (is_slip(counter, before.value, after.value, known)) return {Sort::misread};
  return {Sort::clear, Count{after.value, true}};
}

}  // namespace

bool is_misread(Counter counter, Count count) {
  return count.value == UINT64_MAX || (is_error(counter) && count.value >= std::uint64_t{1} << 62);
}

std::uint64_t countable(const Counters& counters) {
  std::uint64_t mask = 0;
  counters.for_each([&](Counter counter, Count count) {
    if (!count.saturated && !is_misread(counter, count)) mask |= bit_of(counter);
  });
  return mask;
}

CounterChange classify(Counter counter, Count before, Count after, const Circumstances& known) {
  if (is_misread(counter, after)) return {Sort::misread};
  if (const auto& wiped = known.wiped) {
    const bool rose = !before.saturated && wiped->value > before.value;
    return {Sort::clear, Count{capped_sum(rose ? wiped->value - before.value : 0, after.value), true}};
  }
  if (known.doubt && !known.rebooted && is_back(counter, before, after, known))
    return {Sort::rise, Count{after.value - known.doubt->trusted, after.saturated}, true};
  if (is_misread(counter, before)) return {Sort::misread};
  if (after.value < before.value) return classify_fall(counter, before, after, known);

  // It was blind all along; or the wide twin has taken over, and the gap is news of unknown age.
  if (before.saturated) return {Sort::pinned};
  // One that started again and has passed its old value shows no fall.
  if (known.rebooted && is_traffic(counter)) return {Sort::reset, Count{after.value, true}};
  const std::uint64_t amount = after.value - before.value;
  if (is_impossible(counter, amount, known, known.elapsed) || is_jump_to_all_ones(counter, before, after))
    return {Sort::misread};
  return {after.saturated ? Sort::pinned : Sort::rise, Count{amount, after.saturated}};
}

}  // namespace fabscope
