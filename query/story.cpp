#include "query/story.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "query/render/cells.h"
#include "query/shapes.h"

namespace fabscope::query {

Story story_of(std::span<storage::LinkVersion> versions, const std::vector<Rise>* rises,
               storage::Period period) {
  Story story;
  Link* worst = &versions.front().link;
  PortState last_read = PortState::unknown;
  for (storage::LinkVersion& version : versions) {
    Link& link = version.link;
    if (gravity(link.status) >= gravity(worst->status)) worst = &link;
    if (link.state != PortState::unknown) {
      story.downs += last_read == PortState::up && link.state != PortState::up ? 1 : 0;
      last_read = link.state;
    }
    story.counters_missed |= link.has_note("counters_unread") || link.has_note("saturated");
    if (link.reasons.empty()) continue;
    if (story.spells.empty() || story.spells.back().from != link.since)
      story.spells.push_back({.status = link.status, .from = link.since});
    story.spells.back().to = version.to;
    story.spells.back().code = link.reasons.front().code;
    story.spells.back().why = link.reasons.front().text;
  }
  if (versions.back().to <= period.until) story.retired = versions.back().to;
  story.worst = std::move(*worst);
  if (!rises) return story;
  for (const Rise& rise : *rises) {
    if (rise.counter == Counter::link_downs) story.downs = std::max(story.downs, rise.amount);
    if (rise.counter == Counter::link_downs || is_physical(rise.counter)) story.rises.push_back(rise);
  }
  return story;
}

Json evidence_json(const View& view, const Story& story, storage::Period period) {
  constexpr std::size_t kMostSpells = 20;
  std::multimap<Time, std::pair<std::string_view, std::string>> lines;
  for (const Spell& spell : std::span(story.spells).last(std::min(story.spells.size(), kMostSpells))) {
    const std::string from = format_time(spell.from);
    const std::string when = spell.to <= period.until
                                 ? fmt::format("from {} to {}: ", from, format_time(spell.to))
                             : spell.why.find(from) == std::string::npos ? fmt::format("since {}: ", from)
                                                                         : "";
    lines.emplace(spell.from, std::pair(name_of(spell.status), when + spell.why));
  }
  for (const Rise& rise : story.rises) {
    lines.emplace(
        rise.time,
        std::pair("rise", fmt::format("{} at {} rose by {} between {} and {}", name_of(rise.counter),
                                      end_text(end_json(view, story.worst, rise.end)), rise.amount,
                                      format_time(rise.from), format_time(rise.time))));
  }
  if (lines.empty() && story.downs > 0)
    lines.emplace(period.until,
                  std::pair("state", "was seen with signal but not activated, as after a restart"));
  if (story.retired)
    lines.emplace(*story.retired,
                  std::pair("retired", "recabled or retired at " + format_time(*story.retired)));
  Json items = Json::array();
  for (const auto& [time, line] : lines)
    items.push_back({{"time", format_time(time)}, {"kind", line.first}, {"text", line.second}});
  return items;
}

}  // namespace fabscope::query
