#include "query/triage/job_routes.h"

#include "base/text.h"

namespace fabscope::query {

JobRoutes::JobRoutes(const Parameters& asked, const std::vector<std::string>& hosts, Time since, Time until) {
  if (!asked.context().tables || !asked.context().tables->read) return;
  const Network& network = network_.emplace(asked.view());
  routing_ = Routing::of(asked, network);
  if (!routing_) return;
  may_have_moved_ = last_recabling(network) > since;
  std::map<std::string_view, std::vector<Terminal>> terminals;
  const std::set<std::string_view> wanted(hosts.begin(), hosts.end());
  for (std::size_t edge = 0; edge < network.edges.size(); ++edge) {
    const Link& link = *network.links[edge];
    if (!has_tables(link)) continue;
    if (network.joins_relays(edge) && link.since > until)
      why_not_ = " Links between switches have changed since then, and so may the routes have.";
    const auto ends = network.attachment(edge);
    if (!ends || !wanted.contains(network.devices[ends->second]->host)) continue;
    std::vector<Terminal>& own = terminals[network.devices[ends->second]->host];
    if (const auto terminal = routing_->terminal_on(edge)) own.push_back(*terminal);
  }
  for (auto& [host, own] : terminals) {
    if (own.empty())
      why_not_ = fmt::format(" No route leads to {} now: it has no working port with a LID.", host);
    hosts_.push_back(std::move(own));
  }
  if (!why_not_.empty() || hosts_.empty()) routing_.reset();
}

std::string JobRoutes::basis() const {
  if (!routing_) return kByWiring + why_not_;
  const bool may_heal = routing_->is_settling && routing_->router.has_lost();
  return routing_->basis() + (may_heal ? fmt::format(" {}.", kSettling) : "");
}

std::optional<bool> JobRoutes::has_lost() const {
  if (!routing_ || !(routing_->router.has_lost() || routing_->is_known())) return std::nullopt;
  return routing_->router.has_lost();
}

std::optional<std::map<std::string_view, double>> JobRoutes::shares(Exposure::Traffic traffic) {
  if (!routing_) return std::nullopt;
  const std::vector<double> all = routed_shares(
      routing_->router, hosts_, traffic == Exposure::Traffic::along_rails, network_->edges.size());
  if (!routing_->is_known() || routing_->router.is_adaptive()) return std::nullopt;
  std::map<std::string_view, double> by_link;
  for (std::size_t edge = 0; edge < all.size(); ++edge) {
    if (all[edge] > 0) by_link[network_->links[edge]->id] = all[edge];
  }
  return by_link;
}

}  // namespace fabscope::query
