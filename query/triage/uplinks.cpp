#include "query/triage/uplinks.h"

#include <cmath>

namespace fabscope::query {
namespace {

struct Total {
  std::size_t links = 0;
  double gbps = 0;
  bool is_whole = true;  // until a rate is unread

  void add(std::optional<double> more) {
    ++links;
    gbps += more.value_or(0);
    is_whole &= more.has_value();
  }
  api::Capacity result() const { return {links, is_whole ? api::Number(std::round(gbps)) : std::nullopt}; }
};

}  // namespace

api::UplinksLeft count_uplinks(const Network& network, const Outages& outages, std::size_t vertex,
                               const Uplinks& uplinks, const std::vector<bool>& pulled) {
  Total cabled;
  Total working;
  Total left;
  std::size_t unread = 0;
  for (const std::size_t edge : uplinks.edges) {
    const Link& link = *network.links[edge];
    cabled.add(link.expected_gbps);
    if (outages.leave_unread(link)) {
      ++unread;
      working.is_whole = false;
      if (!pulled.empty() && !pulled[edge]) left.is_whole = false;
    }
    if (!carries_traffic(link)) continue;
    working.add(capacity(link));
    if (!pulled.empty() && !pulled[edge]) left.add(capacity(link));
  }
  const KnownDevice& device = *network.devices[vertex];
  const api::Number host_gbps =
      uplinks.host_gbps > 0 ? api::Number(std::round(uplinks.host_gbps)) : std::nullopt;
  return {{device.id, device.display_name(), host_gbps, cabled.result(), working.result(), unread},
          left.result()};
}

}  // namespace fabscope::query
