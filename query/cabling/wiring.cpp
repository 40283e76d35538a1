#include "query/cabling/wiring.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::query::cabling {

const Plug* Node::at(std::string_view port) const {
  const auto found =
      std::ranges::partition_point(plugs, [&](const Plug& plug) { return port_less(plug.port(), port); });
  return found != plugs.end() && found->port() == port ? &*found : nullptr;
}

namespace {

// For each chip of a switch that has planes, the first of them. To a technician they are one switch.
std::unordered_map<std::string_view, std::string_view> first_chips(const View& view) {
  std::map<std::string_view, std::map<std::string_view, std::string_view>> chassis;  // ids by name
  view.devices.for_each([&](const KnownDevice& device) {
    const bool is_director = !switch_name(device.name).part.empty();
    if (device.kind == Kind::network_switch && !is_director && !chassis_of(device.name).empty())
      chassis[chassis_of(device.name)].emplace(device.name, device.id);
  });
  std::unordered_map<std::string_view, std::string_view> first;
  for (const auto& [name, chips] : chassis) {
    for (const auto& chip : chips) {
      if (chips.size() > 1) first[chip.second] = chips.begin()->second;
    }
  }
  return first;
}

// An Ethernet link keeps its far end while LLDP is silent, and the cable may have been moved meanwhile.
bool is_only_remembered(const View& view, const Link& link) {
  if (link.wire.fabric != Fabric::ethernet || !has_signal(link.state) || !link.wire.b) return false;
  return std::ranges::none_of(link.sources, [&](const std::string& id) {
    const Source* source = view.sources.find(id);
    return !source || !source->latest || std::ranges::any_of(kEnds, [&](End end) {
      const auto port = source->port(Fabric::ethernet, *link.end(end));
      return port && port->remote == *link.end(1 - end);
    });
  });
}

bool is_plane(const Link& link) { return link.rate.width.value_or(1) == 1 && link.wire.b; }

}  // namespace

Wiring::Wiring(const View& view) {
  auto chips = first_chips(view);
  // A switch of two chips that are wired apart has whole cables at each.
  std::set<std::string_view> apart;
  view.links.for_each([&](const Link& link) {
    for (const End end : kEnds) {
      const auto chip = link.end(end) ? chips.find(link.end(end)->device) : chips.end();
      if (chip != chips.end() && link.rate.width == 4 && is_cable(view, link)) apart.insert(chip->second);
    }
  });
  std::erase_if(chips, [&](const auto& chip) { return apart.contains(chip.second); });
  const auto node_of = [&](const PortRef& ref) {
    return chips.contains(ref.device) ? chips.at(ref.device) : std::string_view(ref.device);
  };

  std::vector<const Link*> links;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Link*>> cables;  // of planes
  view.links.for_each([&](const Link& link) {
    if (is_inside_host(link.wire.fabric)) return;
    std::set<std::pair<std::string_view, std::string_view>> ports;
    for (const End end : kEnds) {
      if (is_plane(link) && chips.contains(link.end(end)->device))
        ports.emplace(node_of(*link.end(end)), link.end(end)->port);
    }
    (ports.empty() ? links : cables[*ports.begin()]).push_back(&link);
  });
  std::unordered_map<std::string_view, std::vector<Plug>> plugs;
  for (const Link* link : links) {
    for (const End end : kEnds) {
      if (const PortRef* ref = link->end(end)) plugs[node_of(*ref)].push_back({link, end});
    }
  }
  for (const auto& [port, planes] : cables) {
    const auto* live = first_where(planes, [](const Link* plane) { return has_signal(plane->state); });
    Plug plug{live ? *live : planes.front()};
    for (const Link* plane : planes) {
      for (const Finding& reason : plane->reasons)
        plug.lost_planes = reason.code == Reason::planes ? &reason : plug.lost_planes;
    }
    for (const End end : kEnds) {
      plug.end = end;
      plug.is_planar_adapter =
          planes.size() > 1 && view.devices.find(plug.link->end(end)->device)->kind == Kind::adapter;
      plugs[node_of(*plug.link->end(end))].push_back(plug);
    }
  }
  nodes_.reserve(plugs.size());
  view.devices.for_each([&](const KnownDevice& device) {
    const auto own = plugs.find(device.id);
    if (own == plugs.end()) return;
    Node& node = nodes_.emplace_back(Node{&device, nodes_.size(), std::move(own->second)});
    std::ranges::sort(node.plugs, port_less, &Plug::port);
    by_id_.emplace(device.id, &node);
  });
  for (const auto& [chip, first] : chips) {
    if (const Node* node = find(first)) by_id_.emplace(chip, node);
  }
  for (Node& node : nodes_) {
    for (Plug& plug : node.plugs) {
      plug.node = &node;
      const PortRef* ref = plug.link->end(1 - plug.end);
      const Node* far = ref && !is_only_remembered(view, *plug.link) ? find(ref->device) : nullptr;
      if (far) plug.far = far->at(ref->port);
      if (!far || (plug.far && plug.far->link == plug.link)) continue;
      for (const Plug& other : far->plugs)
        plug.far = other.link == plug.link && &other != &plug ? &other : plug.far;
    }
  }

  view.sources.for_each([&](const Source& source) { note_gaps(source); });
  // Hosts' own reports, and Ethernet switches, say nothing of the devices that nobody has read.
  if (std::ranges::none_of(nodes_, [](const Node& node) { return node.is_switch() && !node.is_ethernet(); }))
    whole_ = false;
  view.sources.for_each([&](const Source& source) { note_read(source); });
}

