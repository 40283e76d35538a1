#include "probes/infiniband/losses.h"

#include <fmt/format.h>

#include <algorithm>

namespace fabscope::infiniband {
namespace {

constexpr std::size_t kFewestLost = 5;

// Directed routes form a tree, so a cable's losses are those of all nodes whose routes begin with it. This
// goes down the branch that has nearly all. A cable is cleared if enough went elsewhere through it, and
// arrived.
Route lossy_route(const Pipeline& smps, const Survey& survey, int subnet) {
  using Losses = Pipeline::Losses;
  Route route;
  Route suspect;
  for (Losses above = smps.losses();;) {
    std::map<std::uint8_t, Losses> by_port;
    for (const Node& node : survey.nodes) {
      const bool is_here = std::ranges::any_of(node.ports, [&](const NodePort& port) {
        return port.subnet == subnet && port.route == node.route;
      });
      if (!is_here || node.route.size() <= route.size() || !node.route.starts_with(route)) continue;
      by_port[node.route[route.size()]].answered += smps.losses_at(node.index).answered;
      by_port[node.route[route.size()]].lost += smps.losses_at(node.index).lost;
    }
    const auto worst =
        std::ranges::max_element(by_port, {}, [](const auto& branch) { return branch.second.lost; });
    // The queries for the node behind a cable count as those of the switch before it, so some are always
    // missing.
    if (worst == by_port.end() || worst->second.lost < kFewestLost || 5 * worst->second.lost < 4 * above.lost)
      return suspect;
    const Losses& below = worst->second;
    route.push_back(worst->first);
    const double expected = static_cast<double>((above.answered - below.answered) * below.lost) /
                            static_cast<double>(below.answered);
    if (suspect.empty() || (expected >= 3 && static_cast<double>(above.lost - below.lost) <= expected / 3)) {
      suspect = route;
      above = below;
    }
  }
}

}  // namespace

std::optional<Failure> describe_losses(const Pipelines& pipelines, const Survey& survey, int subnet,
                                       const Node& origin, const std::string& own_port) {
  const std::size_t lost = pipelines.smps.losses().lost + pipelines.counters.losses().lost;
  const std::size_t answered = pipelines.smps.losses().answered + pipelines.counters.losses().answered;
  const std::size_t percent = 100 * lost / std::max<std::size_t>(1, lost + answered);
  if (lost < kFewestLost) return std::nullopt;
  // One cable of a large fabric carries few of its datagrams.
  const Route route = lossy_route(pipelines.smps, survey, subnet);
  if (percent == 0 && route.size() < 2) return std::nullopt;
  // In coarse steps, since each change of coverage is a row of history.
  Failure failure{kLostDatagrams,
                  fmt::format("{} of the queries through {} were lost, and answered when sent again",
                              percent >= 5   ? "5% or more"
                              : percent >= 1 ? "1% or more"
                                             : "some",
                              own_port)};
  const Node* near = &origin;
  for (std::size_t hop = 0; near && hop + 1 < route.size(); ++hop) near = near->ports.at(route[hop]).peer;
  if (route.empty() || !near || !near->ports.at(route.back()).peer) return failure;
  const NodePort& port = near->ports[route.back()];
  failure.text += fmt::format("; the lost ones share the cable {}/{} - {}/{}", near->name(), route.back(),
                              port.peer->name(), port.peer_port);
  failure.device = guid_id(near->info.guid);
  failure.port = std::to_string(route.back());
  return failure;
}

}  // namespace fabscope::infiniband
