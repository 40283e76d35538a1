#pragma once

#include <optional>
#include <string_view>

#include "graph/snapshot.h"

namespace fabscope {

// The InfiniBand lane rate that even the slowest product with this device's chip reaches, by its model
// ("0x2c9:0x101b") or its detail `chip` ("MT4123"). Nothing for a chip that we do not know.
std::optional<double> least_lane_gbps(std::string_view model, const std::vector<Detail>& details);

// Whether the chip is sold on boards with SFP ports, which have one lane.
bool has_single_lane_ports(std::string_view model, const std::vector<Detail>& details);

// The slowest lanes by a node's description, such as "MF0;leaf1:MQM8700/U1" or "gpu01 mlx5_0". Anyone can
// write that.
std::optional<double> least_lane_gbps(std::string_view description);

}  // namespace fabscope
