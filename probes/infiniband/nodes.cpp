#include "probes/infiniband/nodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::infiniband {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_factory_word(std::string_view word) {
  constexpr std::array<std::string_view, 13> kWords{"mellanox", "nvidia",    "qlogic",  "voltaire", "intel",
                                                    "cornelis", "localhost", "unknown", "hca",      "openib",
                                                    "sun",      "oracle",    "bull"};
  constexpr std::array<std::string_view, 9> kPrefixes{
      "connectx", "connect-ib", "infinihost", "bluefield", "mlx4_", "mlx5_", "hfi1_", "hca-", "localhost."};
  return contains(kWords, word) ||
         std::ranges::any_of(kPrefixes, [&](std::string_view p) { return word.starts_with(p); });
}

}  // namespace

std::string guid_id(std::uint64_t guid) { return fmt::format("ib:0x{:016x}", guid); }

std::optional<std::uint64_t> guid_of(std::string_view id) {
  return id.starts_with("ib:") ? parse_hex(id.substr(3)) : std::nullopt;
}

std::string model_name(std::uint64_t vendor, std::uint64_t product) {
  return fmt::format("{:#x}:{:#x}", vendor, product);
}

Kind kind_of(std::uint64_t node_type) {
  constexpr std::array kKinds{Kind::unknown, Kind::adapter, Kind::network_switch, Kind::router};
  return node_type < kKinds.size() ? kKinds[node_type] : Kind::unknown;
}

void add_port_guid(Device& device, std::uint64_t guid) {
  if (guid == 0) return;
  std::string alias = guid_id(guid);
  if (alias != device.id && !contains(device.aliases, alias)) {
    device.aliases.push_back(alias);
  }
}

std::string host_of(std::string_view description) {
  const std::string text = lower(trim(description));
  const std::string_view word = std::string_view(text).substr(0, text.find_first_of(" \t"));
  const bool valid = !word.empty() && word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._") ==
                                          std::string_view::npos;
  // A part number, as in "MT4123 ConnectX6".
  const bool part_number = word.size() >= 6 && word.starts_with("mt") &&
                           std::all_of(word.begin() + 2, word.end(), is_digit) &&
                           text.find(" hca-") == std::string::npos && text.find(" mlx") == std::string::npos;
  const bool factory = part_number || is_factory_word(word) ||
                       text.find("technologies") != std::string::npos ||
                       text.find("aggregation node") != std::string::npos;
  return valid && !factory ? std::string(trim(description).substr(0, word.size())) : "";
}

void finish_nodes(std::vector<Device>& devices) {
  std::unordered_map<std::string, int> claims;
  for (const Device& device : devices) {
    for (const std::string& alias : device.aliases) ++claims[alias];
  }
  for (const Device& device : devices) {
    if (const auto found = claims.find(device.id); found != claims.end()) ++found->second;
  }
  for (Device& device : devices) {
    std::erase_if(device.aliases, [&](const std::string& alias) { return claims.at(alias) > 1; });
    if (device.kind == Kind::adapter && device.name.str().find("Aggregation Node") != std::string::npos) {
      device.kind = Kind::aggregation_node;
    }
    if (device.kind == Kind::adapter) device.host = host_of(device.name);
    // A GUID begins with its maker's number.
    if (device.model.empty() && device.id.starts_with("ib:0x")) device.vendor = device.id.str().substr(3, 8);
  }
}

}  // namespace fabscope::infiniband
