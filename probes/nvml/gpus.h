#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/snapshot.h"

// A host's NVIDIA GPUs as NVML describes them, whether to the probe or through nvidia-smi.

namespace fabscope::nvml {

inline constexpr unsigned kMaxGpus = 256;
inline constexpr unsigned kMaxLinks = 64;

enum class Peer { unknown, gpu, nvswitch, cpu };

struct Nvlink {
  Port port{.fabric = Fabric::nvlink};
  Peer peer = Peer::unknown;
  std::string peer_address;
  std::optional<unsigned> peer_link;

  bool up() const { return port.state == PortState::up; }
};

struct Gpu {
  unsigned index = 0;
  bool numbered = true;  // else the index is not the driver's, and it is named by its address
  std::string uuid;
  std::string model;
  std::string address;
  std::map<unsigned, Nvlink> links;  // by number
  std::optional<Port> pcie;
  std::vector<Detail> details;
  std::optional<double> celsius;
  std::string lost;               // the driver's words, if it cannot reach the GPU
  bool all_inactive = false;      // said in place of a list of links
  bool links_off = false;         // out of use on purpose, as under MIG
  bool states_unread = false;     // the source does not say which links are down
  std::string refusal;            // what was said in place of its links, if not that they are inactive
  bool denies_links = false;      // that refusal says that it has none
  std::set<unsigned> unanswered;  // links that it may have, whose state is "not supported"
  std::vector<std::string> fabric_flags;  // what is wrong with its place in the fabric
  bool is_in_a_fabric = false;
  bool is_in_a_guest = false;
  Placement placement;
  std::string wants;      // what the driver asks to be done before the GPU is used again
  std::vector<Port> c2c;  // a superchip's links to its processor

  std::string id(const std::string& host) const;
  std::string name(const std::string& host) const;
  bool anonymous() const { return uuid.empty() && address.empty(); }
  unsigned links_up() const;
  bool reaches(Peer peer) const;
};

std::vector<Gpu*> lost_without_address(std::vector<Gpu>& gpus);

// A PCI address as sysfs has it; empty for the placeholders of all ones and all zeros.
std::string real_address(std::string_view text);
// "Not supported" can come as a number: one of the last 16 below 2^63, or a negative one.
inline bool is_measurement(std::uint64_t value) { return value < 0x7ffffffffffffff0; }
void set_speed(Port& port, std::uint64_t megabytes_per_second);
// For a link that is active, awake, and of no speed.
void mark_stalled(Port& port);
// Several of the driver's counters may feed one of ours.
void add_count(Port& port, Counter counter, std::uint64_t value);

// Joins the GPUs' links, marks those that are expected, and adds the devices to the snapshot.
void add_gpus(std::vector<Gpu> gpus, const std::string& host, Snapshot& snapshot);

}  // namespace fabscope::nvml
