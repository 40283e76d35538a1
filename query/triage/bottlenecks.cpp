#include <algorithm>
#include <cmath>
#include <map>

#include "base/ranges.h"
#include "query/link_history.h"
#include "query/lookup.h"
#include "query/network.h"
#include "query/results.h"
#include "query/traffic/answers.h"
#include "query/triage/answers.h"
#include "query/triage/exposure.h"

namespace fabscope::query {
namespace {

using Edges = std::vector<std::size_t>;

// A host's links from its GPUs to its leaves, and those between its GPUs that are amiss. Ethernet counts
// only where it is as fast as any of the host's cables, or the management port would always be the slowest.
Edges hops_of_host(const Network& network, Edges edges) {
  double fastest = 0;
  for (const std::size_t edge : edges) {
    const Link& link = *network.links[edge];
    if (!is_inside_host(link.wire.fabric)) fastest = std::max(fastest, link.expected_gbps.value_or(0));
  }
  std::set<std::size_t> in_use;
  std::erase_if(edges, [&](std::size_t edge) {
    const Link& link = *network.links[edge];
    if (is_inside_host(link.wire.fabric)) return joins_gpus(link.wire.fabric) && !is_amiss(link);
    if (link.wire.fabric == Fabric::ethernet && link.expected_gbps.value_or(0) < fastest) return true;
    in_use.insert({network.edges[edge].first, network.edges[edge].second});
    return false;
  });
  const auto is_side_adapter = [&](std::size_t vertex) {
    return network.devices[vertex]->kind == Kind::adapter && !in_use.contains(vertex);
  };
  std::erase_if(edges, [&](std::size_t edge) {
    return is_side_adapter(network.edges[edge].first) || is_side_adapter(network.edges[edge].second);
  });
  return edges;
}

// A fault comes before a hop that was built slow, and that before one that could not be read.
auto slowness(const Link& link) {
  constexpr double kUnread = std::numeric_limits<double>::infinity();
  const bool faulty = is_bad(link.status) || link.status == Status::disabled;
  const double gbps = capacity(link).value_or(kUnread);
  const double share = faulty && link.expected_gbps ? gbps / *link.expected_gbps : 1;
  return std::tuple(!faulty, share, !is_amiss(link), gbps);
}

std::vector<api::SlowestHop> slowest_hops(const View& view, const Network& network, const Exposure& exposure,
                                          const std::vector<std::string>& hosts) {
  std::map<std::string_view, Edges> by_host;
  for (std::size_t edge = 0; edge < network.edges.size(); ++edge) {
    if (!exposure.own[edge]) continue;
    for (const End end : kEnds) by_host[network.device(edge, end).host].push_back(edge);
  }
  std::multimap<decltype(slowness({})), api::SlowestHop> order;
  for (const std::string& host : hosts) {
    const Edges& all = by_host[host];
    const Edges hops = hops_of_host(network, all);
    const auto slowest =
        std::ranges::min_element(hops, {}, [&](std::size_t edge) { return slowness(*network.links[edge]); });
    const Link* link = slowest != hops.end() ? network.links[*slowest] : nullptr;
    const auto gbps = link ? capacity(*link) : std::nullopt;
    const bool inside_seen = std::ranges::any_of(
        all, [&](std::size_t edge) { return is_inside_host(network.links[edge]->wire.fabric); });
    order.emplace(slowness(link ? *link : Link{}),
                  api::SlowestHop{host, gbps ? api::Number(std::round(*gbps * 10) / 10) : std::nullopt,
                                  inside_seen, link ? std::optional(to_api(view, *link)) : std::nullopt});
  }
  return mapped(order, [](const auto& entry) { return entry.second; });
}

}  // namespace

api::Bottlenecks bottlenecks(const Parameters& asked) {
  const View& view = asked.view();
  const std::vector<std::string> hosts = the_hosts(view, asked.required("hosts"));
  const Network network(view);
  const Exposure exposure(network, hosts);

  const std::vector<Uplinks> uplinks = uplinks_of(network);
  const Outages outages(view);
  std::set<std::size_t> unread;
  api::Bottlenecks result{
      .time = view.time,
      .hosts = slowest_hops(view, network, exposure, hosts),
      .basis = wiring_basis(network, [&](std::size_t edge) { return exposure.touches(edge); })};
  for (std::size_t vertex = 0; vertex < uplinks.size(); ++vertex) {
    std::vector<api::Link> amiss;
    for (const std::size_t edge : uplinks[vertex].edges) {
      if (!exposure.touches(edge)) continue;
      if (outages.leave_unread(*network.links[edge])) {
        unread.insert(edge);
      } else if (is_amiss(*network.links[edge])) {
        amiss.push_back(to_api(view, *network.links[edge]));
      }
    }
    if (amiss.empty()) continue;
    result.reduced_uplinks.push_back(
        {count_uplinks(network, outages, vertex, uplinks[vertex], {}), std::move(amiss)});
  }
  result.unread_uplinks = unread.size();
  std::set<std::string> waiting;
  for (std::size_t edge = 0; edge < network.edges.size(); ++edge) {
    if (!exposure.touches(edge) || !network.links[edge]->has_note(Reason::congested)) continue;
    result.congested.push_back(to_api(view, *network.links[edge]));
    waiting.insert(network.links[edge]->id);
  }
  result.queues = queues_of(asked, waiting);
  return result;
}

}  // namespace fabscope::query
