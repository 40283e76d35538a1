#pragma once

#include <string>
#include <vector>

#include "probes/level_zero/ports.h"

namespace fabscope::level_zero {

struct Gpu {
  zes_device_handle_t handle;
  std::string uuid;
  std::string address;
  Device device;
  std::vector<FabricPort> ports;
};

// With their ids, and as yet without ports.
std::vector<Gpu> find_gpus(const Sysman& sysman, const Host& host);

}  // namespace fabscope::level_zero
