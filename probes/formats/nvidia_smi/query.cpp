#include "probes/formats/nvidia_smi/query.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>

#include "base/ranges.h"
#include "probes/facts.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/files/prompts.h"
#include "probes/host/host.h"
#include "probes/nvml/fabric.h"

namespace fabscope::nvidia_smi {
namespace {

using namespace nvml;

constexpr std::string_view kXmlOpen = "<nvidia_smi_log>";
constexpr std::string_view kXmlClose = "</nvidia_smi_log>";

void take_health(const std::string& key, const std::string& value, FabricInfo& info) {
  static const std::map<std::pair<std::string_view, std::string_view>, unsigned> kBits{
      {{"bandwidth", "degraded"}, 1U << kDegradedBandwidth},
      {{"routerecoveryinprogress", "true"}, 1U << kRouteRecovery},
      {{"routeunhealthy", "true"}, 1U << kRouteUnhealthy},
      {{"accesstimeoutrecovery", "true"}, 1U << kTimeoutRecovery},
      {{"partitionassigned", "false"}, 2U << kPartitionAssigned}};
  if (const auto bit = kBits.find({key, value}); bit != kBits.end()) info.health_mask |= bit->second;
  if (key == "incorrectconfiguration" && value != "none") info.health_mask |= 0xfU << kMisconfiguration;
  if (key == "summary" && value == "unhealthy") info.health_summary = kUnhealthy;
  if (key == "summary" && value == "limitedcapacity") info.health_summary = kLimitedCapacity;
  if (key == "status" && !value.ends_with("success")) info.registration.status = kUnknownError;
  if (key == "cliqueid") info.registration.clique = parse_number(value).value_or(0);
  if (key != "clusteruuid") return;
  for (std::size_t i = 0; i < info.registration.cluster.size() && 2 * i < value.size(); ++i)
    info.registration.cluster.at(i) = parse_hex(value.substr(2 * i, 2)).value_or(0);
}

// "GPU 00000000:19:00.0"
std::optional<std::string> address_of_heading(std::string_view line) {
  dumps::Fields fields(line);
  return fields.take("GPU ") ? pci_address(fields.rest()) : std::nullopt;
}

// The two forms differ only in their names, and pasted text may have lost its indentation. So both become
// values under the nearest heading, all squeezed.
class QueryParser {
 public:
  QueryParser(const Output& output, Query& query) : lines_(output.lines()), query_(query) {}

  void run() {
    for (std::string_view rest = lines_.rest(); lines_.next(); rest = lines_.rest()) {
      const std::string_view line = lines_.text();
      const dumps::Entry entry(line);
      if (dumps::mentions(line, kXmlOpen)) {
        take_xml(rest.substr(rest.find(kXmlOpen)));
      } else if (const auto address = address_of_heading(line)) {
        open(*address);
      } else if (entry.value.empty()) {
        if (!entry.key.empty()) enter(entry.key);
      } else if (!lines_.unfinished() || heading_ != "linkwidth" || entry.value.ends_with('x')) {
        take(entry.key, entry.value);
      }
    }
  }

 private:
  Block& block() { return query_.blocks[*place_]; }

  void open(const std::string& address) {
    const Block* known = address.empty() ? nullptr : first_with(query_.blocks, address, &Block::address);
    // Lines without headings come in the order of the GPUs.
    place_ = known ? known - query_.blocks.data() : address.empty() ? unheaded_++ : query_.blocks.size();
    if (*place_ >= query_.blocks.size()) {
      place_ = query_.blocks.size();
      query_.blocks.push_back({address});
    }
    hold_to(query_.blocks.size(), kMaxGpus, "GPUs in one host");
    heading_.clear();
    has_fabric_ = has_uuid_ = false;
    is_headed_ = !address.empty();
  }

  void enter(const std::string& heading) {
    if (heading == "nvsmilog") start_run();
    if (heading == "fabric") {
      if (!place_ || has_fabric_) open("");
      has_fabric_ = true;
      block().fabric.emplace();
      block().strange_state.clear();
    }
    if (heading != "health" || heading_ != "fabric") heading_ = heading;
  }

  void start_run() {
    place_.reset();
    unheaded_ = 0;
  }

