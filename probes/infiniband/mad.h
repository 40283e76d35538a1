#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/counters.h"
#include "probes/infiniband/readings.h"

// Management datagrams: the requests that we send, and the replies' layouts. A sweep sends only Gets.

namespace fabscope::infiniband {

using Mad = std::array<std::uint8_t, 256>;

// The output port at each hop of a directed route, one byte a hop.
using Route = std::basic_string<std::uint8_t>;
inline constexpr std::size_t kMaxHops = 63;

enum class MadClass : std::uint8_t {
  routed_smp = 0x01,
  administration = 0x03,
  performance = 0x04,
  vendor = 0x0a,  // NVIDIA's
  directed_smp = 0x81
};

enum class Attribute : std::uint16_t {
  class_port_info = 0x01,
  notice = 0x02,
  inform_info = 0x03,
  node_description = 0x10,
  node_info = 0x11,
  port_counters = 0x12,
  switch_info = 0x12,
  port_info = 0x15,
  partition_table = 0x16,
  forwarding_table = 0x19,
  port_counters_extended = 0x1d,
  hierarchy_info = 0x1e,
  port_extended_speeds_counters = 0x1f,
  sm_info = 0x20,
  port_info_extended = 0x33,
  port_state_table = 0x34,
  vendor_register = 0x51,
  mellanox_adaptive_groups = 0xff21,
  mellanox_register = 0xff52,
  mellanox_port_info = 0xff90,
};

// Of a full member of the default partition.
inline constexpr std::uint16_t kDefaultPKey = 0xffff;
using PartitionTable = std::vector<std::uint16_t>;
// Where a port has that partition, as a full member if it can.
std::optional<std::size_t> p_key_index(const PartitionTable& table, std::uint16_t p_key);

struct Address {
  std::uint16_t lid = 0xffff;  // permissive, for a directed route
  std::uint32_t qp = 0;
  std::uint32_t q_key = 0;
  std::uint8_t service_level = 0;
  std::uint16_t p_key = kDefaultPKey;  // SMPs have none
};
// Of a counter agent, or of the SA.
Address general_address(std::uint16_t lid);
inline bool is_unicast(std::uint16_t lid) { return unicast_lid(lid).has_value(); }

// The modifier is a port's number, or a table's block.
Mad smp_request(const Route& route, Attribute attribute, std::uint32_t modifier, std::uint64_t m_key);
Mad routed_smp_request(Attribute attribute, std::uint64_t m_key);
inline constexpr std::uint8_t kAllPorts = 0xff;  // asks for the sum over a switch's ports
Mad performance_request(Attribute attribute, std::uint8_t port);

// The only Set that monitoring sends. It asks the SA to pass on trap 128, a switch's word of a changed port.
Mad subscription_request(bool subscribe);
// Whether it asks something of us, as the SA's Reports do.
bool is_request(const Mad& mad);
bool is_report(const Mad& mad);
Mad report_response(Mad report);
// The switch's LID. Nothing unless it is a well-formed Report of trap 128.
std::optional<std::uint16_t> decode_link_trap(const Mad& report);

// The Sets of `fabscope port`. The first changes nothing but the physical state in a reply to PortInfo.
enum class PhysicalState : std::uint8_t { polling = 2, disabled = 3 };
Mad physical_state_request(const Route& route, std::uint8_t port, std::uint64_t m_key, const Mad& port_info,
                           PhysicalState state, bool has_extended_speeds);
// Of every counter in PortCounters, or in PortCountersExtended.
Mad clear_request(Attribute attribute, std::uint8_t port, bool with_wide_errors);

// A query of one of NVIDIA's registers, of which an SMP holds the first 44 bytes.
using Register = std::array<std::uint8_t, 44>;
Mad register_request(const Route& route, std::uint64_t m_key, std::uint16_t id, const Register& index,
                     std::size_t size);
// The same by LID, in the vendor's class.
Mad vendor_register_request(std::uint16_t id, const Register& index);
// Of either. Nothing if the firmware refused it.
std::optional<Register> decode_register(const Mad& reply);

MadClass class_of(const Mad& mad);
Attribute attribute_of(const Mad& mad);
Route route_of(const Mad& directed_smp);
// The M_Key, PM_Key or VS_Key, as the class has it.
void set_key(Mad& request, std::uint64_t key);
// Only the lower half is ours: the kernel overwrites the upper.
std::uint32_t transaction_id(const Mad& mad);
void set_transaction_id(Mad& mad, std::uint32_t id);

enum class MadStatus { ok, busy, redirect, unsupported, other };
MadStatus status_of(const Mad& reply);
// Whether `reply` is a response of the same class, attribute and port as `request`.
bool answers(const Mad& reply, const Mad& request);
// Nothing if the reply redirects by GID alone, which cannot be followed.
std::optional<Address> redirect_target(const Mad& reply);

inline constexpr std::uint32_t kNvidia = 0x2c9;

struct NodeInfo {
  std::uint8_t type = 0;
  std::uint8_t port_count = 0;
  std::uint8_t local_port = 0;  // through which the request came in
  std::uint64_t guid = 0;
  std::uint64_t port_guid = 0;
  std::uint32_t vendor = 0;
  std::uint16_t product = 0;
  std::uint16_t partition_slots = 0;
};
NodeInfo decode_node_info(const Mad& reply);
std::string decode_description(const Mad& reply);

// From a block of HierarchyInfo.
struct Hierarchy {
  std::string label;  // what the front panel calls the port; empty if this block does not say
  unsigned last_block = 0;
};
Hierarchy decode_hierarchy(const Mad& reply);

// An SMP's payload, as of a block of a table.
using Block = std::array<std::uint8_t, 64>;
Block decode_block(const Mad& reply);
std::vector<std::uint16_t> decode_partition_keys(const Mad& reply);
// The highest LID in the switch's linear forwarding table.
std::uint16_t decode_table_top(const Mad& switch_info);

// All but the SM_Key, which is never read. Its port is left for the caller.
Manager decode_sm_info(const Mad& reply);

// The M_Key is in this attribute too, and is never read.
struct PortInfo {
  std::uint16_t lid = 0;
  std::uint16_t sm_lid = 0;
  std::uint8_t sm_service_level = 0;
  bool is_sm = false;
  bool has_state_table = false;
  bool has_vendor_class = false;
  bool has_hierarchy = false;
  bool has_extended_speeds = false;  // on a switch, all up to here and the next hold on port 0 only
  bool has_extended_speeds2 = false;
  PortState state = PortState::unknown;
  RateMasks active;
  RateMasks enabled;
  RateMasks supported;
  std::uint8_t logical = 0;  // the two states as they came
  std::uint8_t physical = 0;
  bool operator==(const PortInfo&) const = default;
};
PortInfo decode_port_info(const Mad& reply);
// The extended speed fields are only defined where the managing port says that it has them.
void drop_undefined_speeds(PortInfo& info, const PortInfo& managing);
// FDR10 reads as QDR in PortInfo; Mellanox's own attribute tells them apart.
void add_fdr10(const Mad& reply, PortInfo& info);

struct CounterSupport {
  bool extended = false;
  bool unicast_multicast = false;
  bool extended_errors = false;
  bool xmit_wait = false;
  bool qp1_dropped = false;
  bool rs_fec = false;
  bool all_ports = false;  // it takes kAllPorts
};
CounterSupport decode_counter_support(const Mad& reply);
// From PortCounters and PortCountersExtended; a reply that did not come is null.
Counters decode_counters(const Mad* narrow, const Mad* wide, const CounterSupport& support);

// The part of a reply to PortCounters that holds its values, and a reply made of that.
using NarrowValues = std::array<std::uint8_t, 44>;
NarrowValues narrow_values(const Mad& reply);
Mad narrow_reply(const NarrowValues& values);

// From PortInfoExtended and PortExtendedSpeedsCounters. A counter that is pinned is left out.
struct FecCounts {
  Counters counters;
  std::vector<std::uint64_t> by_lane;  // corrected symbols or blocks
};
FecCounts decode_fec(const Mad& info, const Mad& counts, const CounterSupport& support, std::size_t lanes);

}  // namespace fabscope::infiniband
