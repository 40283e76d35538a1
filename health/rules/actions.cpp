#include "health/rules/actions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope {
namespace {

bool switches(Verb verb) { return verb == Verb::disable || verb == Verb::enable || verb == Verb::bounce; }

bool any_below(const Counters& now, const Counters& earlier) {
  bool below = false;
  earlier.for_each([&](Counter counter, Count count) {
    const auto own = now.get(counter);
    below |= own && !own->saturated && own->value < count.value;
  });
  return below;
}

std::string event_text(const Action& action, const std::string& object) {
  const std::string deed = fmt::format("port {}{}{} on {}", name_of(action.verb),
                                       action.detail.empty() ? "" : " ", action.detail, object);
  if (!action.failure.empty()) return fmt::format("{}'s {} failed: {}", action.user, deed, action.failure);
  return fmt::format("{} ran {}{}{}", action.user, deed, action.reason.empty() ? "" : ": ", action.reason);
}

void remember(LinkEntry& entry, const Action& action, const Target& target, End end) {
  std::vector<Intervention>& known = entry.memory.edit().interventions;
  std::erase_if(known, [&](const Intervention& old) {
    return old.time == action.time && old.verb == action.verb && old.end == end;
  });
  if (action.failure.empty() && (switches(action.verb) || action.verb == Verb::clear))
    known.push_back({action.time, action.verb, end, action.user, target.wiped});
}

}  // namespace

void take_action(State& state, const Action& action) {
  // A clear of a whole fabric is one event, not one for each port.
  constexpr std::size_t kMostNamed = 16;
  const auto sign = [&](Event& event, const std::string& object) {
    event.text = event_text(action, object);
    event.time = action.time;
    event.user = action.user;
    event.reason = action.reason;
    if (action.failure.empty()) event.verb = action.verb;
  };
  for (const Target& target : action.targets) {
    const PortRef port{state.identities.resolve(target.port.device), target.port.port};
    LinkEntry* entry = state.link_at(target.fabric, port);
    if (entry) {
      remember(*entry, action, target, entry->link->wire.a == port ? 0 : 1);
      state.publish(*entry);
    }
    if (action.targets.size() > kMostNamed) continue;
    const KnownDevice device = state.info_of(port.device);
    Event& event =
        entry ? state.record(EventKind::action, "", *entry) : state.record(EventKind::action, "", device);
    event.fabric = target.fabric;
    sign(event, device.title(port.port));
  }
  if (action.targets.size() <= kMostNamed) return;
  const PortRef& first = action.targets.front().port;
  sign(state.record(EventKind::action, ""),
       fmt::format("{}, such as {}", counted(action.targets.size(), "port"),
                   state.info_of(first.device).title(first.port)));
}

// A sweep is dated when it begins, and the action follows its record, so either may seem to come first.
bool may_span(Time action, const Limits& limits, Time from, Time to) {
  return from <= action + limits.action_grace && to >= action - kSameRound;
}

const Intervention* own_switching(const LinkMemory& memory, const Limits& limits, Time from, Time to) {
  const auto found = std::find_if(memory.interventions.rbegin(), memory.interventions.rend(),
                                  [&](const Intervention& action) {
                                    return switches(action.verb) && may_span(action.time, limits, from, to);
                                  });
  return found != memory.interventions.rend() ? &*found : nullptr;
}

const Intervention* own_clear(const LinkMemory& memory, const Limits& limits, End end, Time from, Time to) {
  const Intervention* found = nullptr;
  for (const Intervention& action : memory.interventions) {
    if (action.verb != Verb::clear || action.end != end || !may_span(action.time, limits, from, to)) continue;
    if (!found || found->time < from) found = &action;  // the first since `from`, where there is one
  }
  return found;
}

const Counters* take_wiped(LinkMemory& memory, const Intervention* clear, const std::string& source,
                           Time from, const Counters& before, const Counters& now) {
  const auto action =
      std::ranges::find_if(memory.interventions, [&](const Intervention& other) { return &other == clear; });
  // A sweep that began before the clear may have read this port after it; then times alone cannot tell.
  if (!clear || from > clear->time || contains(clear->seen_by, source) || !any_below(now, clear->wiped) ||
      any_below(clear->wiped, before))
    return nullptr;
  action->seen_by.push_back(source);
  return &action->wiped;
}

std::optional<Finding> switched_off_by_us(const Case& link) {
  const Intervention* action = own_switching(*link.entry.memory, link.limits, Time::min(), link.now);
  if (!action || link.evidence.state != PortState::down) return std::nullopt;
  const std::string deed = fmt::format("{} ran port {} on {} at {}", action->user, name_of(action->verb),
                                       link.entry.end_name(action->end), format_second(action->time));
  const bool in_grace = link.now <= action->time + link.limits.action_grace;
  if (action->verb == Verb::disable) {
    // Where that port can be read it speaks for itself: someone may have enabled it by other means.
    const bool holds = in_grace || (action->seen_by.empty() && !link.evidence.ends[action->end].port);
    return holds ? std::optional(Finding{Reason::disabled, deed, action->end}) : std::nullopt;
  }
  // One that had failed before stays failed until it is back.
  if (!in_grace || link.entry.link->status == Status::failed) return std::nullopt;
  return Finding{
      Reason::disabled,
      fmt::format("{}; a fault if it is not back in {}", deed, format_duration(link.limits.action_grace)),
      action->end};
}

void retire_actions(LinkEntry& entry, const Limits& limits, const std::string& source, Time time,
                    PortState state) {
  constexpr Duration kLongestAwaited = std::chrono::days{1};
  std::vector<Intervention>& actions = entry.memory.edit().interventions;
  const Intervention* latest =
      actions.empty() ? nullptr : own_switching(*entry.memory, limits, Time::min(), Time::max());
  std::vector<Intervention> kept;
  for (Intervention& action : actions) {
    const bool holds_it_down =
        &action == latest && action.verb == Verb::disable && !has_signal(state) && action.seen_by.empty();
    const bool is_over = time > action.time + limits.action_grace && !holds_it_down;
    if (is_over && !contains(action.seen_by, source)) action.seen_by.push_back(source);
    if (!is_over ||
        (action.seen_by.size() < entry.link->sources.size() && time < action.time + kLongestAwaited))
      kept.push_back(std::move(action));
  }
  actions = std::move(kept);
}

}  // namespace fabscope
