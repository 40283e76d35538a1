#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/interned.h"
#include "base/names.h"
#include "base/shared_list.h"
#include "base/time.h"
#include "graph/counters.h"
#include "graph/fabric.h"
#include "graph/log_event.h"
#include "graph/module.h"
#include "graph/rate.h"

// What one source saw at one time: the only way in. docs/reference/snapshot.md describes each field.
// What was not read is an empty optional or an empty string, never zero.

namespace fabscope {

enum class Kind : std::uint8_t {
  network_switch,
  adapter,
  router,
  gpu,
  gpu_switch,
  bridge,
  cpu,
  aggregation_node,
  unknown,  // named as a far end, and described by no source
};
constexpr auto names(Kind) {
  return std::to_array<std::string_view>(
      {"switch", "adapter", "router", "gpu", "gpu_switch", "bridge", "cpu", "aggregation_node", "unknown"});
}

WORDS(PortState, unknown, up, init, down, disabled)
inline bool has_signal(PortState state) { return state == PortState::up || state == PortState::init; }

WORDS(DriverStatus, unknown, healthy, degraded, failed, flapping)

struct PortRef {
  Interned device;
  Interned port;

  auto operator<=>(const PortRef&) const = default;
};

struct Gauge {
  Interned name;
  double value = 0;

  bool operator==(const Gauge&) const = default;
};

// A fact for people to read, such as a link's version or a device's NUMA node.
struct Detail {
  Interned name;
  Interned value;

  auto operator<=>(const Detail&) const = default;
};
// The one that the rules know: this port's error counters are those of its whole device.
inline const Detail kSharedCounters{"counters_of", "device"};

// Two gauges that the rules know: what a tool says that both ends of the link support.
inline constexpr const char* kCouldBeWidth = "could_be_width";
inline constexpr const char* kCouldBeLaneGbps = "could_be_lane_gbps";

// Errors a bit before correction, and after it by two ways of counting. No verdict rests on the first.
inline constexpr const char* kRawBerGauge = "raw_ber";
inline constexpr const char* kEffectiveBerGauge = "effective_ber";
inline constexpr const char* kSymbolBerGauge = "symbol_ber";

// A port's gauge: when its state last changed, in seconds on the clock of `clock_us`.
inline constexpr const char* kLastChangeGauge = "last_change_s";

// A port's FEC histogram has at most so many bins.
inline constexpr std::size_t kMostFecBins = 32;

// An NVLink port whose name starts so leads to the GPU's own processor, and not to the other GPUs.
inline constexpr std::string_view kC2cPort = "c2c";

// A driver flag that starts so is about all of a host's GPUs, as when their fabric manager is dead.
inline constexpr std::string_view kFabricFlag = "fabric ";

// An id that starts so is of a device that a filtered dump knows only by its description.
inline constexpr std::string_view kByName = "name:";
// An id that starts so stands in for a device too broken to give its own. It is forgotten once unseen.
inline constexpr std::string_view kStandIn = "lost:";

struct Port {
  Fabric fabric = Fabric::infiniband;
  Interned port;
  PortState state = PortState::unknown;
  std::optional<PortRef> remote;
  Interned label;
  Rate rate;       // of receiving, where the directions differ
  Rate tx_rate;    // only where they differ
  Rate enabled;    // the best that this port has enabled
  Rate supported;  // only where it is more than enabled
  Interned speed;  // the source's name for the lane rate, kept even if we do not know it
  Counters counters;
  Counters recent_rises;  // measured by the source itself, between two samples of its own
  bool counters_unread = false;
  bool expected = false;
  std::optional<std::uint16_t> lid;  // of InfiniBand; a switch's ports share one
  std::optional<bool> idle;
  DriverStatus driver_status = DriverStatus::unknown;
  std::vector<std::string> driver_flags;
  std::vector<Gauge> gauges;
  std::optional<Time> sampled_at;
  SharedList<Detail> details;
  std::optional<std::uint64_t> clock_us;  // the source's own clock when it counted; its origin is any
  std::vector<Module> module;             // one at most; an optional would grow every port by half
  // Totals of the codewords in which FEC corrected 0, 1, 2... symbols. The last is the most that the code
  // can.
  std::vector<std::uint64_t> fec_bins;

  bool operator==(const Port&) const = default;
};

// Nothing for a number that no single port can have: 0 is none yet, and the highest are for multicast.
inline std::optional<std::uint16_t> unicast_lid(std::optional<std::uint64_t> number) {
  return number > 0U && number < 0xc000U ? std::optional(static_cast<std::uint16_t>(*number)) : std::nullopt;
}

// A SHARP aggregation node, or a router that is built into a switch. No cable leads to it.
bool is_inside_switch(Kind kind, std::string_view name);

// The chips of a multi-plane switch are called "MF0;leaf1:Q3400_RA/U1" to ".../U4". This is what they share,
// or empty for another name.
std::string_view chassis_of(std::string_view name);

// Where a GPU is in a rack whose NVLinks join several hosts.
struct Placement {
  Interned domain;                    // the GPUs that have the same one reach each other
  Interned chassis;                   // the rack's serial number
  std::optional<std::uint16_t> slot;  // among all of its trays
  std::optional<std::uint16_t> tray;  // among its compute trays

