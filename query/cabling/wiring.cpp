#include "query/cabling/wiring.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "graph/text.h"

namespace fabscope::query::cabling {

const Plug* Node::at(std::string_view port) const {
  const auto found = std::partition_point(plugs.begin(), plugs.end(),
                                          [&](const Plug& plug) { return port_less(plug.port(), port); });
  return found != plugs.end() && found->port() == port ? &*found : nullptr;
}

Wiring::Wiring(const View& view) {
  std::unordered_map<std::string_view, std::vector<Plug>> plugs;
  view.links.for_each([&](const Link& link) {
    if (is_inside_host(link.wire.fabric)) return;
    for (const End end : kEnds) {
      if (const PortRef* ref = link.end(end)) plugs[ref->device].push_back({&link, end});
    }
  });
  nodes_.reserve(plugs.size());
  view.devices.for_each([&](const KnownDevice& device) {
    const auto own = plugs.find(device.id);
    if (own == plugs.end()) return;
    Node& node = nodes_.emplace_back(Node{&device, nodes_.size(), std::move(own->second)});
    std::sort(node.plugs.begin(), node.plugs.end(),
              [](const Plug& a, const Plug& b) { return port_less(a.port(), b.port()); });
    by_id_.emplace(device.id, &node);
  });
  for (Node& node : nodes_) {
    for (Plug& plug : node.plugs) {
      plug.node = &node;
      const PortRef* ref = plug.link->end(1 - plug.end);
      if (const Node* far = ref ? find(ref->device) : nullptr) plug.far = far->at(ref->port);
    }
  }

  view.sources.for_each([&](const Source& source) { note_gaps(source); });
  // Hosts' own reports say nothing of the hosts that have not reported.
  if (std::none_of(nodes_.begin(), nodes_.end(), [](const Node& node) { return node.is_switch(); }))
    whole_ = false;
}

void Wiring::note_gaps(const Source& source) {
  if (!host_of_source(source.id).empty()) return;
  const Coverage& coverage = source.coverage;
  const std::vector<Failure>& failures = source.latest ? source.latest->failures : coverage.failures;
  for (const Failure& failure : failures) {
    if (failure.code == "timeout" || failure.code == "undescribed")
      gaps_.insert({failure.device, failure.port});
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
  if (!gaps_known_) return true;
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
  const std::size_t space = adapter.name.find(' ');
  if (space != std::string::npos) return canonical_adapter(adapter.name.substr(space));
  return adapter.name == adapter.host ? "" : canonical_adapter(adapter.name);
}

bool natural_less(std::string_view a, std::string_view b) {
  // A run of digits, or one other character.
  const auto take = [](std::string_view& text) {
    const std::string_view piece =
        text.substr(0, std::max<std::size_t>(1, text.find_first_not_of("0123456789")));
    text.remove_prefix(piece.size());
    return piece;
  };
  while (!a.empty() && !b.empty()) {
    const std::string_view first = take(a);
    const std::string_view second = take(b);
    if (first != second) return port_less(first, second);
  }
  return !b.empty();
}

}  // namespace fabscope::query::cabling
