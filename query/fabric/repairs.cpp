#include "query/fabric/repairs.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/ranges.h"
#include "base/text.h"
#include "health/rules/repair_log.h"
#include "query/network.h"
#include "query/period.h"

namespace fabscope::query {
namespace {

using storage::LinkRecord;

constexpr std::size_t kMostRecords = 50000;
constexpr std::size_t kMostEvents = 2000;
constexpr std::size_t kMostEarlier = 10;

// This link's, after those of the retired links that had one of its ports.
std::vector<LinkRecord> records_at_ports(const storage::History& history, const Link& link, Time until) {
  storage::EventFilter filter{.kinds = {"moved", "replaced"}, .devices = {link.wire.a.device}};
  if (link.wire.b) filter.devices.push_back(link.wire.b->device);
  std::set<std::string> ids{link.id};
  for (const auto& event : history.events({.until = until, .limit = kMostEvents}, filter)) {
    const auto old = history.last_version(event.value.link);
    const auto had = [&](const PortRef* port) {
      return port && (old->wire.a == *port || old->wire.b == *port);
    };
    if (old && old->wire.fabric == link.wire.fabric && (had(link.end(0)) || had(link.end(1))))
      ids.insert(old->id);
  }
  std::vector<LinkRecord> records;
  for (const std::string& id : ids)
    std::ranges::move(history.link_records(id, {.until = until, .limit = kMostRecords}),
                      std::back_inserter(records));
  sort_by(records, [](const LinkRecord& record) { return std::tie(record.time, record.seq); });
  // Its two ports may have had two different links at once. The one that came last is followed.
  std::string followed;
  std::set<std::string> left_behind;
  std::erase_if(records, [&](const LinkRecord& record) {
    const Link* version = std::get_if<Link>(&record.what);
    if (!version || version->id == followed) return false;
    if (version->id != link.id && !followed.empty() &&
        (left_behind.contains(version->id) || record.time == records.front().time))
      return true;
    left_behind.insert(std::exchange(followed, version->id));
    return false;
  });
  return records;
}

bool counts_errors(const View& view, const Link& link) {
  return !link.has_note(Reason::counters_unread) && !link.has_note(Reason::saturated) &&
         has_source_of_counters(view, link);
}

api::Repair outline_of(const Repair& repair) {
  return {repair.time, repair.new_link, repair.trouble, repair.relapsed,
          repair.relapsed ? repair.relapse : std::string()};
}

}  // namespace

std::optional<api::LatestRepair> latest_repair(const Parameters& asked, const Link& link) {
  std::vector<Time> bounces;
  for (const auto& event : asked.history().events({.until = asked.moment(), .limit = kMostEvents},
                                                  {.kinds = {"action"}, .links = {link.id}})) {
    if (event.value.verb == Verb::bounce) bounces.push_back(event.value.time);
  }
  const Limits& limits = asked.context().thresholds.of(link.wire.fabric);
  RepairLog log;
  RepairFinder finder(log, limits, std::move(bounces));
  const Link* previous = nullptr;
  for (const LinkRecord& record : records_at_ports(asked.history(), link, asked.moment())) {
    if (const Link* version = std::get_if<Link>(&record.what)) {
      finder.see(record.time, previous, *version);
      if (version->state != PortState::unknown) previous = version;
    } else if (previous) {
      finder.see(std::get<Rise>(record.what));
    }
  }
  const std::vector<Repair> repairs = log.outcome();
  if (repairs.empty()) return {};

  const Repair& last = repairs.back();
  const Period period{last.time, std::max(last.time, asked.view().time)};
  const Duration observed =
      period.until - period.since -
      time_in(Coverages(asked.history(), period).unwatched(link.sources), period.since, period.until);
  const bool counted = counts_errors(asked.view(), link);
  using enum api::RepairVerdict;
  api::LatestRepair result{outline_of(last)};
  result.verdict = last.relapsed                         ? relapsed
                   : !has_signal(link.state) || !counted ? unproven
                   : observed < limits.long_window       ? watching
                                                         : held;
  if (link.rate.gbps()) result.full_rate = !is_slow(link);
  if (counted) result.errors = last.errors;
  result.downs = last.downs;
  result.observed_s = seconds(observed);
  result.needed_s = seconds(limits.long_window);
  result.earlier_count = repairs.size() - 1;
  for (auto repair = repairs.rbegin() + 1; repair != repairs.rend() && result.earlier.size() < kMostEarlier;
       ++repair)
    result.earlier.push_back(outline_of(*repair));
  return result;
}

}  // namespace fabscope::query
