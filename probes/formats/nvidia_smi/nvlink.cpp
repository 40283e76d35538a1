#include "probes/formats/nvidia_smi/nvlink.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "probes/formats/dumps/lines.h"
#include "probes/formats/dumps/plain.h"
#include "probes/formats/nvidia_smi/cleaning.h"
#include "probes/formats/nvidia_smi/peers.h"
#include "probes/formats/nvidia_smi/query.h"
#include "probes/formats/nvidia_smi/sections.h"
#include "probes/nvml/boards.h"

namespace fabscope::nvidia_smi {
namespace {

using nvml::Gpu;
using Gpus = std::map<unsigned, Gpu>;

// The latest that the sections of one kind say of each GPU.
Gpus latest(const std::vector<Section>& sections, bool Section::*kind) {
  Gpus gpus;
  for (const Section& section : sections) {
    if (!(section.*kind)) continue;
    for (const Gpu& gpu : section.gpus) gpus[gpu.index] = gpu;
  }
  return gpus;
}

void require_one_host(const std::vector<Section>& sections) {
  std::map<unsigned, std::string> uuids;
  for (const Section& section : sections) {
    for (const Gpu& gpu : section.gpus) {
      if (gpu.uuid.empty() || uuids.try_emplace(gpu.index, gpu.uuid).first->second == gpu.uuid) continue;
      throw Error(fmt::format("GPU {} is both {} and {}: a file must hold the output of one host", gpu.index,
                              in_quotes(uuids[gpu.index]), in_quotes(gpu.uuid)));
    }
  }
}

// Without a status, a GPU whose links cannot be numbered is left without any.
void add_wiring(Gpus& gpus, const Gpus& listed, const std::string& host, Snapshot& snapshot) {
  std::vector<Gpu> wired;
  for (const auto& [index, gpu] : listed) wired.push_back(gpu);
  infer_addresses(wired);
  for (Gpu& gpu : wired) {
    const auto status = gpus.find(gpu.index);
    const bool numbered = restore_numbers(gpu, wired, status != gpus.end() ? &status->second : nullptr);
    if (status == gpus.end()) {
      Gpu& added = gpus[gpu.index] = gpu;
      if (numbered) continue;
      added.links.clear();
      added.states_unread = true;
      snapshot.complete = false;
      snapshot.failures.push_back(
          {"links_renumbered",
           fmt::format("{}: -R lists {} and does not say which they are; save -s in the same file",
                       gpu.name(host), counted(gpu.links.size(), "active link")),
           gpu.id(host)});
      continue;
    }
    if (!gpu.address.empty()) status->second.address = gpu.address;
    for (const auto& [number, link] : gpu.links) {
      const auto known = status->second.links.find(number);
      if (!numbered || known == status->second.links.end()) continue;
      known->second.peer_address = link.peer_address;
      known->second.peer_link = link.peer_link;
    }
  }
}

// Counters say nothing of state. They make a link only where it cannot be one that is unused.
void keep_counters_alone(Gpu& gpu) {
  const nvml::Board board = nvml::board_of(gpu.model);
  gpu.states_unread = !gpu.all_inactive;
  for (auto& [number, link] : gpu.links) {
    Port& port = link.port;
    port.expected = board.links > 0 && !board.fewer_than_chip;
    port.counters.for_each([&](Counter, Count count) { port.expected |= count.value > 0; });
  }
}

void add_counters(Gpus& gpus, const Gpus& counted) {
  for (const auto& [index, gpu] : counted) {
    const auto [known, is_new] = gpus.try_emplace(index, gpu);
    if (is_new) keep_counters_alone(known->second);
    for (const auto& [number, link] : gpu.links) {
      const auto same = known->second.links.find(number);
      if (same == known->second.links.end()) continue;
      same->second.port.counters = link.port.counters;
      same->second.port.gauges = link.port.gauges;
    }
  }
}

// `nvidia-smi -L` shows MIG, and any command a lost GPU.
void add_other_commands(Gpus& gpus, const std::vector<Section>& sections) {
  for (const Section& section : sections) {
    for (const Gpu& gpu : section.gpus) {
      const auto same_place = [&](const auto& entry) {
        return !gpu.address.empty() && entry.second.address == gpu.address;
      };
      if (!gpu.lost.empty() && std::ranges::none_of(gpus, same_place)) gpus.try_emplace(gpu.index, gpu);
      const auto known = gpus.find(gpu.index);
      if (known == gpus.end()) continue;
      known->second.links_off |= gpu.links_off;
      if (known->second.uuid.empty()) known->second.uuid = gpu.uuid;
    }
  }
}

// People mask UUIDs before they share a file, and equal ones would make all the GPUs one.
std::vector<Gpu> without_masks(const Gpus& gpus) {
  std::vector<Gpu> result;
  for (const auto& entry : gpus) {
    Gpu& gpu = result.emplace_back(entry.second);
    const auto same = [&](const auto& other) { return other.second.uuid == gpu.uuid; };
    if (!gpu.uuid.starts_with("GPU-") || std::ranges::count_if(gpus, same) > 1) gpu.uuid.clear();
  }
  return result;
}

void report_unread(const Gpus& status, const std::string& host, Snapshot& snapshot) {
  for (const auto& [index, gpu] : status) {
    if (!gpu.links.empty() && !gpu.unanswered.empty() && gpu.links.size() < nvml::board_of(gpu.model).links) {
      snapshot.complete = false;
      snapshot.failures.push_back(
          {"links_unread",
           fmt::format("{}: the list of its links breaks off at a line that is not understood",
                       gpu.name(host))});
    }
    for (const auto& [number, link] : gpu.links) {
      if (link.port.state != PortState::unknown) continue;
      snapshot.complete = false;
      snapshot.failures.push_back(
          {"links_unread", fmt::format("{}: link {} has no state", gpu.name(host), number)});
    }
  }
}

}  // namespace

bool is_nvlink_output(std::string_view text) {
  if (!may_have_output(text)) return false;
  const std::string cleaned = dumps::plain(text);
  return has_section(cleaned) || has_labels(cleaned);
}

bool is_any_output(std::string_view text) {
  if (!may_have_output(text)) return false;
  const std::string cleaned = dumps::plain(text);
  for (dumps::Lines lines(cleaned); lines.next();) {
    if (starts_output(lines.text())) return true;
  }
  return false;
}

Reading read_nvlink_output(std::string_view text, const std::string& host) {
  const std::string cleaned = without_label(dumps::plain(text));
  const std::vector<Section> sections = read_sections(cleaned);
  require_one_host(sections);
  Gpus gpus = latest(sections, &Section::status);
  const Gpus wiring = latest(sections, &Section::wiring);
  const Gpus errors = latest(sections, &Section::errors);

  Reading reading;
  Snapshot& snapshot = reading.snapshot;
  if (gpus.empty() && wiring.empty() && errors.empty()) {
    add_other_commands(gpus, sections);
    if (gpus.empty())
      throw Error(
          "is output of nvidia-smi that gives no NVLink: it is not of -s, -R or -e, or the GPUs have none");
    snapshot.complete = false;
    snapshot.failures.push_back(
        {"gpu_unread", fmt::format("{}: nvidia-smi gives a lost GPU, and no other's links", host)});
  }
  // Files of one moment are applied in the order of these names, and the first has the say on state.
  snapshot.source = !gpus.empty()     ? "nvidia-smi-status"
                    : !wiring.empty() ? "nvidia-smi-wiring"
                                      : "nvidia-smi-totals";
  report_unread(gpus, host, snapshot);
  add_wiring(gpus, wiring, host, snapshot);
  add_counters(gpus, errors);
  add_other_commands(gpus, sections);
  std::vector<Gpu> all = without_masks(gpus);
  for (const std::string& state : add_query_output(cleaned, all))
    snapshot.failures.push_back(
        {kUnknownFormat, fmt::format("{}: the fabric state {} is not understood", host, in_quotes(state))});
  nvml::add_gpus(std::move(all), host, snapshot);
  return reading;
}

}  // namespace fabscope::nvidia_smi
