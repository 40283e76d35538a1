#include "probes/infiniband/chart.h"

#include "base/ranges.h"

namespace fabscope::infiniband {

Chart::Chart(LocalPort smps, LocalPort counters, const Survey& survey, int subnet)
    : for_smps(std::move(smps)), for_counters(std::move(counters)) {
  std::vector<const Node*> nodes;
  for (const Node& node : survey.nodes) {
    if (!node.is_switch() || node.duplicate || node.ports[0].subnet != subnet) continue;
    by_guid[node.info.guid] = nodes.size();
    nodes.push_back(&node);
  }
  for (const Node* node : nodes) {
    const PortInfo own = node->ports[0].info.value_or(PortInfo{});
    const auto cable_at = [&](const NodePort& port) {
      if (!port.peer) return Cable{};
      const NodeInfo& far = port.peer->info;
      const std::size_t* place = port.peer->is_switch() ? value_at(by_guid, far.guid) : nullptr;
      return Cable{far.guid, place ? *place : kNone, port.peer_port, far.partition_slots};
    };
    switches.push_back(
        {node->info, own.lid, own.has_state_table, node->route, mapped(node->ports, cable_at)});
  }
}

std::size_t Chart::find(const std::string& id) const {
  const std::size_t* place = value_at(by_guid, guid_of(id).value_or(0));
  return place ? *place : kNone;
}

std::size_t Chart::find_lid(std::uint16_t lid) const {
  const Switch* found = first_with(switches, lid, &Switch::lid);
  return found ? found - switches.data() : kNone;
}

std::vector<std::size_t> Chart::way_to(std::size_t place) const {
  std::vector<std::size_t> way;
  const Route route = switches[place].route.value_or(Route());
  for (std::size_t hop = switches.front().route->size(), at = 0; hop < route.size() && at != kNone; ++hop) {
    way.push_back(at);
    at = route[hop] < switches[at].cables.size() ? switches[at].cables[route[hop]].far : kNone;
  }
  return way;
}

bool Chart::join(std::size_t place, std::uint8_t port, const NodeInfo& far) {
  const std::size_t* other = value_at(by_guid, far.guid);
  if (!other || far.local_port >= switches[*other].cables.size()) return false;
  Cable& own = switches[place].cables[port];
  Cable& back = switches[*other].cables[far.local_port];
  if (own.guid != 0 || back.guid != 0) return false;
  own = {far.guid, *other, far.local_port};
  back = {switches[place].info.guid, place, port};
  return true;
}

void Chart::cut(const Ports& ports) {
  for (const auto& [place, port] : ports) {
    const Cable cable = std::exchange(switches[place].cables[port], {});
    if (cable.far != kNone) switches[cable.far].cables[cable.far_port] = {};
  }
  for (std::size_t place = 1; place < switches.size(); ++place) switches[place].route.reset();
  for (std::deque<std::size_t> queue{0}; !queue.empty(); queue.pop_front()) {
    const Switch& near = switches[queue.front()];
    for (std::size_t port = 1; port < near.cables.size() && near.route->size() < kMaxHops; ++port) {
      const std::size_t far = near.cables[port].far;
      if (far == kNone || switches[far].route) continue;
      switches[far].route = *near.route + static_cast<std::uint8_t>(port);
      queue.push_back(far);
    }
  }
}

Charts Atlas::charts() const {
  const std::lock_guard lock(mutex_);
  return charts_;
}

std::shared_ptr<const Chart> Atlas::chart_from(const LocalPort& port) const {
  const Charts all = charts();
  const auto* chart = first_with(all, port, &Chart::for_smps);
  return chart ? *chart : nullptr;
}

std::chrono::steady_clock::time_point Atlas::changed() const {
  const std::lock_guard lock(mutex_);
  return changed_;
}

bool Atlas::is_amended() const {
  const std::lock_guard lock(mutex_);
  return is_amended_;
}

void Atlas::replace(Charts charts) {
  const std::lock_guard lock(mutex_);
  if (!charts_.empty()) changed_ = std::chrono::steady_clock::now();
  charts_ = std::move(charts);
  is_amended_ = false;
}

void Atlas::amend(const std::shared_ptr<const Chart>& old, std::shared_ptr<const Chart> amended) {
  const std::lock_guard lock(mutex_);
  changed_ = std::chrono::steady_clock::now();
  is_amended_ = true;
  if (auto* chart = first_with(charts_, old, std::identity())) *chart = std::move(amended);
}

}  // namespace fabscope::infiniband
