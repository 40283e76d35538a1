#include "probes/infiniband/mad.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace fabscope::infiniband {
namespace {

// Byte offsets. The payload starts at one place in all classes but the SA's.
constexpr std::size_t kClass = 1;
constexpr std::size_t kMethod = 3;
constexpr std::size_t kStatus = 4;
constexpr std::size_t kHopCount = 7;
constexpr std::size_t kTransactionLow = 12;
constexpr std::size_t kAttribute = 16;
constexpr std::size_t kModifier = 20;
constexpr std::size_t kMKey = 24;
constexpr std::size_t kDirectedLids = 32;
constexpr std::size_t kPayload = 64;
constexpr std::size_t kInitialPath = 128;
constexpr std::size_t kAdministrationPayload = 56;
constexpr std::size_t kVendorRegister = 36;  // after the VS_Key and the block's number

constexpr std::uint8_t kGet = 0x01;
constexpr std::uint8_t kSet = 0x02;
constexpr std::uint8_t kReport = 0x06;
constexpr std::uint8_t kResponse = 0x80;
constexpr std::uint8_t kGetResponse = kGet | kResponse;
constexpr std::uint16_t kLinkStateTrap = 128;

std::uint64_t get(const Mad& mad, std::size_t offset, std::size_t bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes; ++i) value = value << 8 | mad[offset + i];
  return value;
}

void put(Mad& mad, std::size_t offset, std::size_t bytes, std::uint64_t value) {
  for (std::size_t i = bytes; i-- > 0; value >>= 8) mad[offset + i] = static_cast<std::uint8_t>(value);
}

// A payload field by its offset and width in bits, as the specification gives them.
template <class T = std::uint64_t>
T field(const Mad& mad, std::size_t offset, std::size_t bits) {
  const std::size_t bytes = (offset % 8 + bits + 7) / 8;
  const std::uint64_t value = get(mad, kPayload + offset / 8, bytes) >> (bytes * 8 - offset % 8 - bits);
  return static_cast<T>(bits == 64 ? value : value & ((std::uint64_t{1} << bits) - 1));
}

// For a field within one byte.
void set_field(Mad& mad, std::size_t offset, std::size_t bits, unsigned value) {
  const unsigned shift = 8 - offset % 8 - bits;
  std::uint8_t& byte = mad[kPayload + offset / 8];
  byte = static_cast<std::uint8_t>((byte & ~(((1U << bits) - 1) << shift)) | value << shift);
}

Mad get_request(MadClass mad_class, Attribute attribute) {
  Mad mad{1, static_cast<std::uint8_t>(mad_class), 1, kGet};
  put(mad, kAttribute, 2, static_cast<std::uint16_t>(attribute));
  return mad;
}

struct CounterLayout {
  Counter counter;
  std::size_t narrow;  // offset in PortCounters
  std::size_t wide;    // offset in PortCountersExtended
};

constexpr std::size_t kFirstUnicast = 320;
constexpr std::size_t kFirstWideError = 576;
constexpr std::array<CounterLayout, 22> kCounterLayouts{{
    {Counter::symbol_errors, 32, 576},
    {Counter::link_recoveries, 48, 640},
    {Counter::link_downs, 56, 704},
    {Counter::rcv_errors, 64, 768},
    {Counter::rcv_remote_errors, 80, 832},
    {Counter::rcv_relay_errors, 96, 896},
    {Counter::xmit_discards, 112, 960},
    {Counter::xmit_constraint_errors, 128, 1024},
    {Counter::rcv_constraint_errors, 136, 1088},
    {Counter::link_integrity_errors, 152, 1152},
    {Counter::buffer_overruns, 156, 1216},
    {Counter::vl15_dropped, 176, 1280},
    {Counter::xmit_wait, 320, 1344},
    {Counter::qp1_dropped, 160, 1408},
    {Counter::tx_bytes, 192, 64},
    {Counter::rx_bytes, 224, 128},
    {Counter::tx_packets, 256, 192},
    {Counter::rx_packets, 288, 256},
    {Counter::tx_unicast_packets, 0, 320},
    {Counter::rx_unicast_packets, 0, 384},
    {Counter::tx_multicast_packets, 0, 448},
    {Counter::rx_multicast_packets, 0, 512},
}};

}  // namespace

