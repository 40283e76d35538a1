#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "api/triage.h"
#include "graph/paths.h"
#include "health/view.h"

namespace fabscope::query {

inline constexpr const char* kByWiring = "This follows the wiring, not the forwarding tables.";

inline constexpr const char* kByEqualCost =
    "This follows the wiring: traffic may take any of the equal-cost paths.";
inline constexpr const char* kThroughDomain =
    "This goes through the NVLink domain, whose switch trays count as one: a GPU does not say which of them "
    "a link reaches.";

// Its switches forward by tables that can be read. Ethernet's spread flows over all the shortest paths.
inline bool has_tables(const Link& link) { return link.wire.fabric == Fabric::infiniband; }

// Activated, or known only by its wiring.
inline bool carries_traffic(const Link& link) {
  return link.state == PortState::up || link.has_reason(Reason::not_monitored);
}
// Not healthy, and not merely known by its wiring.
inline bool is_amiss(const Link& link) {
  return link.status != Status::healthy && !link.has_reason(Reason::not_monitored);
}
// Null for an anonymous far end, or a device that the view lacks.
inline const KnownDevice* device_at(const View& view, const PortRef* end) {
  return end ? view.devices.find(end->device) : nullptr;
}

// Whether any source that reports it reads counters at all. One that never does makes no note of it.
bool has_source_of_counters(const View& view, const Link& link);
// Whether a look at its fabric reports it, and not only a host at its end.
bool is_swept(const View& view, const Link& link);

// The Ethernet switches that their neighbours name, and whose own ports no source reads. A view of the past
// has none.
std::unordered_set<const KnownDevice*> unread_switches(const View& view);

// The cables of hosts that are for management or storage, and not for their jobs.
std::unordered_set<const Link*> side_cables(const View& view);

// What it can carry now, in Gb/s. A sound link that idles at a low speed counts at its full one.
std::optional<double> capacity(const Link& link);

// Tells a link that could not be read from one that is dark because its switch or host is down.
class Outages {
 public:
  explicit Outages(const View& view);

  bool explain(const Link& link) const { return links_.contains(link.id); }
  bool leave_unread(const Link& link) const {
    return link.state == PortState::unknown && !carries_traffic(link) && !explain(link);
  }

 private:
  std::unordered_set<std::string_view> links_;
};

// Devices and links as numbered vertices and edges. It points into what it was made from.
struct Network {
  explicit Network(const View& view);
  Network(const SharedMap<KnownDevice>& known, std::vector<const Link*> all);

  const KnownDevice& device(std::size_t edge, End end) const {
    return *devices[end == 0 ? edges[edge].first : edges[edge].second];
  }
  bool joins_relays(std::size_t edge) const { return is_relay(device(edge, 0)) && is_relay(device(edge, 1)); }
  // For a cable between a relay and anything else, those two vertices in that order.
  std::optional<Edge> attachment(std::size_t edge) const;

  // The edges, with each that is not wanted made a loop, so that they keep their numbers.
  std::vector<Edge> edges_where(const std::function<bool(std::size_t edge)>& wanted) const;
  // For each vertex, the number of its set of relays that are cabled together, whatever the cables' state.
  std::vector<std::size_t> subnets() const;

  // The GPU at an edge that leads into an NVLink domain's switches, or else null.
  const KnownDevice* enters_domain(std::size_t edge) const;

  // The switches of an NVLink domain are one anonymous vertex, unless a source names them. Other GPUs'
  // anonymous far ends are one for each host. Any other is a vertex of its own.
  std::vector<const KnownDevice*> devices;
  std::unordered_map<std::string_view, std::size_t> vertex;  // by device id
  std::vector<const Link*> links;
  std::vector<Edge> edges;  // one for each link
};

// For an answer that is about the `concerned` edges, and has used no forwarding table.
const char* wiring_basis(const Network& network, const std::function<bool(std::size_t edge)>& concerned);

// For each vertex that relays, its island or kMainPart, when only the `working` edges do.
std::vector<std::size_t> islands_of(const Network& network, const std::vector<bool>& working);

// Which hosts' cables lead into the main part of their subnet, the part that has the most of them, when
// only the `working` edges do.
std::vector<bool> cables_that_reach(const Network& network, const std::vector<bool>& working);
// Hosts' cables that are up, and whose switch has no way left into the main part.
std::unordered_set<const Link*> stranded_cables(const View& view);

// A switch's links toward the core.
struct Uplinks {
  std::vector<std::size_t> edges;
  double host_gbps = 0;  // of the working cables to its hosts
};
// For each vertex. A link is an uplink of the end that is no further from a host than the other.
std::vector<Uplinks> uplinks_of(const Network& network);

// A switch's uplinks in numbers: those it has, those that work, those that could not be read, and those left
// without the `pulled` edges.
api::UplinksLeft count_uplinks(const Network& network, const Outages& outages, std::size_t vertex,
                               const Uplinks& uplinks, const std::vector<bool>& pulled);

}  // namespace fabscope::query
