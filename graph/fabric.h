#pragma once

#include <cstdint>

#include "base/names.h"

namespace fabscope {

// Databases store the numbers.
enum class Fabric : std::uint8_t { infiniband, nvlink, xelink, xgmi, pcie, ethernet };

// What a fabric does for a host.
WORDS(Role, network, gpu_links, pcie)

struct FabricTraits {
  std::string_view name;
  Role role = Role::network;
  std::string_view host_probe;  // that reads it on a host
  bool has_lanes = true;        // else it reports a link's speed alone, and a width of 1
};

constexpr FabricTraits traits(Fabric fabric) {
  switch (fabric) {
    case Fabric::infiniband: return {"infiniband", Role::network, "rdma"};
    case Fabric::nvlink: return {"nvlink", Role::gpu_links, "nvml", false};
    case Fabric::xelink: return {"xelink", Role::gpu_links, "level-zero"};
    case Fabric::xgmi: return {"xgmi", Role::gpu_links, "amdgpu"};
    case Fabric::pcie: return {"pcie", Role::pcie, "pcie"};
    case Fabric::ethernet: return {"ethernet", Role::network, "ethernet", false};
  }
  return {};
}

inline bool joins_gpus(Fabric fabric) { return traits(fabric).role == Role::gpu_links; }
inline bool is_inside_host(Fabric fabric) { return traits(fabric).role != Role::network; }
// Such a width is not worth showing.
inline bool is_one_piece(Fabric fabric, int width) { return width == 1 && !traits(fabric).has_lanes; }

}  // namespace fabscope
