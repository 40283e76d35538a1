#include "graph/reach.h"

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
  std::vector<std::size_t> cables(relays.size());
  for (std::size_t i = 0; i < relays.size(); ++i) cables[part[i]] += relays[i].working_cables;

  std::vector<std::size_t> leader(relays.size(), kMainPart);  // by subnet, a relay of its main part
  for (std::size_t i = 0; i < relays.size(); ++i) {
    std::size_t& best = leader[subnet[i]];
    if (best == kMainPart ||
        std::pair(cables[part[i]], relays[best].id) > std::pair(cables[part[best]], relays[i].id))
      best = i;
  }
  std::vector<std::size_t> islands(relays.size());
  for (std::size_t i = 0; i < relays.size(); ++i)
    islands[i] = part[i] == part[leader[subnet[i]]] ? kMainPart : part[i];
  return islands;
}

void Lifelines::add(std::string_view host, Fabric fabric, bool reaches) {
  Best& best = hosts_.try_emplace(host, Best{fabric, reaches}).first->second;
  if (fabric == best.fabric) {
    best.reaches |= reaches;
  } else if (fabric == Fabric::infiniband) {
    best = {fabric, reaches};
  }
}

bool Lifelines::is_cut_off(std::string_view host) const {
  const auto found = hosts_.find(host);
  return found != hosts_.end() && !found->second.reaches;
}

}  // namespace fabscope
