#include "query/triage/uplinks.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace fabscope::query {
namespace {

struct Total {
  std::size_t links = 0;
  std::optional<double> gbps = 0;  // empty once a rate is unread

  void add(std::optional<double> more) {
    ++links;
    gbps = gbps && more ? std::optional(*gbps + *more) : std::nullopt;
  }
  Json json() const { return {{"links", links}, {"gbps", gbps ? Json(std::llround(*gbps)) : Json()}}; }
};

}  // namespace

Json uplinks_json(const Network& network, const Outages& outages, std::size_t vertex, const Uplinks& uplinks,
                  const std::vector<bool>& pulled) {
  Total cabled;
  Total working;
  Total left;
  std::size_t unread = 0;
  for (const std::size_t edge : uplinks.edges) {
    const Link& link = *network.links[edge];
    cabled.add(link.expected_gbps);
    if (outages.leave_unread(link)) {
      ++unread;
      working.gbps.reset();
      if (!pulled.empty() && !pulled[edge]) left.gbps.reset();
    }
    if (!carries_traffic(link)) continue;
    working.add(capacity(link));
    if (!pulled.empty() && !pulled[edge]) left.add(capacity(link));
  }
  Json result{{"device", network.devices[vertex]->id},
              {"name", network.devices[vertex]->display_name()},
              {"host_gbps", uplinks.host_gbps > 0 ? Json(std::llround(uplinks.host_gbps)) : Json()},
              {"cabled", cabled.json()},
              {"working", working.json()},
              {"unread", unread}};
  if (!pulled.empty()) result["left"] = left.json();
  return result;
}

}  // namespace fabscope::query