  void take(const std::string& key, std::string_view value) {
    const std::string word = dumps::squeezed(value);
    if (key == "timestamp") query_.time = parse_time(value, "%a %b %d %H:%M:%S %Y");
    if (key == "driverversion") query_.driver = value;
    if (key == "attachedgpus") query_.attached = parse_number(value).value_or(0);
    if (key == "processes") heading_.clear();
    if (word == "na" || (word == "unknownerror" && heading_ != "fabric")) return;
    if (key == "gpuuuid" || (key == "uuid" && heading_ == "gpu")) return take_uuid(value);
    if (!place_) return;
    if (heading_ == "fabric") return take_fabric_entry(key, word, value);
    take_entry(key, word, value);
  }

  void take_uuid(std::string_view uuid) {
    if (!place_ || has_uuid_ || (has_fabric_ && !is_headed_)) open("");
    has_uuid_ = true;
    if (is_headed_ && uuids_.try_emplace(block().address, uuid).first->second != uuid) {
      throw lines_.error(fmt::format("GPU {} is here again with another UUID: keep the prompts between hosts",
                                     block().address));
    }
    block().uuid = uuid;
  }

  void take_entry(const std::string& key, const std::string& word, std::string_view value) {
    static const std::map<std::pair<std::string_view, std::string_view>, Block::Number Block::*> kNumbers{
        {{"pciegeneration", "current"}, &Block::generation},
        {{"pciegeneration", "max"}, &Block::most_generation},
        {{"linkwidth", "current"}, &Block::width},
        {{"linkwidth", "max"}, &Block::most_width},
        {{"utilization", "gpu"}, &Block::utilization},
        {{"", "currentlinkgen"}, &Block::generation},
        {{"", "maxlinkgen"}, &Block::most_generation},
        {{"", "currentlinkwidth"}, &Block::width},
        {{"", "maxlinkwidth"}, &Block::most_width},
        {{"", "gpuutil"}, &Block::utilization},
        {{"", "replayssincereset"}, &Block::replays},
        {{"", "replaycounter"}, &Block::replays},
        {{"", "gpucurrenttemp"}, &Block::celsius},
        {{"", "gputemp"}, &Block::celsius},
        {{"", "moduleid"}, &Block::module},
        {{"", "gpumoduleid"}, &Block::module}};
    static const std::map<std::string_view, RecoveryAction> kActions{{"none", kNoAction},
                                                                     {"reset", kResetGpu},
                                                                     {"gpureset", kResetGpu},
                                                                     {"reboot", kRebootHost},
                                                                     {"nodereboot", kRebootHost},
                                                                     {"drainp2p", kDrainPeerTraffic},
                                                                     {"drainandreset", kDrainAndReset}};
    Block& own = block();
    const auto number = dumps::Fields(value).number();
    for (const std::string_view heading : {std::string_view(heading_), std::string_view()}) {
      if (const auto member = kNumbers.find({heading, key}); member != kNumbers.end())
        own.*member->second = number;
    }
    if (key == "productname") own.model = value;
    if (key == "serialnumber" || key == "serial") facts::add(own.facts, facts::kSerial, value);
    if (key == "vbiosversion") facts::add(own.facts, facts::kFirmware, value);
    if (key == "boardpartnumber") facts::add(own.facts, facts::kBoard, value);
    if (key == "virtualizationmode") own.virtualization = word;
    if (key == "currentmig" || (heading_ == "migmode" && key == "current"))
      own.is_partitioned = word == "enabled";
    if (key == "gpurecoveryaction" && kActions.contains(word)) own.action = kActions.at(word);
    if (key == "chassisserialnumber") own.placement.chassis = value;
    if (key == "slotnumber" && number && *number <= UINT16_MAX) own.placement.slot = *number;
    if (key == "trayindex" && number && *number <= UINT16_MAX) own.placement.tray = *number;
    if (dumps::mentions(word, "gpuislost")) own.is_lost = true;
  }

  void take_fabric_entry(const std::string& key, const std::string& word, std::string_view value) {
    static const std::map<std::string_view, FabricState> kStates{{"notstarted", kNotStarted},
                                                                 {"inprogress", kInProgress},
                                                                 {"completed", kCompleted},
                                                                 {"notsupported", kNoFabric}};
    if (!block().fabric) return;
    if (word == "unknownerror" && key != "state" && key != "status") {
      block().strange_state = fmt::format("{}: {}", key, lower(value));
    } else if (key != "state") {
      if (word != "notsupported") take_health(key, word, *block().fabric);
    } else if (kStates.contains(word)) {
      block().fabric->registration.state = kStates.at(word);
    } else {
      block().strange_state = lower(value);
    }
  }

