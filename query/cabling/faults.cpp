#include "query/cabling/faults.h"

#include <fmt/core.h>

#include <utility>

namespace fabscope::query::cabling {

Spot spot_of(const Node& node, const std::string& port) {
  const Plug* plug = node.at(port);
  return {node.device->id.str(), node.device->display_name(), port, plug ? plug->label() : std::string()};
}

Spot spot_of(const Plug& plug) { return spot_of(*plug.node, plug.port()); }

bool is_factory_name(std::string_view name) {
  return name.ends_with("Technologies") || name.starts_with("localhost");
}

std::string to_text(const Spot& spot) {
  const SwitchName name = switch_name(spot.name);
  std::string text(name.system);
  if (!name.part.empty()) text.append("/").append(name.part);
  if (is_factory_name(spot.name) && !spot.device.empty()) text = spot.device;
  if (!spot.port.empty()) text += "/" + spot.port;
  return spot.label.empty() || spot.label == spot.port ? text : text + " [" + spot.label + "]";
}

std::string to_text(const Plug& plug) { return to_text(spot_of(plug)); }

std::string swap_text(const Plug& a, const Plug& b) {
  std::string first = to_text(a);
  std::string second = to_text(b);
  if (natural_less(second, first)) std::swap(first, second);
  return fmt::format("swap the cables at {} and {}", first, second);
}

}  // namespace fabscope::query::cabling
