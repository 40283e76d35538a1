#pragma once

#include <functional>

#include "storage/records/period.h"

// Incidents that have closed. Failures are Error.
namespace fabscope::storage {

struct ClosedWanted {
  Period period;                  // in which they closed
  std::vector<std::string> keys;  // kinds, ids of links or keys of hosts; all if there is none
  std::string after;              // in `incident_order`
  std::size_t limit = 0;
  std::function<bool(const Incident&)> admits;
};

inline std::string key_of_host(const std::string& host) { return "host " + host; }

// Holds at least the `limit` most harmful of them, in no order.
std::vector<Incident> worst_closed(const History& history, const ClosedWanted& wanted);

void add_closed(Handle& db, const Incident& incident, Time time);
// Of a database that has been migrated from before they had ranks.
void rank_closed_incidents(Handle& db);

}  // namespace fabscope::storage
