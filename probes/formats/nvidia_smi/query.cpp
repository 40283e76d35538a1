#include "probes/formats/nvidia_smi/query.h"

#include <map>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/dumps/lines.h"
#include "probes/nvml/fabric.h"

namespace fabscope::nvidia_smi {
namespace {

using namespace nvml;

// What is said of one GPU.
struct Block {
  std::string uuid;
  std::optional<FabricInfo> fabric;
  unsigned action = kNoAction;
};

void take_health(const std::string& key, const std::string& value, FabricInfo& info) {
  static const std::map<std::pair<std::string_view, std::string_view>, unsigned> kBits{
      {{"bandwidth", "degraded"}, 1U << kDegradedBandwidth},
      {{"route recovery in progress", "true"}, 1U << kRouteRecovery},
      {{"route unhealthy", "true"}, 1U << kRouteUnhealthy},
      {{"access timeout recovery", "true"}, 1U << kTimeoutRecovery},
      {{"partition assigned", "false"}, 2U << kPartitionAssigned}};
  if (const auto bit = kBits.find({key, value}); bit != kBits.end()) info.health_mask |= bit->second;
  if (key == "incorrect configuration" && value != "none") info.health_mask |= 0xfU << kMisconfiguration;
  if (key == "summary" && value == "unhealthy") info.health_summary = kUnhealthy;
  if (key == "summary" && value == "limited capacity") info.health_summary = kLimitedCapacity;
  if (key == "status" && value != "success") info.registration.status = kUnknownError;
  if (key == "cliqueid") info.registration.clique = parse_number(value).value_or(0);
  if (key != "clusteruuid") return;
  std::string digits = value;
  std::erase(digits, '-');
  for (std::size_t i = 0; i < info.registration.cluster.size() && 2 * i < digits.size(); ++i)
    info.registration.cluster.at(i) = parse_hex(digits.substr(2 * i, 2)).value_or(0);
}

std::vector<Block> read_blocks(std::string_view text, std::vector<std::string>& strange) {
  static const std::map<std::string_view, FabricState> kStates{{"not started", kNotStarted},
                                                               {"in progress", kInProgress},
                                                               {"completed", kCompleted},
                                                               {"not supported", kNoFabric}};
  static const std::map<std::string_view, RecoveryAction> kActions{{"reset", kResetGpu},
                                                                   {"reboot", kRebootHost},
                                                                   {"drain p2p", kDrainPeerTraffic},
                                                                   {"drain and reset", kDrainAndReset}};
  std::vector<Block> blocks;
  bool in_fabric = false;
  for (dumps::Lines lines(text); lines.next();) {
    const std::size_t colon = lines.text().find(':');
    const std::string key = lower(trim(lines.text().substr(0, colon)));
    const std::string value =
        colon == std::string_view::npos ? "" : lower(trim(lines.text().substr(colon + 1)));
    if (key == "gpu uuid") {
      blocks.push_back({value});
    } else if (key == "fabric" && value.empty()) {
      if (blocks.empty() || blocks.back().fabric) blocks.emplace_back();
      blocks.back().fabric.emplace();
      in_fabric = true;
    } else if (key == "gpu recovery action" && !blocks.empty() && kActions.contains(value)) {
      blocks.back().action = kActions.at(value);
    } else if (key == "processes" || (value.empty() && key != "health" && !key.empty())) {
      in_fabric = false;
    } else if (in_fabric && value != "n/a" && key != "state") {
      take_health(key, value, *blocks.back().fabric);
    } else if (in_fabric && kStates.contains(value)) {
      blocks.back().fabric->registration.state = kStates.at(value);
    } else if (in_fabric && value != "n/a") {
      strange.push_back(value);
    }
    in_fabric = in_fabric && blocks.back().fabric;
  }
  return blocks;
}

}  // namespace

std::vector<std::string> add_query_output(std::string_view text, std::vector<Gpu>& gpus) {
  std::vector<std::string> strange;
  const std::vector<Block> blocks = read_blocks(text, strange);
  for (std::size_t i = 0; i < gpus.size() && !blocks.empty(); ++i) {
    Gpu& gpu = gpus[i];
    const Block* block = gpu.uuid.empty() ? nullptr : first_with(blocks, lower(gpu.uuid), &Block::uuid);
    // Without UUIDs they are in the order of the GPUs, and a single one is of the host's one fabric manager.
    const std::size_t place = blocks.size() == 1 ? 0 : i;
    if (!block && place < blocks.size() && (gpu.uuid.empty() || blocks.front().uuid.empty()))
      block = &blocks[place];
    if (!block) continue;
    if (block->fabric) take_fabric(*block->fabric, gpu);
    take_recovery_action(block->action, gpu);
  }
  return strange;
}

}  // namespace fabscope::nvidia_smi
