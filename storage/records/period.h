#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "storage/history.h"

// Reads what held or happened during a stretch of time. Failures are Error.

namespace fabscope::storage {

// Both times are included.
struct Period {
  Time since;
  Time until;
};

// A link as it was from `from` to just before `to`, which is Time::max() if it still is.
struct LinkVersion {
  Time from;
  Time to;
  Link link;
};

// The earliest time of which all is known; nothing for an empty history.
std::optional<Time> history_begins(const History& history);

// The time that lies `age` before `now` as retention counts it: a gap in the history is a day at most.
Time counted_back(const History& history, Time now, Duration age);

// Calls `visit` for each link that existed then, with its versions oldest first. It must not use `history`.
void for_each_link(const History& history, Period period,
                   const std::function<void(std::span<LinkVersion>)>& visit);

// The same for single versions in a `wanted` status, in no order. The others cost little.
void for_each_version(const History& history, Period period, bool (*wanted)(Status),
                      const std::function<void(const LinkVersion&)>& visit);

// The ids of the sources that were known then.
std::vector<std::string> sources_at(const History& history, Time time);

// The devices as they were at the end of the period, and the others of `present`.
SharedMap<KnownDevice> devices_during(const History& history, Period period, SharedMap<KnownDevice> present);

// By link id, the sum for each of its ends and counters. Of two sources, the larger counts.
std::map<std::string, std::vector<Rise>> rises_during(const History& history, Period period);
// The same of the samples that began before a time and ended after it.
std::map<std::string, std::vector<Rise>> rises_across(const History& history, Time time);

// A source's reports, oldest first, with the last before the period and the first after it.
std::vector<Report> reports_around(const History& history, const std::string& source, Period period);

}  // namespace fabscope::storage