std::optional<std::size_t> p_key_index(const PartitionTable& table, std::uint16_t p_key) {
  constexpr int kFull = 0x8000;
  for (const int wanted : {p_key | kFull, p_key & ~kFull}) {
    if (const auto found = std::ranges::find(table, wanted); found != table.end())
      return found - table.begin();
  }
  return std::nullopt;
}

Address general_address(std::uint16_t lid) { return {.lid = lid, .qp = 1, .q_key = 0x80010000}; }

Mad smp_request(const Route& route, Attribute attribute, std::uint32_t modifier, std::uint64_t m_key) {
  Mad mad = get_request(MadClass::directed_smp, attribute);
  mad[kHopCount] = static_cast<std::uint8_t>(route.size());
  put(mad, kModifier, 4, modifier);
  put(mad, kMKey, 8, m_key);
  put(mad, kDirectedLids, 4, 0xffffffff);
  std::copy_n(route.begin(), std::min(route.size(), kMaxHops), mad.begin() + kInitialPath + 1);
  return mad;
}

Mad routed_smp_request(Attribute attribute, std::uint64_t m_key) {
  Mad mad = get_request(MadClass::routed_smp, attribute);
  put(mad, kMKey, 8, m_key);
  return mad;
}

Mad subscription_request(bool subscribe) {
  constexpr std::size_t kInfo = kAdministrationPayload;
  Mad mad = get_request(MadClass::administration, Attribute::inform_info);
  mad[2] = 2;  // the class's version
  mad[kMethod] = kSet;
  put(mad, kInfo + 16, 2, 0xffff);  // from any LID
  mad[kInfo + 22] = 1;              // a generic trap
  mad[kInfo + 23] = subscribe ? 1 : 0;
  put(mad, kInfo + 24, 2, 0xffff);  // of any type
  put(mad, kInfo + 26, 2, kLinkStateTrap);
  put(mad, kInfo + 28, 4, 1 << 8 | 19);  // to QP 1, which answers within 2 s
  put(mad, kInfo + 33, 3, 0xffffff);     // from any kind of node
  return mad;
}

bool is_request(const Mad& mad) { return (mad[kMethod] & kResponse) == 0; }

bool is_report(const Mad& mad) {
  return class_of(mad) == MadClass::administration && mad[kMethod] == kReport;
}

Mad report_response(Mad report) {
  report[kMethod] |= kResponse;
  return report;
}

std::optional<std::uint16_t> decode_link_trap(const Mad& report) {
  constexpr std::size_t kNotice = kAdministrationPayload;
  const bool is_generic = (report[kNotice] & 0x80) != 0;
  if (attribute_of(report) != Attribute::notice || !is_generic ||
      get(report, kNotice + 4, 2) != kLinkStateTrap)
    return std::nullopt;
  const auto named = unicast_lid(get(report, kNotice + 10, 2));
  return named ? named : unicast_lid(get(report, kNotice + 6, 2));  // its issuer
}

Mad performance_request(Attribute attribute, std::uint8_t port) {
  Mad mad = get_request(MadClass::performance, attribute);
  mad[kPayload + 1] = port;
  return mad;
}

Mad physical_state_request(const Route& route, std::uint8_t port, std::uint64_t m_key, const Mad& port_info,
                           PhysicalState state, bool has_extended_speeds) {
  // Without this bit, the port takes the sender for one that knows no speed above QDR.
  constexpr std::uint32_t kKnowsExtendedSpeeds = 1U << 31;
  Mad mad = smp_request(route, Attribute::port_info, port | (has_extended_speeds ? kKnowsExtendedSpeeds : 0),
                        m_key);
  mad[kMethod] = kSet;
  std::copy_n(port_info.begin() + kPayload, 64, mad.begin() + kPayload);
  // A Set with an invalid LID or master's LID is refused. This stand-in is ibportstate's.
  for (const std::size_t lid : {kPayload + 16, kPayload + 18}) {
    if (get(mad, lid, 2) == 0 || get(mad, lid, 2) == 0xffff) put(mad, lid, 2, 0x1234);
  }
  // Zero means "as it is" for the enabled widths and speeds, the logical state and the state after a down.
  // The last is ClientReregister.
  for (const auto& [offset, bits] :
       {std::pair(232, 8), std::pair(260, 4), std::pair(268, 4), std::pair(284, 4), std::pair(507, 5),
        std::pair(453, 3), std::pair(408, 1)})
    set_field(mad, offset, bits, 0);
  set_field(mad, 264, 4, static_cast<unsigned>(state));
  return mad;
}

