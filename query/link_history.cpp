#include "query/link_history.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"
#include "query/results.h"

namespace fabscope::query {

LinkHistory history_of(std::span<storage::LinkVersion> versions, const std::vector<Rise>* rises,
                       storage::Period period) {
  LinkHistory history;
  Link* worst = &versions.front().link;
  PortState last_read = PortState::unknown;
  for (storage::LinkVersion& version : versions) {
    Link& link = version.link;
    if (gravity(link.status) >= gravity(worst->status)) worst = &link;
    if (link.state != PortState::unknown) {
      history.downs += last_read == PortState::up && link.state != PortState::up ? 1 : 0;
      last_read = link.state;
    }
    history.counters_missed |= link.has_note(Reason::counters_unread) || link.has_note(Reason::saturated);
    if (link.reasons.empty()) continue;
    if (history.spells.empty() || history.spells.back().from != link.since)
      history.spells.push_back({.status = link.status, .from = link.since});
    history.spells.back().to = version.to;
    history.spells.back().code = link.reasons.front().code;
    history.spells.back().why = link.reasons.front().text;
  }
  if (versions.back().to <= period.until) history.retired = versions.back().to;
  history.worst = std::move(*worst);
  if (!rises) return history;
  for (const Rise& rise : *rises) {
    if (rise.counter == Counter::link_downs) history.downs = std::max(history.downs, rise.amount);
    if (rise.counter == Counter::link_downs || is_physical(rise.counter)) {
      history.rises.push_back(rise);
    } else if (rise.counter != Counter::rcv_remote_errors) {
      history.drops.push_back(rise);
    }
  }
  return history;
}

api::TroubledLink to_api(const View& view, const LinkHistory& history, storage::Period period,
                         const Link* now) {
  constexpr std::size_t kMostSpells = 20;
  std::vector<api::Evidence> evidence;
  for (const Spell& spell : std::span(history.spells).last(std::min(history.spells.size(), kMostSpells))) {
    const std::string from = format_second(spell.from);
    const std::string when = spell.to <= period.until
                                 ? fmt::format("from {} to {}: ", from, format_second(spell.to))
                             : spell.why.find(from) == std::string::npos ? fmt::format("since {}: ", from)
                                                                         : "";
    evidence.push_back(
        {spell.from, from_name<api::EvidenceKind>(name_of(spell.status)).value(), when + spell.why});
  }
  for (const Rise& rise : history.rises) {
    evidence.push_back({rise.time,
                        api::EvidenceKind::rise,
                        fmt::format("{} at {} rose by {} between {} and {}", name_of(rise.counter),
                                    render::end_text(to_api(view, history.worst, rise.end)), rise.amount,
                                    format_second(rise.from), format_second(rise.time)),
                        {rise.counter}});
  }
  if (evidence.empty() && history.downs > 0)
    evidence.push_back({period.until, api::EvidenceKind::state,
                        "was seen with signal but not activated, as after a restart"});
  if (history.retired)
    evidence.push_back({*history.retired, api::EvidenceKind::retired,
                        "recabled or retired at " + format_second(*history.retired)});
  sort_by(evidence, &api::Evidence::time);
  return {to_api(view, history.worst), history.downs, now ? std::optional(now->status) : std::nullopt,
          std::move(evidence)};
}

}  // namespace fabscope::query
