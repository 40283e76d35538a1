#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "probes/host/host.h"

// The compute driver's topology: which GPUs there are, and which are joined. It says nothing of health.

namespace fabscope::amdgpu {

struct KfdGpu {
  std::uint64_t unique_id = 0;  // 0 where there is none, as in KFD
  std::uint64_t hive = 0;
  std::uint64_t product = 0;
  std::uint64_t first_node = 0;
  int partitions = 1;
  std::string address;               // empty if not given
  std::map<std::size_t, int> links;  // to each direct peer, by its place in the list
};

// Whole GPUs, in KFD's order. Nodes that cannot be read, and GPUs that it lacks, go in the snapshot.
std::vector<KfdGpu> read_kfd(const Host& host, Snapshot& snapshot);

// Lines of a name and a number, as KFD and the RAS files have them. Other lines are skipped.
class Properties {
 public:
  Properties(const Sysroot& root, const std::string& path);
  std::optional<std::uint64_t> get(const std::string& name) const;

 private:
  std::map<std::string, std::uint64_t> values_;
};

}  // namespace fabscope::amdgpu
