#include "query/cabling/places.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/ranges.h"
#include "base/text.h"
#include "graph/port_names.h"

namespace fabscope::query::cabling {
namespace {

constexpr const char* kDigits = "0123456789";

// In lower case, with single spaces.
std::string key_of(std::string_view name) {
  std::string key = lower(name);
  key.erase(std::unique(key.begin(), key.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
            key.end());
  return key;
}

// "Blade 16_Port 2/20" is "bladeport" and 16, 2, 20.
struct Spelling {
  std::string letters;
  std::vector<std::uint64_t> numbers;
};

Spelling spelling_of(std::string_view text) {
  constexpr std::size_t kMostDigits = 9;
  Spelling spelling;
  while (!text.empty()) {
    const std::string_view digits = text.substr(0, std::min(text.find_first_not_of(kDigits), kMostDigits));
    if (!digits.empty()) spelling.numbers.push_back(*parse_number(digits));
    if (text.front() >= 'a' && text.front() <= 'z') spelling.letters += text.front();
    text.remove_prefix(std::max<std::size_t>(digits.size(), 1));
  }
  return spelling;
}

// "Port 21", "P21", "U1/P21", "IB1/21", or a cage and its half: "1/11/2" and "sw11p2" are port 22.
std::optional<std::string> port_number(std::string_view text) {
  // A spreadsheet's way with whole numbers.
  if (const std::size_t point = text.find_last_not_of('0'); point != std::string_view::npos && point > 0 &&
                                                            point + 1 < text.size() &&
                                                            (text[point] == '.' || text[point] == ','))
    text = text.substr(0, point);
  auto [letters, numbers] = spelling_of(text);
  constexpr auto kWords = std::to_array<std::string_view>({"", "p", "port", "ib", "up", "swp"});
  if (!contains(kWords, letters)) return std::nullopt;
  if (numbers.size() == 3 && numbers[0] == 1) {
    numbers.erase(numbers.begin());
    if (numbers[1] > 2) return std::nullopt;
  }
  if (numbers.size() == 1) return std::to_string(numbers[0]);
  if (numbers.size() != 2 || numbers[0] == 0 || numbers[1] == 0) return std::nullopt;
  if (numbers[0] > 1 && (numbers[1] > 2 || letters == "up")) return std::nullopt;
  return std::to_string((numbers[0] - 1) * 2 + numbers[1]);
}

std::string chip_key(std::string_view system, std::uint64_t blade, std::uint64_t chip) {
  return fmt::format("{}/l{}/u{}", system, blade, chip);
}

// "0x2c90300100000", "S-0002c90300100000" or "0002:c903:0010:0000" as a device's id.
std::string guid_key(std::string text) {
  constexpr std::size_t kFewestDigits = 12;
  if (text.starts_with("s-") || text.starts_with("h-")) text.erase(0, 2);
  std::erase(text, ':');
  const auto guid = text.size() >= kFewestDigits ? parse_hex(text) : std::nullopt;
  return guid ? fmt::format("ib:0x{:016x}", *guid) : "";
}

std::string without_domain(const std::string& name) { return name.substr(0, name.find('.')); }

// As the fabric itself has it: an interface's name, or a front-panel label with or without its "1/".
const Plug* plug_spelled(const Node& node, std::string_view text) {
  if (text.starts_with("port")) text = trim(text.substr(std::string_view("port").size()));
  if (parse_number(text)) return nullptr;
  return first_where(node.plugs, [&](const Plug& plug) {
    const std::string label = lower(plug.label());
    return lower(plug.port()) == text ||
           (!label.empty() && (label == text || label == "1/" + std::string(text)));
  });
}

}  // namespace

bool Place::admits(const Plug& plug) const {
  return (port.empty() || port == plug.port() || plug.is_planar_adapter) &&
         std::binary_search(nodes.begin(), nodes.end(), plug.node);
}

const Plug* Place::plug() const {
  if (!understood || !node()) return nullptr;
  if (!port.empty()) return node()->at(port);
  const Plug* live = first_where(node()->plugs, &Plug::is_live);
  return live ? live : &node()->plugs.front();
}

Spot spot_of(const Place& place, const plans::PlannedEnd& end) {
  if (const Plug* plug = place.plug()) return spot_of(*plug);
  if (place.node() && (place.is_for_management ||
                       (place.node()->is_switch() && place.node()->is_ethernet() && !place.understood)))
    return spot_of(*place.node(), end.port);
  if (place.node() && place.understood) return spot_of(*place.node(), place.port);
  // An NDT file gives an adapter's whole description as its host's port.
  if (key_of(end.port).starts_with(key_of(end.device) + " ")) return {{}, end.port};
  if (ethernet::PortName(end.port).is_of_ethernet() || ethernet::PortName(end.port).is_for_management())
    return {end.id, end.device, end.port};
  return {end.id, end.device, port_number(key_of(end.port)).value_or(end.port)};
}

Directory::Directory(const Wiring& wiring, const plans::Plan& plan) : wiring_(wiring) {
  for (const plans::Row& row : plan.rows) {
    for (const plans::PlannedEnd& end : row.ends) {
      if (!end.id.empty()) claimed_.insert(wiring.find(end.id));
      if (ethernet::PortName(end.port).is_of_ethernet_switch()) planned_switches_.insert(key_of(end.device));
    }
  }
  for (const Node& node : wiring.nodes()) {
    all_.push_back(&node);
    const auto add = [&](Index& index, const std::string& key) {
      std::vector<const Node*>& nodes = index[key];
      // A device that was replaced lingers in the history under its successor's name.
      if (&index == &names_ && !nodes.empty() && nodes.front()->device->seen != node.device->seen) {
        if (!node.device->seen) return;
        nodes.clear();
      }
      if (nodes.empty() || nodes.back() != &node) nodes.push_back(&node);
    };
    const KnownDevice& device = *node.device;
    const std::string name = key_of(device.display_name());
    add(names_, name);
    for (const std::string& alias : device.aliases) add(names_, lower(alias));
    if (node.is_switch()) {
      const SwitchName parts = switch_name(name);
      add(names_, std::string(parts.system));
      add(names_, without_domain(std::string(parts.system)));
      const Spelling chip = spelling_of(parts.part);
      if (chip.letters == "lu" && chip.numbers.size() == 2)
        add(names_, chip_key(parts.system, chip.numbers[0], chip.numbers[1]));
    } else if (!node.host().empty()) {
      add(hosts_, key_of(node.host()));
      add(hosts_, without_domain(key_of(node.host())));
    }
  }
}

Directory::Nodes Directory::look_up(const Index& index, const std::string& key) {
  const auto found = index.find(key);
  return found != index.end() ? Nodes(found->second) : Nodes();
}

Directory::Nodes Directory::called(const std::string& name) const {
  if (const Nodes nodes = look_up(names_, name); !nodes.empty()) return nodes;
  const std::string guid = guid_key(name);
  if (const Node* node = wiring_.find(guid.empty() ? name : guid)) return only(*node);
  return look_up(names_, guid.empty() ? without_domain(name) : guid);
}

// A device that has taken the name of one that is gone has taken its place too.
Place Directory::by_id(const plans::PlannedEnd& end) const {
  const Node* node = wiring_.find(end.id);
  if (node && node->device->seen) return {only(*node), end.port};
  Nodes heirs = look_up(names_, lower(end.id));
  if (heirs.empty() && !is_factory_name(end.device)) heirs = look_up(names_, key_of(end.device));
  if (heirs.size() == 1 && !claimed_.contains(heirs.front())) return {heirs, end.port};
  return {node ? only(*node) : Nodes(), end.port};
}

Place Directory::on_switch(Nodes chips, const std::string& name, const std::string& port) const {
  const bool is_director = !switch_name(chips.front()->device->name).part.empty() &&
                           name.find('/') == std::string::npos && !wiring_.find(name) &&
                           guid_key(name).empty();
  if (is_director) {
    const auto [letters, numbers] = spelling_of(port);
    if (numbers.size() != 3 || (letters != "bladeport" && letters != "lup")) return {chips, "", false};
    return {look_up(names_, chip_key(name, numbers[0], numbers[1])), std::to_string(numbers[2])};
  }
  if (const Plug* plug = chips.size() == 1 ? plug_spelled(*chips.front(), port) : nullptr)
    return {chips, plug->port()};
  if (chips.front()->is_ethernet()) return on_ethernet_switch(chips, port);
  const auto number = port_number(port);
  return {chips, number.value_or(""), number.has_value()};
}

// Only the ports that are in use are known, so a name of their sort that is not among them is a free one.
Place Directory::on_ethernet_switch(Nodes switches, const std::string& port) {
  const ethernet::PortName wanted(port);
  // SONiC has both eth0 and Ethernet0, so neither is a form of the other.
  if (wanted.is_for_management()) return {switches, port};
  std::set<std::string> meant;
  std::optional<std::string> free;
  bool is_split = false;  // the plan says Ethernet1, and the switch Ethernet1/1
  for (const Node* node : switches) {
    for (const Plug& plug : node->plugs) {
      const ethernet::PortName name(plug.port());
      if (name.is_for_management()) continue;
      if (wanted.means(name)) meant.insert(plug.port());
      is_split = is_split || name.is_part_of(wanted);
      if (wanted.may_be_beside(name))
        free = plug.port().substr(0, plug.port().find_first_of(kDigits)) + wanted.rest;
    }
  }
  if (meant.size() == 1) return {switches, *meant.begin()};
  return meant.empty() && free && !is_split ? Place{switches, *free} : Place{switches, "", false};
}

// Nothing, unless the host has interfaces that are named in this way.
std::optional<Place> Directory::on_interface(Nodes adapters, const std::string& port) const {
  // Newer kernels add the port's number to a name: enp3s0f0 becomes enp3s0f0np0.
  const auto is_renamed = [](const ethernet::PortName& old, const ethernet::PortName& now) {
    return now.rest.starts_with(old.rest + "np");
  };
  const ethernet::PortName wanted(port);
  std::vector<const Plug*> renamed;
  std::optional<Place> free;
  for (const Node* node : adapters) {
    for (const Plug& plug : node->plugs) {
      const ethernet::PortName name(plug.port());
      if (plug.is_infiniband() || wanted.stem.empty() || name.stem != wanted.stem) continue;
      if (is_renamed(wanted, name) || is_renamed(name, wanted)) renamed.push_back(&plug);
      if (!free || node->is_read) free = Place{.is_free_on_host = node->is_read};
    }
  }
  if (renamed.empty()) return free;
  return renamed.size() == 1 ? Place{only(*renamed[0]->node), renamed[0]->port()}
                             : Place{adapters, "", false};
}

// The port is an adapter's name, perhaps after its host's and before a number: "gpu1 mlx5_0/1".
Place Directory::on_host(Nodes adapters, std::string port) const {
  const Plug* spelled = nullptr;  // a card that was replaced lingers with the same interface
  for (const Node* node : adapters) {
    const Plug* plug = plug_spelled(*node, port);
    if (plug && (!spelled || (plug->is_live() && !spelled->is_live()))) spelled = plug;
  }
  if (spelled) return {only(*spelled->node), spelled->port()};
  if (port.empty()) return {adapters};
  if (const std::optional<Place> place = on_interface(adapters, port)) return *place;
  if (const auto number = port.starts_with("ib") ? std::nullopt : port_number(port))
    return adapters.size() == 1 && !adapters.front()->is_ethernet() ? Place{adapters, *number}
                                                                    : Place{adapters, "", false};

  const std::string host = without_domain(key_of(adapters.front()->host()));
  if (port.starts_with(host + " ") || port.starts_with(host + ".")) port.erase(0, port.find(' ') + 1);
  const std::size_t divide = port.find_first_of("/: ");
  const auto number = divide == std::string::npos ? std::nullopt : port_number(port.substr(divide + 1));
  const std::string wanted = canonical_adapter(number ? port.substr(0, divide) : port);
  const Node* found = nullptr;
  bool is_named_alike = false;
  for (const Node* node : adapters) {
    const std::string name = adapter_name(*node->device);
    if (name == wanted && found && found->device->seen && node->device->seen) return {adapters, "", false};
    if (name == wanted && (!found || node->device->seen)) found = node;
    is_named_alike = is_named_alike || spelling_of(name).letters == spelling_of(wanted).letters;
  }
  if (found) return {only(*found), number.value_or("")};
  // "ib0" may well be the adapter that the fabric calls "mlx5_0", but "mlx5_3" is not.
  return is_named_alike ? Place{} : Place{adapters, "", false};
}

Place Directory::find(const plans::PlannedEnd& end) const {
  if (!end.id.empty()) return by_id(end);
  Place place = by_name(end);
  const bool is_switch =
      place.nodes.empty() ? planned_switches_.contains(key_of(end.device)) : place.nodes.front()->is_switch();
  place.is_for_management = is_switch && ethernet::PortName(end.port).is_for_management();
  return place;
}

Place Directory::by_name(const plans::PlannedEnd& end) const {
  const std::string name = key_of(end.device);
  const std::string port = key_of(end.port);
  const Nodes nodes = called(name);
  if (!nodes.empty() && nodes.front()->is_switch()) return on_switch(nodes, name, port);
  Nodes adapters = look_up(hosts_, name);
  if (adapters.empty()) adapters = look_up(hosts_, without_domain(name));
  if (!adapters.empty() && name.find(' ') == std::string::npos) return on_host(adapters, port);
  if (!nodes.empty()) {
    const Plug* plug = nodes.size() == 1 ? plug_spelled(*nodes.front(), port) : nullptr;
    return {nodes, plug ? plug->port() : port_number(port).value_or("")};
  }
  // "gpu1 HCA-1", where the fabric says "gpu1 mlx5_0".
  const std::size_t space = name.find(' ');
  adapters = space == std::string::npos ? Nodes() : look_up(hosts_, without_domain(name.substr(0, space)));
  if (!adapters.empty()) return on_host(adapters, port_number(port) ? name + "/" + port : name);
  return {look_up(names_, port)};
}

}  // namespace fabscope::query::cabling