  void take_xml(std::string_view text) {
    const std::size_t close = text.find(kXmlClose);
    if (close == std::string_view::npos) throw lines_.error("the XML is cut short, before </nvidia_smi_log>");
    pugi::xml_document document;
    const pugi::xml_parse_result result =
        document.load_buffer(text.data(), close + kXmlClose.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!result) throw lines_.error("the XML that starts here is bad: " + lower(result.description()));
    start_run();
    take_children(document.document_element(), 0);
    start_run();
    while (lines_.rest().data() < text.data() + close && lines_.next()) {
    }
  }

  void take_children(pugi::xml_node parent, int depth) {
    constexpr int kDeepest = 6;
    const std::string own = dumps::squeezed(parent.name());
    for (const pugi::xml_node child : parent.children()) {
      const std::string name = dumps::squeezed(child.name());
      if (name == "gpu" && depth == 0) open(pci_address(child.attribute("id").value()).value_or(""));
      if (const std::string_view value = trim(child.child_value()); !value.empty()) {
        heading_ = own == "health" ? "fabric" : own;
        take(name, value);
      } else if (depth < kDeepest) {
        enter(name);
        take_children(child, depth + 1);
      }
    }
  }

  dumps::Lines lines_;
  Query& query_;
  std::optional<std::size_t> place_;
  std::size_t unheaded_ = 0;
  std::string heading_;
  bool is_headed_ = false;
  bool has_fabric_ = false;
  bool has_uuid_ = false;
  std::map<std::string, std::string> uuids_;  // in this output, by address
};

}  // namespace

const Block* Query::find(const Gpu& gpu) const {
  const auto same = [&](const Block& block) {
    return !gpu.uuid.empty() && lower(block.uuid) == lower(gpu.uuid);
  };
  if (std::ranges::count_if(blocks, same) == 1) return first_where(blocks, same);
  if (const Block* block = gpu.address.empty() ? nullptr : first_with(blocks, gpu.address, &Block::address))
    return block;
  // A single one that names no GPU is of the host's one fabric manager.
  const bool is_of_all = blocks.size() == 1 && blocks[0].uuid.empty() && blocks[0].address.empty();
  if (!is_of_all && (gpu.index >= blocks.size() || attached > blocks.size())) return nullptr;
  const Block& block = blocks[is_of_all ? 0 : gpu.index];
  return gpu.uuid.empty() || block.uuid.empty() ? &block : nullptr;
}

void Query::describe(const Block& block, Gpu& gpu) const {
  if (gpu.address.empty()) gpu.address = block.address;
  if (gpu.model.empty()) gpu.model = block.model;
  take_platform(block.placement.chassis, block.placement.slot, block.placement.tray, gpu);
  if (!driver.empty()) gpu.details.push_back({"driver", driver});
  gpu.details.insert(gpu.details.end(), block.facts.begin(), block.facts.end());
  gpu.celsius = block.celsius;
  if (block.module > 0U) gpu.details.push_back({"module", std::to_string(*block.module)});
  gpu.is_in_a_guest = block.virtualization == "passthrough" || block.virtualization == "vgpu";
  // A virtual machine with one GPU of a board is cut off from the others.
  gpu.links_off |= block.is_partitioned || block.virtualization == "vgpu" ||
                   (block.virtualization == "passthrough" && attached == 1 && gpu.links_up() == 0);
  if (block.fabric) take_fabric(*block.fabric, gpu);
  take_recovery_action(block.action, gpu);
}

bool starts_query(std::string_view line) {
  return line == "Fabric" || (line.starts_with("==") && dumps::mentions(line, "NVSMI LOG")) ||
         (line.starts_with('<') && dumps::mentions(line, kXmlOpen)) || line.starts_with("GPU UUID ") ||
         line.starts_with("Attached GPUs ") || address_of_heading(line);
}

void add_query(const Output& output, Query& query) {
  for (const std::vector<std::string>& words : calls_of("nvidia-smi", output.command)) {
    query.is_selective |= std::ranges::any_of(
        words, [](const std::string& word) { return word.starts_with("-i") || word.starts_with("--id"); });
  }
  QueryParser(output, query).run();
}

}  // namespace fabscope::nvidia_smi
