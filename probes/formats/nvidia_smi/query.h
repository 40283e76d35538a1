#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/formats/files/output.h"
#include "probes/nvml/gpus.h"
#include "probes/nvml/library.h"

// `nvidia-smi -q`, as text or XML, whole or as lines that were picked out of it.

namespace fabscope::nvidia_smi {

// What it says of one GPU.
struct Block {
  using Number = std::optional<std::uint64_t>;

  std::string address;
  std::string uuid;
  std::string model;
  std::string virtualization;
  bool is_partitioned = false;
  bool is_lost = false;
  Number generation, most_generation, width, most_width, replays, utilization, module, celsius;
  Placement placement;
  std::optional<nvml::FabricInfo> fabric;
  std::uint64_t action = nvml::kNoAction;
  std::string strange_state;  // of the fabric
  std::vector<Detail> facts;
};

struct Query {
  std::vector<Block> blocks;  // in the order of the GPUs
  std::uint64_t attached = 0;
  bool is_selective = false;  // it was asked about some GPUs only
  std::string driver;
  std::optional<Time> time;

  // Null if none speaks of it.
  const Block* find(const nvml::Gpu& gpu) const;
  // Gives a GPU all but its PCIe link.
  void describe(const Block& block, nvml::Gpu& gpu) const;
};

bool starts_query(std::string_view line);

// Adds to what earlier outputs said. Throws Error.
void add_query(const Output& output, Query& query);

}  // namespace fabscope::nvidia_smi