Mad clear_request(Attribute attribute, std::uint8_t port, bool with_wide_errors) {
  Mad mad = performance_request(attribute, port);
  mad[kMethod] = kSet;
  if (attribute == Attribute::port_counters) {
    put(mad, kPayload + 2, 2, 0xffff);
    mad[kPayload + 18] = 0x03;  // XmitWait and QP1Dropped
  } else {
    put(mad, kPayload + 2, 2, 0xff);
    if (with_wide_errors) put(mad, kPayload + 4, 4, 0x3fff);
  }
  return mad;
}

// An operation, which is a query, and then the register; each after its type and its length in words.
Mad register_request(const Route& route, std::uint64_t m_key, std::uint16_t id, const Register& index,
                     std::size_t size) {
  constexpr std::uint64_t kOperation = 1;
  constexpr std::uint64_t kRegister = 3;
  Mad mad = smp_request(route, Attribute::mellanox_register, 0, m_key);
  put(mad, kPayload, 2, kOperation << 11 | 4);
  put(mad, kPayload + 4, 2, id);
  put(mad, kPayload + 6, 2, 0x0101);
  put(mad, kPayload + 16, 2, kRegister << 11 | (1 + size / 4));
  std::copy(index.begin(), index.end(), mad.begin() + kPayload + 20);
  return mad;
}

Mad vendor_register_request(std::uint16_t id, const Register& index) {
  Mad mad = get_request(MadClass::vendor, Attribute::vendor_register);
  put(mad, kModifier, 4, id);
  std::copy(index.begin(), index.end(), mad.begin() + kVendorRegister);
  return mad;
}

std::optional<Register> decode_register(const Mad& reply) {
  const bool is_smp = class_of(reply) != MadClass::vendor;
  const bool is_response = field(reply, 48, 1) == 1;
  if (is_smp && (!is_response || field(reply, 17, 7) != 0)) return std::nullopt;
  Register contents{};
  std::copy_n(reply.begin() + (is_smp ? kPayload + 20 : kVendorRegister), contents.size(), contents.begin());
  return contents;
}

Attribute attribute_of(const Mad& mad) { return static_cast<Attribute>(get(mad, kAttribute, 2)); }

Route route_of(const Mad& directed_smp) {
  return {&directed_smp[kInitialPath + 1], std::min<std::size_t>(directed_smp[kHopCount], kMaxHops)};
}

void set_key(Mad& request, std::uint64_t key) { put(request, kMKey, 8, key); }

MadClass class_of(const Mad& mad) { return static_cast<MadClass>(mad[kClass]); }

std::uint32_t transaction_id(const Mad& mad) {
  return static_cast<std::uint32_t>(get(mad, kTransactionLow, 4));
}

void set_transaction_id(Mad& mad, std::uint32_t id) { put(mad, kTransactionLow, 4, id); }

MadStatus status_of(const Mad& reply) {
  constexpr std::uint64_t kDirectionBit = 0x8000;
  const bool directed = class_of(reply) == MadClass::directed_smp;
  const std::uint64_t status = get(reply, kStatus, 2) & (directed ? ~kDirectionBit : ~std::uint64_t{0});
  if (status == 0) return MadStatus::ok;
  if ((status & 1) != 0) return MadStatus::busy;
  if ((status & 2) != 0) return MadStatus::redirect;
  const std::uint64_t code = status & 0x1c;
  return code == 0x04 || code == 0x08 || code == 0x0c ? MadStatus::unsupported : MadStatus::other;
}

bool answers(const Mad& reply, const Mad& request) {
  if (reply[kClass] != request[kClass] || reply[kMethod] != kGetResponse) return false;
  if (status_of(reply) != MadStatus::ok) return true;
  const bool selects_port = class_of(request) == MadClass::performance && request[kPayload + 1] != 0;
  return get(reply, kAttribute, 2) == get(request, kAttribute, 2) &&
         (!selects_port || reply[kPayload + 1] == request[kPayload + 1]);
}

std::optional<Address> redirect_target(const Mad& reply) {
  const auto p_key = field<std::uint16_t>(reply, 240, 16);
  const Address target{field<std::uint16_t>(reply, 224, 16), field<std::uint32_t>(reply, 264, 24),
                       field<std::uint32_t>(reply, 288, 32), field<std::uint8_t>(reply, 200, 4),
                       (p_key & 0x7fff) != 0 ? p_key : kDefaultPKey};
  return target.lid != 0 ? std::optional(target) : std::nullopt;
}