void Wiring::note_read(const Source& source) {
  if (!source.latest) return;
  for (const Device& device : source.latest->devices) {
    const Node* node = find(device.id);
    if (!node || source.count_ports(device) == 0) continue;
    nodes_[node->index].is_read = true;
    if (!node->is_ethernet()) continue;
    for (const Port& port : source.ports(device)) {
      if (port.state == PortState::unknown) gaps_.insert({device.id, port.port});
    }
  }
}

void Wiring::note_gaps(const Source& source) {
  if (!source.host.empty()) return;
  const Coverage& coverage = source.coverage;
  const std::vector<Failure>& failures = source.latest ? source.latest->failures : coverage.failures;
  for (const Failure& failure : failures) {
    if (failure.code == "timeout" || failure.code == "undescribed")
      gaps_.insert({failure.device, failure.port});
    misses_a_switch_ |= failure.code == kSwitchUnread;
  }
  if (!coverage.complete || coverage.blind || !gaps_.empty()) whole_ = false;
  if (coverage.blind ||
      (!coverage.complete && (failures.empty() || failures.size() < coverage.failure_count)))
    gaps_known_ = false;
}

const Node* Wiring::find(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? found->second : nullptr;
}

bool Wiring::may_hide(const Node& node, const std::string& port) const {
  // One that has never answered is known to its source only by its address, so it may be any that is not
  // read.
  if (!gaps_known_ || (misses_a_switch_ && node.is_switch() && node.is_ethernet() && !node.is_read))
    return true;
  const auto first = gaps_.lower_bound({node.device->id, ""});
  if (first == gaps_.end() || first->device != node.device->id) return false;
  return port.empty() || first->port.empty() || gaps_.contains({node.device->id, port});
}

SwitchName switch_name(std::string_view description) {
  const std::size_t start = description.find(';');
  const std::size_t end = description.rfind(':');
  if (start >= end || end == std::string_view::npos) return {description};
  const std::string_view model = description.substr(end);
  const bool is_chip = std::count(model.begin(), model.end(), '/') == 2;
  return {description.substr(start + 1, end - start - 1), is_chip ? model.substr(model.find('/') + 1) : ""};
}

std::string canonical_adapter(std::string_view name) {
  std::string text = lower(trim(name));
  const auto number =
      text.starts_with("hca-") ? parse_number(text.substr(std::strlen("hca-"))) : std::nullopt;
  if (number && *number > 0) return fmt::format("mlx5_{}", *number - 1);
  if (text.starts_with("mlx4_")) text.replace(0, std::strlen("mlx4_"), "mlx5_");
  return text;
}

std::string adapter_name(const KnownDevice& adapter) {
  const std::size_t space = adapter.name.str().find(' ');
  if (space != std::string::npos) return canonical_adapter(adapter.name.str().substr(space));
  return adapter.name == adapter.host ? "" : canonical_adapter(adapter.name);
}

}  // namespace fabscope::query::cabling
