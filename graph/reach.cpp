#include "graph/reach.h"

#include <algorithm>
#include <utility>

namespace fabscope {

std::vector<std::size_t> islands_of(const std::vector<Relay>& relays, const std::vector<Trunk>& trunks) {
  std::vector<Edge> cabled;
  std::vector<Edge> working;
  for (const Trunk& trunk : trunks) {
    cabled.push_back(trunk.ends);
    if (trunk.works) working.push_back(trunk.ends);
  }
  const std::vector<std::size_t> subnet = components(relays.size(), cabled);
  std::vector<std::size_t> part = components(relays.size(), working);
  std::vector<std::pair<std::size_t, std::size_t>> weight(relays.size());  // of each part: cables, and relays
  for (std::size_t i = 0; i < relays.size(); ++i) {
    weight[part[i]].first += relays[i].working_cables;
    ++weight[part[i]].second;
  }

  std::vector<std::size_t> leader(relays.size(), kMainPart);  // by subnet, a relay of its main part
  for (std::size_t i = 0; i < relays.size(); ++i) {
    std::size_t& best = leader[subnet[i]];
    if (best == kMainPart ||
        std::pair(weight[part[i]], relays[best].id) > std::pair(weight[part[best]], relays[i].id))
      best = i;
  }
  std::vector<std::size_t> islands(relays.size());
  for (std::size_t i = 0; i < relays.size(); ++i)
    islands[i] = part[i] == part[leader[subnet[i]]] ? kMainPart : part[i];
  return islands;
}

double job_gbps(const std::vector<double>& cables) {
  std::pair<double, double> best;
  for (const double gbps : cables)
    best = std::max(best, {gbps * static_cast<double>(std::ranges::count(cables, gbps)), gbps});
  return best.second;
}

void Lifelines::add(std::string_view host, Fabric fabric, bool reaches, std::optional<double> gbps) {
  hosts_[host].push_back({fabric, reaches, gbps});
}

bool Lifelines::is_for_jobs(const Cable& cable, const std::vector<Cable>& all) {
  // So many Ethernet cables are rails, and InfiniBand that gives less than they do is for storage.
  constexpr int kFewestRails = 4;
  std::optional<double> infiniband;
  std::vector<double> ethernet;
  for (const Cable& other : all) {
    if (other.fabric == Fabric::infiniband) {
      infiniband = infiniband.value_or(0) + other.gbps.value_or(std::numeric_limits<double>::infinity());
    } else if (other.gbps) {
      ethernet.push_back(*other.gbps);
    }
  }
  const double gbps = job_gbps(ethernet);
  const auto rails = std::ranges::count(ethernet, gbps);
  if (infiniband && (rails < kFewestRails || static_cast<double>(rails) * gbps <= *infiniband))
    return cable.fabric == Fabric::infiniband;
  return cable.fabric != Fabric::infiniband && cable.gbps.value_or(gbps) == gbps;
}

bool Lifelines::carries_jobs(std::string_view host, Fabric fabric, std::optional<double> gbps) const {
  const auto found = hosts_.find(host);
  return found == hosts_.end() || is_for_jobs({fabric, false, gbps}, found->second);
}

bool Lifelines::is_cut_off(std::string_view host) const {
  const auto found = hosts_.find(host);
  return found != hosts_.end() && std::ranges::none_of(found->second, [&](const Cable& cable) {
           return cable.reaches && is_for_jobs(cable, found->second);
         });
}

}  // namespace fabscope
