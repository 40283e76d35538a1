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

enum class MadClass : std::uint8_t { directed_smp = 0x81, performance = 0x04 };

enum class Attribute : std::uint16_t {
  class_port_info = 0x01,
  node_description = 0x10,
  node_info = 0x11,
  port_counters = 0x12,
  port_info = 0x15,
  port_counters_extended = 0x1d,
  port_extended_speeds_counters = 0x1f,
  port_info_extended = 0x33,
  mellanox_register = 0xff52,
  mellanox_port_info = 0xff90,
};

struct Address {
  std::uint16_t lid = 0xffff;  // permissive, for a directed route
  std::uint32_t qp = 0;
  std::uint32_t q_key = 0;
  std::uint8_t service_level = 0;
};
Address performance_address(std::uint16_t lid);
inline bool is_unicast(std::uint16_t lid) { return unicast_lid(lid).has_value(); }

Mad smp_request(const Route& route, Attribute attribute, std::uint8_t port, std::uint64_t m_key);
inline constexpr std::uint8_t kAllPorts = 0xff;  // asks for the sum over a switch's ports
Mad performance_request(Attribute attribute, std::uint8_t port);

// The two Sets. The first changes nothing but the physical state in a reply to PortInfo.
enum class PhysicalState : std::uint8_t { polling = 2, disabled = 3 };
Mad physical_state_request(const Route& route, std::uint8_t port, std::uint64_t m_key, const Mad& port_info,
                           PhysicalState state);
// Of every counter in PortCounters, or in PortCountersExtended.
Mad clear_request(Attribute attribute, std::uint8_t port, bool with_wide_errors);

// A query of one of NVIDIA's registers, of which an SMP holds the first 44 bytes.
using Register = std::array<std::uint8_t, 44>;
Mad register_request(const Route& route, std::uint64_t m_key, std::uint16_t id, const Register& index,
                     std::size_t size);
// Nothing if the firmware refused it.
std::optional<Register> decode_register(const Mad& reply);

// Only the lower half is ours: the kernel overwrites the upper.
MadClass class_of(const Mad& mad);
std::uint32_t transaction_id(const Mad& mad);
void set_transaction_id(Mad& mad, std::uint32_t id);

enum class MadStatus { ok, busy, redirect, unsupported, other };
MadStatus status_of(const Mad& reply);
// Whether `reply` is a response of the same class, attribute and port as `request`.
bool answers(const Mad& reply, const Mad& request);
// Nothing if the reply redirects by GID alone, which cannot be followed.
std::optional<Address> redirect_target(const Mad& reply);

struct NodeInfo {
  std::uint8_t type = 0;
  std::uint8_t port_count = 0;
  std::uint8_t local_port = 0;  // through which the request came in
  std::uint64_t guid = 0;
  std::uint64_t port_guid = 0;
  std::uint32_t vendor = 0;
  std::uint16_t product = 0;
};
NodeInfo decode_node_info(const Mad& reply);
std::string decode_description(const Mad& reply);

// The M_Key is in this attribute too, and is never read.
struct PortInfo {
  std::uint16_t lid = 0;
  std::uint16_t sm_lid = 0;
  bool has_extended_speeds = false;  // on a switch these two hold on port 0 only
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
