#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabscope::ethernet {

using Statistics = std::map<std::string, std::uint64_t, std::less<>>;

// The wanted lines of `ethtool -S` for an interface of this machine: none where the driver keeps none,
// and nothing if reading failed.
std::optional<Statistics> read_ethtool(const std::string& interface,
                                       const std::vector<std::string_view>& wanted);

}  // namespace fabscope::ethernet
