#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/snapshot.h"

// How InfiniBand nodes become devices, for the live probe and the dumps alike.

namespace fabscope::infiniband {

std::string guid_id(std::uint64_t guid);
// The reverse; nothing for another kind of id.
std::optional<std::uint64_t> guid_of(std::string_view id);
std::string model_name(std::uint64_t vendor, std::uint64_t product);
// From NodeInfo's node type.
Kind kind_of(std::uint64_t node_type);
void add_port_guid(Device& device, std::uint64_t guid);

// "gpu0003" of "gpu0003 mlx5_0". Empty for a factory description, which names no host.
std::string host_of(std::string_view description);

// Sets what follows from descriptions and GUIDs: hosts, aggregation nodes and vendors. Drops any port
// GUID that two nodes claim, since it would make them one device.
void finish_nodes(std::vector<Device>& devices);

}  // namespace fabscope::infiniband