NodeInfo decode_node_info(const Mad& reply) {
  return {.type = field<std::uint8_t>(reply, 16, 8),
          .port_count = field<std::uint8_t>(reply, 24, 8),
          .local_port = field<std::uint8_t>(reply, 288, 8),
          .guid = field(reply, 96, 64),
          .port_guid = field(reply, 160, 64),
          .vendor = field<std::uint32_t>(reply, 296, 24),
          .product = field<std::uint16_t>(reply, 240, 16),
          .partition_slots = field<std::uint16_t>(reply, 224, 16)};
}

Block decode_block(const Mad& reply) {
  Block block{};
  std::copy_n(reply.begin() + kPayload, block.size(), block.begin());
  return block;
}

std::vector<std::uint16_t> decode_partition_keys(const Mad& reply) {
  std::vector<std::uint16_t> keys;
  for (std::size_t offset = 0; offset < 512; offset += 16) {
    if (field(reply, offset + 1, 15) != 0) keys.push_back(field<std::uint16_t>(reply, offset, 16));
  }
  return keys;
}

std::uint16_t decode_table_top(const Mad& switch_info) { return field<std::uint16_t>(switch_info, 48, 16); }

Manager decode_sm_info(const Mad& reply) {
  return {.state = manager_state(field(reply, 164, 4)),
          .priority = field<int>(reply, 160, 4),
          .activity = field(reply, 128, 32)};
}

std::string decode_description(const Mad& reply) {
  const auto* begin = reply.data() + kPayload;
  return {begin, std::find(begin, begin + 64, 0)};
}

// A template's GUID says what the selector of each level means. These two are of NVIDIA's switches.
Hierarchy decode_hierarchy(const Mad& reply) {
  constexpr std::uint64_t kNdr = 3;
  constexpr std::uint64_t kXdr = 4;
  constexpr std::size_t kMostLevels = 13;
  Hierarchy hierarchy{.last_block = field<unsigned>(reply, 72, 8)};
  std::map<std::uint64_t, std::uint64_t> levels;
  for (std::size_t i = 0; i < std::min(field<std::size_t>(reply, 80, 4), kMostLevels); ++i) {
    // No label is better than one from a layout that we misread.
    if (!levels.emplace(field(reply, 96 + 32 * i, 8), field(reply, 104 + 32 * i, 24)).second)
      return hierarchy;
  }
  if (field(reply, 0, 64) == kNdr && levels.contains(3) && levels.contains(2) && levels.contains(1)) {
    hierarchy.label = fmt::format("{}/{}/{}", levels[3], levels[2], levels[1]);  // chip, cage and port
    if (levels.contains(0)) hierarchy.label += fmt::format("/{}", levels[0]);    // split
  } else if (field(reply, 0, 64) == kXdr && levels.contains(3) && levels.contains(4)) {
    hierarchy.label = fmt::format("sw{}p{}", levels[3], levels[4]);
    if (levels.contains(5)) hierarchy.label += fmt::format("s{}", levels[5]);
  }
  return hierarchy;
}

PortInfo decode_port_info(const Mad& reply) {
  constexpr std::uint64_t kNoExtendedEnabled = 30;
  const std::uint64_t capabilities = field(reply, 160, 32);
  const std::uint64_t capabilities2 = (capabilities & 0x8000) != 0 ? field(reply, 480, 16) : 0;
  const std::uint64_t extended_enabled = field(reply, 507, 5);
  return {
      .lid = field<std::uint16_t>(reply, 128, 16),
      .sm_lid = field<std::uint16_t>(reply, 144, 16),
      .sm_service_level = field<std::uint8_t>(reply, 292, 4),
      .is_sm = (capabilities & 0x2) != 0,
      .has_state_table = (capabilities2 & 0x8) != 0,
      .has_vendor_class = (capabilities & 0x100000) != 0,
      .has_hierarchy = (capabilities & 0x80000000) != 0,
      .has_extended_speeds = (capabilities & 0x4000) != 0,
      .has_extended_speeds2 = (capabilities2 & 0x800) != 0,
      .state = port_state(field(reply, 260, 4), field(reply, 264, 4)),
      .active = {field(reply, 248, 8), {field(reply, 280, 4), field(reply, 496, 4), field(reply, 449, 2)}},
      .enabled = {field(reply, 232, 8),
                  {field(reply, 284, 4), extended_enabled == kNoExtendedEnabled ? 0 : extended_enabled,
                   field(reply, 453, 3)}},
      .supported = {field(reply, 240, 8), {field(reply, 256, 4), field(reply, 500, 4), field(reply, 451, 2)}},
      .logical = field<std::uint8_t>(reply, 260, 4),
      .physical = field<std::uint8_t>(reply, 264, 4)};
}

