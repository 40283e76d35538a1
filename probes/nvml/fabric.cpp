#include "probes/nvml/fabric.h"

#include <fmt/format.h>

namespace fabscope::nvml {
namespace {

std::optional<FabricInfo> fabric_info(Queries& ask) {
  for (const unsigned version : {kFabricInfoV3, kFabricInfoV2}) {
    FabricInfo info{.version = version};
    if (ask.call(kGetFabric, &info) == kSuccess) return info;
  }
  FabricInfo info{};
  return ask.call(kGetFabricV1, &info.registration) == kSuccess ? std::optional(info) : std::nullopt;
}

std::string state_of(const FabricInfoV1& registration) {
  if (registration.state == kNotStarted) return "not started";
  if (registration.state == kInProgress) return "in progress";
  return registration.status == kSuccess ? "completed" : "failed: " + describe(registration.status);
}

std::vector<std::string> troubles(const FabricInfo& info) {
  if (info.registration.state != kCompleted || info.registration.status != kSuccess)
    return {fmt::format("{}registration {}", kFabricFlag, state_of(info.registration))};

  // In each field 0 is "unsupported", 1 "true" and 2 "false".
  constexpr std::array<std::pair<HealthShift, const char*>, 4> kFlags{
      {{kDegradedBandwidth, "degraded bandwidth"},
       {kRouteRecovery, "route recovery in progress"},
       {kRouteUnhealthy, "route unhealthy"},
       {kTimeoutRecovery, "recovering from an access timeout"}}};
  std::vector<std::string> flags;
  for (const auto& [shift, flag] : kFlags) {
    if ((info.health_mask >> shift & 0x3) == 1) flags.emplace_back(flag);
  }
  constexpr std::array kCauses{"system GUID",     "chassis serial number", "no partition",
                               "too few NVLinks", "GPU firmware",          "location",
                               "GPU state"};
  if (const unsigned cause = info.health_mask >> kMisconfiguration & 0xf; cause >= 2) {
    flags.push_back(fmt::format("incorrect configuration: {}",
                                cause - 2 < kCauses.size() ? kCauses.at(cause - 2) : "unknown cause"));
  }
  if (flags.empty() && info.health_summary == kUnhealthy) flags.emplace_back("unhealthy");
  if (flags.empty() && info.health_summary == kLimitedCapacity) flags.emplace_back("limited capacity");
  return flags;
}

}  // namespace

void read_fabric(Queries& ask, Gpu& gpu) {
  const std::optional<FabricInfo> info = fabric_info(ask);
  if (!info || info->registration.state == kNoFabric || info->registration.state > kCompleted) return;
  const FabricInfoV1& registration = info->registration;
  gpu.details.push_back({"fabric_state", state_of(registration)});
  if (registration.state == kCompleted && registration.status == kSuccess) {
    gpu.details.push_back({"clique", std::to_string(registration.clique)});
    std::string cluster = fmt::format("{:02x}", fmt::join(registration.cluster, ""));
    for (const std::size_t at : {20, 16, 12, 8}) cluster.insert(at, "-");
    gpu.details.push_back({"cluster", std::move(cluster)});
  }
  if (!gpu.links_off) gpu.fabric_flags = troubles(*info);
}

}  // namespace fabscope::nvml
