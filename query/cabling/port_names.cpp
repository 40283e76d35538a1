#include "query/cabling/port_names.h"

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::query::cabling {

PortName::PortName(std::string_view text) {
  std::string name = lower(text);
  std::erase(name, ' ');
  const std::size_t digit = std::min(name.size(), name.find_first_of("0123456789"));
  stem = name.substr(0, digit);
  rest = name.substr(digit);
}

bool PortName::is_like(const PortName& other) const {
  // The hyphen ends a stem of Junos: "et-" is no longer form of "et".
  return stem == other.stem ||
         (!stem.empty() && !other.stem.empty() && !stem.ends_with('-') && !other.stem.ends_with('-') &&
          (stem.starts_with(other.stem) || other.stem.starts_with(stem)));
}

bool PortName::means(const PortName& port) const {
  // SONiC's Ethernet4 is named for its first lane, and is not port 4.
  const bool may_count_lanes = port.stem == "ethernet" && parse_number(port.rest);
  const bool is_bare = stem.empty() || stem == "port";
  return !rest.empty() && rest == port.rest && (is_like(port) || (is_bare && !may_count_lanes));
}

bool PortName::may_be_beside(PortName port) const {
  // The parts of a split port are 1/1, 1:1, 1s0 or 1a. "25G_11" is a plan's own word for a port.
  const bool is_regular = rest.find_first_not_of("0123456789/:sabcd" + port.rest) == std::string::npos &&
                          std::ranges::count(rest, '/') == std::ranges::count(port.rest, '/');
  port.rest = rest;
  return is_regular && means(port);
}

bool PortName::is_of_ethernet_switch() const {
  constexpr auto kStems = std::to_array<std::string_view>(
      {"swp", "et", "etp", "et-", "xe-", "ge-", "ge", "ethernet-", "gi", "te", "twe", "fo", "hu", "fh"});
  return contains(kStems, stem) || stem.ends_with("ethernet") || stem.ends_with("gige") ||
         (stem == "eth" && rest.find('/') != std::string::npos);
}

bool PortName::is_of_ethernet() const {
  return is_of_ethernet_switch() || stem == "eth" || stem.starts_with("en");
}

bool PortName::is_for_management() const {
  constexpr auto kStems = std::to_array<std::string_view>({"ma", "me", "meth", "em", "fxp", "vme", "oob"});
  return contains(kStems, stem) || stem.starts_with("mgmt") || stem.starts_with("management") ||
         (stem == "eth" && rest == "0");
}

}  // namespace fabscope::query::cabling