void drop_undefined_speeds(PortInfo& info, const PortInfo& managing) {
  for (RateMasks* masks : {&info.active, &info.enabled, &info.supported}) {
    if (!managing.has_extended_speeds) masks->speeds.extended = 0;
    if (!managing.has_extended_speeds2) masks->speeds.extended2 = 0;
  }
}

void add_fdr10(const Mad& reply, PortInfo& info) {
  info.supported.speeds.fdr10 = (field(reply, 56, 8) & 1) != 0;
  info.enabled.speeds.fdr10 = (field(reply, 88, 8) & 1) != 0;
  info.active.speeds.fdr10 = (field(reply, 120, 8) & 1) != 0;
}

CounterSupport decode_counter_support(const Mad& reply) {
  const auto has = [mask = field(reply, 16, 16)](int bit) { return (mask >> bit & 1) != 0; };
  const bool extended = has(9) || has(10);
  return {.extended = extended,
          .unicast_multicast = has(9),
          .extended_errors = extended && (field(reply, 32, 27) & 2) != 0,
          .xmit_wait = has(12),
          .qp1_dropped = has(15),
          .rs_fec = has(14),
          .all_ports = has(8)};
}

Counters decode_counters(const Mad* narrow, const Mad* wide, const CounterSupport& support) {
  Counters counters;
  for (const auto& [counter, narrow_at, wide_at] : kCounterLayouts) {
    if (counter == Counter::xmit_wait && !support.xmit_wait) continue;
    if (counter == Counter::qp1_dropped && !support.qp1_dropped) continue;
    const bool is_error_field = wide_at >= kFirstWideError;
    const bool in_wide = is_error_field             ? support.extended_errors
                         : wide_at >= kFirstUnicast ? support.unicast_multicast
                                                    : support.extended;
    const bool in_narrow = narrow_at != 0 && (is_error_field || !in_wide);
    // With half of what makes a value it would jump from sweep to sweep, so it is left unread.
    if ((in_wide && !wide) || (in_narrow && !narrow)) continue;
    const auto count = combine_counter(
        counter, in_narrow ? std::optional(field(*narrow, narrow_at, narrow_bits(counter))) : std::nullopt,
        in_wide ? std::optional(field(*wide, wide_at, 64)) : std::nullopt);
    if (count) counters.set(counter, *count);
  }
  return counters;
}

NarrowValues narrow_values(const Mad& reply) {
  NarrowValues values{};
  std::copy_n(reply.begin() + kPayload, values.size(), values.begin());
  return values;
}

Mad narrow_reply(const NarrowValues& values) {
  Mad reply{};
  std::copy(values.begin(), values.end(), reply.begin() + kPayload);
  return reply;
}

FecCounts decode_fec(const Mad& info, const Mad& counts, const CounterSupport& support, std::size_t lanes) {
  constexpr std::size_t kMostLanes = 12;
  const std::uint64_t mode = field(info, 32, 16);
  const bool fire_code = mode == 1;
  FecCounts fec;
  // From 8 on they are NVIDIA's own, of which 12 is no Reed-Solomon.
  const bool reed_solomon = (mode >= 2 && mode <= 4) || (mode >= 8 && mode <= 14 && mode != 12);
  if (!fire_code && !(support.rs_fec && reed_solomon)) return fec;
  lanes = std::min(lanes, kMostLanes);
  for (std::size_t lane = 0; lane < lanes; ++lane) fec.by_lane.push_back(field(counts, 352 + 32 * lane, 32));
  const auto add_up = [&](Counter counter, std::size_t offset, std::size_t fields) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < fields; ++i) {
      if (field(counts, offset + 32 * i, 32) == UINT32_MAX) return;
      sum += field(counts, offset + 32 * i, 32);
    }
    fec.counters.set(counter, {sum});
  };
  add_up(Counter::fec_corrected_blocks, fire_code ? 352 : 1120, fire_code ? lanes : 1);
  add_up(Counter::fec_uncorrected_blocks, fire_code ? 736 : 1152, fire_code ? lanes : 1);
  if (!fire_code) add_up(Counter::fec_corrected_symbols, 1184, 1);
  return fec;
}

}  // namespace fabscope::infiniband
