#include "probes/ethernet/port_names.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace fabscope::ethernet {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::string stem_of(std::string_view name) { return lower(name.substr(0, name.find_first_of(kDigits))); }

}  // namespace

bool is_switch_port_name(std::string_view name) {
  static const std::set<std::string> kStems{"",    "swp", "sw",  "eth", "et", "et-", "etp",  "xe",
                                            "xe-", "ge",  "ge-", "gi",  "te", "lan", "port", "enp"};
  if (name.find_first_of(kDigits) == std::string::npos || name.find(' ') != std::string::npos) return false;
  const std::string stem = stem_of(name);
  return kStems.contains(stem) || stem.ends_with("ethernet") || stem.ends_with("gige");
}

bool is_host_interface_name(std::string_view name) {
  static const std::set<std::string_view> kStems{"eth", "eno", "ens",  "enp", "enP",
                                                 "em",  "p",   "bond", "rdma"};
  return name.find('/') == std::string::npos &&
         (name.starts_with("enx") || kStems.contains(name.substr(0, name.find_first_of("0123456789_"))));
}

bool is_front_panel_name(std::string_view name) {
  return is_switch_port_name(name) && !is_host_interface_name(name);
}

bool is_stacked(std::string_view name) {
  static const std::set<std::string> kLags{"po",          "ae",           "lag",      "trk",
                                           "portchannel", "port-channel", "eth-trunk"};
  const std::string text = lower(name);
  const auto stems = {"bond", "team",  "br",     "vlan",  "macvlan", "vmbr",
                      "ovs",  "virbr", "docker", "dummy", "vxlan"};
  return text.find_first_of(".@") != std::string::npos || kLags.contains(std::string(trim(stem_of(name)))) ||
         std::ranges::any_of(stems, [&](const char* stem) { return text.starts_with(stem); });
}

bool is_management_name(std::string_view name) {
  static const std::set<std::string> kStems{
      "ma", "me", "meth", "mge", "vme", "fxp", "bme", "m-gigabitethernet", "m-ethernet"};
  const std::string text = lower(name);
  return text.find("mgmt") != std::string::npos || text.starts_with("management") ||
         text.starts_with("oob") || kStems.contains(stem_of(name));
}

}  // namespace fabscope::ethernet