  auto operator<=>(const Placement&) const = default;
};
// Takes from `other` what it lacks.
Placement or_else(Placement placement, const Placement& other);

struct Device {
  Interned id;
  Kind kind = Kind::unknown;
  Interned name;
  Interned host;
  Interned model;
  Interned vendor;  // stands in for the model where a format has none
  std::vector<Interned> aliases;
  std::vector<Port> ports;
  std::vector<Detail> details;
  Placement placement;

  bool operator==(const Device&) const = default;
};

// Something that the source tried to read and could not.
struct Failure {
  std::string code;
  std::string text;
  std::string device;
  std::string port;

  auto operator<=>(const Failure&) const = default;
};
// A port through which the source looks is down.
inline constexpr std::string_view kOwnPortDown = "own_port_down";
// The ports of an Ethernet switch were to be read, and were not.
inline constexpr const char* kSwitchUnread = "switch_unread";
// A switch's port has carried traffic, and has lately gone down. The rules drop this where it has a link.
inline constexpr const char* kWentDown = "went_down";

// Hardware that a probe sees, and can neither judge nor call unused. The rules drop such a failure where the
// device has a link to be judged by, or where the site has stated that it is meant.
inline constexpr const char* kNoDriver = "no_driver";
inline constexpr const char* kNoWorkingPort = "no_working_port";
inline constexpr const char* kNoBridge = "no_bridge";
// The same, but nothing excuses it.
inline constexpr const char* kUnknownFormat = "unknown_format";

// The first four are SMInfo's. A port is `silent` if it says that it has a manager, which does not answer.
WORDS(ManagerState, inactive, discovering, standby, master, silent)

// An InfiniBand subnet manager. Its SM_Key is never read.
struct Manager {
  PortRef port;  // "0" on a switch
  ManagerState state = ManagerState::silent;
  std::optional<int> priority;
  std::uint64_t activity = 0;  // how many SMPs it has sent
  Time active_at;              // when that was last seen to move; the engine sets this

  bool operator==(const Manager&) const = default;
};

// One whose managers were looked for. If it lists none, it has none.
struct Subnet {
  PortRef seen_from;  // empty in a dump
  std::vector<Manager> managers;

  bool operator==(const Subnet&) const = default;
};

// How a source learns of changes between its snapshots, from the slowest way to the fastest.
WORDS(EventWay, none, polling, log, subscription, kernel)

struct Snapshot {
  std::string source;
  Time time;
  std::optional<Duration> interval;
  bool complete = true;
  bool lists_down_ports = true;
  bool simulated = false;
  std::string boot_id;
  std::optional<Duration> uptime;
  std::vector<PortRef> seen_from;  // the source's own ports, one for each subnet swept
  std::vector<Failure> failures;
  std::vector<Device> devices;
  std::string host;  // that reports on itself, where the source says so; ask `host_of`
  std::vector<Subnet> subnets;
  EventWay events = EventWay::none;
  // It has only the state and rate of the ports that it lists. All else stands as its source last saw it.
  bool partial = false;
  std::vector<LogEvent> logged;  // since the source's last snapshot, the oldest first

  bool operator==(const Snapshot&) const = default;
};

// The host that says this of itself; empty for a look at a subnet. Where the snapshot does not state it, a
// name PROBE@HOST does, unless the content is plainly a subnet's.
std::string host_of(const Snapshot& snapshot);

// Whether this is a host's probe saying that it has nothing to read.
bool is_absent_hardware(const Snapshot& snapshot);

bool has_ports(const Snapshot& snapshot);

// The probe that reads a host's kernel log. Its snapshots list no hardware.
inline constexpr std::string_view kKernelLog = "kernel-log";
bool is_log(const Snapshot& snapshot);

// Their ids. Two looks that share none are at different subnets.
std::set<std::string_view> switches_of(const Snapshot& snapshot);
bool share_a_switch(const Snapshot& a, const Snapshot& b);

// Port 2 sorts before port 10.
bool port_less(std::string_view a, std::string_view b);

// These search by halving, so they need the order that `normalize` gives. Null if absent.
const Device* find_device(const Snapshot& snapshot, std::string_view id);
const Port* find_port(const Device& device, Fabric fabric, std::string_view port);
const Port* find_port(const Snapshot& snapshot, Fabric fabric, const PortRef& where);

// Equal for two normalized snapshots that report the same thing: it tells a repeat from a rival.
std::uint64_t digest(const Snapshot& snapshot);

}  // namespace fabscope
