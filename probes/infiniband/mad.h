#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "graph/counters.h"
#include "probes/infiniband/readings.h"

// Management datagrams: the requests that we send, all of them Gets, and the replies' layouts.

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
  mellanox_port_info = 0xff90,
};

struct Address {
  std::uint16_t lid = 0xffff;  // permissive, for a directed route
  std::uint32_t qp = 0;
  std::uint32_t q_key = 0;
  std::uint8_t service_level = 0;
};
Address performance_address(std::uint16_t lid);

Mad smp_request(const Route& route, Attribute attribute, std::uint8_t port, std::uint64_t m_key);
Mad performance_request(Attribute attribute, std::uint8_t port);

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
};
PortInfo decode_port_info(const Mad& reply);
// FDR10 reads as QDR in PortInfo; Mellanox's own attribute tells them apart.
void add_fdr10(const Mad& reply, PortInfo& info);

struct CounterSupport {
  bool extended = false;
  bool unicast_multicast = false;
  bool extended_errors = false;
  bool xmit_wait = false;
  bool qp1_dropped = false;
};
CounterSupport decode_counter_support(const Mad& reply);
// From PortCounters and PortCountersExtended; a reply that did not come is null.
Counters decode_counters(const Mad* narrow, const Mad* wide, const CounterSupport& support);

}  // namespace fabscope::infiniband
