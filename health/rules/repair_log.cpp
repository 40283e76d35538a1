#include "health/rules/repair_log.h"

#include <algorithm>
#include <utility>

#include "base/ranges.h"
#include "graph/counter_change.h"
#include "health/rules/actions.h"

namespace fabscope {
namespace {

constexpr Duration kOneVisit = std::chrono::minutes{10};

Condition condition_of(const Link& link) {
  return {link.state,
          link.status,
          is_slow(link) ? std::optional(link.rate.gbps().value_or(0)) : std::nullopt,
          link.has_reason(Reason::errors),
          link.has_reason(Reason::inactive),
          link.has_note(Reason::rebooted),
          link.reasons.empty() ? "" : link.reasons.front().text};
}

const Fitted* new_module(const Link& before, const Link& now) {
  return first_where(now.modules, [&](const Fitted& fitted) {
    const Fitted* old = before.module_at(fitted.end);
    return old && fitted.replaced != old->replaced;
  });
}

}  // namespace

bool is_slow(const Link& link) {
  return std::ranges::any_of(link.reasons,
                             [](const Finding& reason) { return traits(reason.code).is_of_rate; });
}

std::vector<Repair> RepairLog::outcome() const {
  std::vector<Repair> all = repairs;
  if (seen.state != PortState::down || all.empty()) return all;
  Repair& last = all.back();
  ++last.downs;
  if (!last.relapsed) std::tie(last.relapsed, last.relapse) = std::pair(down_since, "it is down");
  return all;
}

void RepairFinder::see(Time time, const Link* previous, const Link& link) {
  if (link.state == PortState::unknown) return;
  const Condition before = std::exchange(log_.seen, condition_of(link));
  const bool was_down = !has_signal(before.state);
  const bool is_up = has_signal(link.state);
  const Duration away = time - log_.down_since;
  const Fitted* module = previous && previous->id == link.id ? new_module(*previous, link) : nullptr;
  if (module || (previous && previous->id != link.id && previous->wire.b)) {
    repaired(time, !module || !module->found_late, /*new_link=*/true);
  } else if (!is_up && !was_down) {
    log_.down_since = time;
    log_.was_slow = before.slow_gbps.has_value();
    log_.was_sound = log_.trouble.empty() || before.is_inactive;
  } else if (is_up && was_down && away < limits_.flap_failed_after &&
             was_bounced(log_.down_since, log_.down_since) && !(log_.was_slow && !is_slow(link))) {
    log_.last_return = time;
  } else if (is_up && was_down) {
    const bool was_long = away >= limits_.flap_failed_after;
    came_back(time, was_long || before.status == Status::disabled,
              !log_.was_sound || (was_long && before.status == Status::failed && !log_.was_dark), 1,
              /*sampled=*/true);
  } else if (before.slow_gbps && link.rate.gbps() > before.slow_gbps && !is_slow(link)) {
    repaired(time, /*of_fault=*/!was_bounced(time, time));
  } else if (before.status == Status::flapping && link.status != Status::flapping && is_up &&
             log_.last_return && (log_.repairs.empty() || *log_.last_return > log_.repairs.back().time)) {
    repaired(*log_.last_return,
             /*of_fault=*/true);  // only its quiet since shows that the last down was the cure
  }
  // The signs of a reboot may come some samples after the link.
  if (log_.seen.has_rebooted && !log_.repairs.empty() && !log_.repairs.back().new_link &&
      time - log_.repairs.back().time <= limits_.reboot_grace)
    log_.repairs.back().with_reboot = true;
  judge_condition(time);
}

void RepairFinder::judge_condition(Time time) {
  const Condition& now = log_.seen;
  // The verdicts for errors and flaps outlast their cause, so those are judged by new counts alone.
  const bool lingers = now.status == Status::flapping || (now.has_errors && !now.slow_gbps);
  if (is_bad(now.status) && (!lingers || log_.repairs.empty() || log_.repairs.back().relapsed)) {
    if (log_.trouble.empty() || has_signal(now.state)) log_.trouble = now.why;
    if (has_signal(now.state) && !now.is_inactive) relapse(time, now.why);
  } else if (now.status == Status::healthy) {
    log_.trouble.clear();
  }
  if (now.has_errors && !log_.repairs.empty() &&
      std::cmp_greater_equal(log_.repairs.back().errors, limits_.min_errors))
    relapse(time, "errors are rising again");
}

void RepairFinder::see(const Rise& rise) {
  if (rise.counter == Counter::link_downs) {
    // Sampling may have seen this down, and the other end counts it too.
    if (!has_signal(log_.seen.state) || rise.from < log_.last_return) return;
    if (rise.amount == 1 && was_bounced(rise.from, rise.time)) return;
    log_.was_sound = log_.trouble.empty() || log_.seen.is_inactive;
    came_back(rise.time, /*deliberate=*/false, !log_.was_sound, rise.amount, /*sampled=*/false);
    judge_condition(rise.time);  // it may be as bad as before
    return;
  }
  if (!is_physical(rise.counter) || log_.repairs.empty() || rise.from < log_.repairs.back().time) return;
  auto own = std::ranges::find_if(log_.errors,
                                  [&](const SourceErrors& errors) { return errors.source == rise.source; });
  if (own == log_.errors.end()) own = log_.errors.insert(own, {rise.source});
  own->count = capped_sum(own->count, rise.amount);
  log_.repairs.back().errors = std::max(log_.repairs.back().errors, own->count);
  const bool is_enough = std::cmp_greater_equal(own->count, limits_.min_errors) ||
                         rise.counter == Counter::link_integrity_errors;
  if (is_enough && log_.seen.has_errors) relapse(rise.time, "errors are rising again");
}

// Our own bounce touches no cable, so it is a repair only where it brings the rate back.
bool RepairFinder::was_bounced(Time from, Time to) const {
  return std::ranges::any_of(bounces_, [&](Time bounce) { return may_span(bounce, limits_, from, to); });
}

// A link that was bad and bounces has been worked on. One that was sound has if it was away for long, or if
// nothing came before: else that is the last repair failing.
void RepairFinder::came_back(Time time, bool deliberate, bool of_fault, std::uint64_t downs, bool sampled) {
  log_.last_return = time;
  if (log_.was_sound && log_.seen.has_rebooted) return;
  const bool on_trial = !log_.repairs.empty() && time - log_.repairs.back().time < limits_.long_window;
  const bool flapping = log_.seen.status == Status::flapping;
  if (deliberate || (!flapping && (!log_.was_sound || (sampled && !on_trial))))
    return repaired(time, of_fault);
  if (log_.repairs.empty()) return;
  log_.repairs.back().downs += downs;
  if (on_trial || flapping) relapse(sampled ? log_.down_since : time, "it went down again");
}

void RepairFinder::repaired(Time time, bool of_fault, bool new_link) {
  log_.last_return = time;
  log_.errors.clear();
  std::string trouble = std::exchange(log_.trouble, "");
  if (!log_.repairs.empty()) {
    Repair& last = log_.repairs.back();
    if (time - last.time < kOneVisit) {
      last = {.time = time,
              .trouble = last.trouble,
              .new_link = new_link || last.new_link,
              .of_fault = of_fault || last.of_fault};
      return;
    }
    if (!trouble.empty() && !last.relapsed)
      std::tie(last.relapsed, last.relapse) = std::pair(std::max(log_.down_since, last.time), trouble);
  }
  log_.repairs.push_back({.time = time,
                          .trouble = std::move(trouble),
                          .new_link = new_link,
                          .with_reboot = !new_link && log_.seen.has_rebooted,
                          .of_fault = of_fault});
}

void RepairFinder::relapse(Time time, const std::string& why) {
  if (log_.repairs.empty() || log_.repairs.back().relapsed) return;
  if (log_.trouble.empty()) log_.trouble = why;
  Repair& last = log_.repairs.back();
  if (last.with_reboot && time - last.time < limits_.long_window) return log_.repairs.pop_back();
  last.relapsed = time;
  last.relapse = why;
}

}  // namespace fabscope
