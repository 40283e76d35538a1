
#include "query/map/answers.h"
#include "query/parameters.h"

namespace fabscope::query {

std::vector<Route> map_routes() {
  return {
      {.path = "overview",
       .summary = "The state of the fabric in one small answer, whatever its size",
       .parameters = {"at"},
       .handler = handler<overview>()},
      {.path = "map",
       .summary = "Hosts and switches placed in tiers, their cables in bundles, and the links with faults",
       .parameters = {"at", "by", "incident", "job", "a", "b"},
       .handler = handler<map>(),
       .descriptions = {{"by", "health, or load to add each bundle's highest share of capacity"},
                        {"incident", "List the links of this incident as lit"},
                        {"job", "List the cables of this job's hosts as lit"},
                        {"a", "With b, list the path between these hosts or devices as lit"},
                        {"b", "The path's other end"}}},
      {.path = "search",
       .summary = "Hosts, devices, links, incidents and jobs by a part of their name",
       .parameters = {"q", "at", "limit"},
       .handler = handler<search>(),
       .descriptions = {{"q", "A name, a GUID, a port such as leaf0001/21, a serial number or an id"}}}};
}

}  // namespace fabscope::query
