#include "graph/port_names.h"

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::ethernet {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_among(std::string_view stem, std::initializer_list<std::string_view> stems) {
  return contains(stems, stem);
}

}  // namespace

PortName::PortName(std::string_view text) {
  std::string name = lower(text);
  std::erase(name, ' ');
  if (const std::size_t cage = name.find("(port"); cage != std::string::npos) {
    name.resize(cage);
    has_cage = true;
  }
  const std::size_t digit = std::min(name.size(), name.find_first_of(kDigits));
  stem = name.substr(0, digit);
  rest = name.substr(digit);
}

bool PortName::is_like(const PortName& other) const {
  const auto is_short_for = [](std::string_view brief, std::string_view whole) {
    // Comware's and Huawei's are made of initials.
    return (brief == "ge" && whole == "gigabitethernet") ||
           (brief == "xge" && is_among(whole, {"ten-gigabitethernet", "xgigabitethernet"})) ||
           (brief == "wge" && whole == "twenty-fivegige") || (brief == "fge" && whole == "fortygige") ||
           (brief == "hge" && whole == "hundredgige");
  };
  if (is_short_for(stem, other.stem) || is_short_for(other.stem, stem)) return true;
  // The hyphen ends a stem of Junos: "et-" is no longer form of "et".
  return stem == other.stem ||
         (!stem.empty() && !other.stem.empty() && !stem.ends_with('-') && !other.stem.ends_with('-') &&
          (stem.starts_with(other.stem) || other.stem.starts_with(stem)));
}

bool PortName::means(const PortName& port) const {
  // SONiC's Ethernet4 is named for its first lane, and is not port 4.
  const bool may_count_lanes = port.stem == "ethernet" && parse_number(port.rest);
  const bool is_bare = stem.empty() || stem == "port";
  if ((has_cage || port.has_cage) && stem != port.stem) return false;
  return !rest.empty() && rest == port.rest && (is_like(port) || (is_bare && !may_count_lanes));
}

bool PortName::may_be_beside(PortName port) const {
  // The parts of a split port are 1/1, 1:1, 1s0 or 1a. "25G_11" is a plan's own word for a port.
  const bool is_regular = rest.find_first_not_of("0123456789/:sabcd" + port.rest) == std::string::npos &&
                          std::ranges::count(rest, '/') == std::ranges::count(port.rest, '/');
  port.rest = rest;
  return is_regular && means(port);
}

bool PortName::is_part_of(const PortName& whole) const {
  return rest.starts_with(whole.rest) &&
         rest.find_first_of("/:sabcd", whole.rest.size()) == whole.rest.size();
}

bool PortName::is_of_ethernet_switch() const {
  return is_among(stem, {"swp", "et", "etp", "et-", "xe", "xe-", "ge", "ge-", "ethernet-", "gi", "te", "twe",
                         "fo", "hu", "fh", "xge", "wge", "fge", "hge"}) ||
         stem.ends_with("ethernet") || stem.ends_with("gige") ||
         (stem == "eth" && rest.find('/') != std::string::npos);
}

bool PortName::is_of_ethernet() const {
  return is_of_ethernet_switch() || stem == "eth" || stem.starts_with("en");
}

bool PortName::is_for_management() const {
  return is_management_name(stem + rest) || stem == "em" || (stem == "eth" && rest == "0");
}

bool is_switch_port_name(std::string_view name) {
  const PortName port(name);
  return !port.rest.empty() && name.find(' ') == std::string::npos &&
         (port.is_of_ethernet_switch() || is_among(port.stem, {"", "sw", "eth", "lan", "port", "enp"}));
}

bool is_host_interface_name(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_first_of("0123456789_"));
  return name.find('/') == std::string::npos &&
         (name.starts_with("enx") ||
          is_among(stem, {"eth", "eno", "ens", "enp", "enP", "em", "p", "bond", "rdma"}));
}

bool is_front_panel_name(std::string_view name) {
  return is_switch_port_name(name) && !is_host_interface_name(name);
}

bool is_stacked(std::string_view name) {
  const std::string stem = PortName(name).stem;
  const auto starts = {"bond",  "team",   "br",    "vlan",  "macvlan", "vmbr",   "ovs",
                       "virbr", "docker", "dummy", "vxlan", "wlan",    "bundle-"};
  return name.find_first_of(".@") != std::string::npos || stem.ends_with("aggregation") ||
         is_among(stem, {"po", "ae", "lag", "trk", "portchannel", "port-channel", "eth-trunk"}) ||
         std::ranges::any_of(starts, [&](const char* start) { return stem.starts_with(start); });
}

bool is_management_name(std::string_view name) {
  const std::string stem = PortName(name).stem;
  return lower(name).find("mgmt") != std::string::npos || stem.starts_with("management") ||
         stem.starts_with("oob") ||
         is_among(stem, {"ma", "me", "meth", "mge", "vme", "fxp", "bme", "m-gigabitethernet", "m-ethernet",
                         "controlethernet"});
}

}  // namespace fabscope::ethernet
