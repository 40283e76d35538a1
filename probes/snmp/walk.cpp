#include "probes/snmp/walk.h"

#include <charconv>

#include "base/ranges.h"

namespace fabscope::snmp {
namespace {

struct Object {
  Table table = Table::system;
  std::string_view oid;
};

constexpr Object object_of(Column column) {
  using enum Column;
  using enum Table;
  switch (column) {
    case sysDescr: return {system, "1.3.6.1.2.1.1.1"};
    case sysUpTime: return {system, "1.3.6.1.2.1.1.3"};
    case sysName: return {system, "1.3.6.1.2.1.1.5"};
    case lldpLocChassisIdSubtype: return {system, "1.0.8802.1.1.2.1.3.1"};
    case lldpLocChassisId: return {system, "1.0.8802.1.1.2.1.3.2"};
    case dot1dBaseBridgeAddress: return {system, "1.3.6.1.2.1.17.1.1"};
    case ifDescr: return {interfaces, "1.3.6.1.2.1.2.2.1.2"};
    case ifType: return {interfaces, "1.3.6.1.2.1.2.2.1.3"};
    case ifSpeed: return {interfaces, "1.3.6.1.2.1.2.2.1.5"};
    case ifPhysAddress: return {interfaces, "1.3.6.1.2.1.2.2.1.6"};
    case ifAdminStatus: return {interfaces, "1.3.6.1.2.1.2.2.1.7"};
    case ifOperStatus: return {interfaces, "1.3.6.1.2.1.2.2.1.8"};
    case ifLastChange: return {interfaces, "1.3.6.1.2.1.2.2.1.9"};
    case ifName: return {interfaces, "1.3.6.1.2.1.31.1.1.1.1"};
    case ifHighSpeed: return {interfaces, "1.3.6.1.2.1.31.1.1.1.15"};
    case ifInDiscards: return {counters, "1.3.6.1.2.1.2.2.1.13"};
    case ifInErrors: return {counters, "1.3.6.1.2.1.2.2.1.14"};
    case ifOutDiscards: return {counters, "1.3.6.1.2.1.2.2.1.19"};
    case ifHCInOctets: return {counters, "1.3.6.1.2.1.31.1.1.1.6"};
    case ifHCOutOctets: return {counters, "1.3.6.1.2.1.31.1.1.1.10"};
    case dot3StatsFCSErrors: return {frame_errors, "1.3.6.1.2.1.10.7.2.1.3"};
    case dot3StatsSymbolErrors: return {frame_errors, "1.3.6.1.2.1.10.7.2.1.18"};
    case dot3InPauseFrames: return {pauses, "1.3.6.1.2.1.10.7.10.1.3"};
    case dot3OutPauseFrames: return {pauses, "1.3.6.1.2.1.10.7.10.1.4"};
    case ieee8021PfcRequests: return {pauses, "1.3.111.2.802.1.1.21.1.1.1.2"};
    case ieee8021PfcIndications: return {pauses, "1.3.111.2.802.1.1.21.1.1.1.3"};
    case cpfcIfRequests: return {pauses, "1.3.6.1.4.1.9.9.813.1.1.1.1"};
    case cpfcIfIndications: return {pauses, "1.3.6.1.4.1.9.9.813.1.1.1.2"};
    case lldpLocPortIdSubtype: return {local_ports, "1.0.8802.1.1.2.1.3.7.1.2"};
    case lldpLocPortId: return {local_ports, "1.0.8802.1.1.2.1.3.7.1.3"};
    case lldpLocPortDesc: return {local_ports, "1.0.8802.1.1.2.1.3.7.1.4"};
    case dot1dBasePortIfIndex: return {local_ports, "1.3.6.1.2.1.17.1.4.1.2"};
    case lldpRemChassisIdSubtype: return {neighbours, "1.0.8802.1.1.2.1.4.1.1.4"};
    case lldpRemChassisId: return {neighbours, "1.0.8802.1.1.2.1.4.1.1.5"};
    case lldpRemPortIdSubtype: return {neighbours, "1.0.8802.1.1.2.1.4.1.1.6"};
    case lldpRemPortId: return {neighbours, "1.0.8802.1.1.2.1.4.1.1.7"};
    case lldpRemPortDesc: return {neighbours, "1.0.8802.1.1.2.1.4.1.1.8"};
    case lldpRemSysName: return {neighbours, "1.0.8802.1.1.2.1.4.1.1.9"};
    case lldpRemSysDesc: return {neighbours, "1.0.8802.1.1.2.1.4.1.1.10"};
    case lldpRemSysCapEnabled: return {neighbours, "1.0.8802.1.1.2.1.4.1.1.12"};
    case lldpRemManAddrIfSubtype: return {addresses, "1.0.8802.1.1.2.1.4.2.1.3"};
    case entPhysicalDescr: return {entities, "1.3.6.1.2.1.47.1.1.1.1.2"};
    case entPhysicalContainedIn: return {entities, "1.3.6.1.2.1.47.1.1.1.1.4"};
    case entPhysicalClass: return {entities, "1.3.6.1.2.1.47.1.1.1.1.5"};
    case entPhysicalName: return {entities, "1.3.6.1.2.1.47.1.1.1.1.7"};
    case entPhysicalSoftwareRev: return {entities, "1.3.6.1.2.1.47.1.1.1.1.10"};
    case entPhysicalSerialNum: return {entities, "1.3.6.1.2.1.47.1.1.1.1.11"};
    case entPhysicalMfgName: return {entities, "1.3.6.1.2.1.47.1.1.1.1.12"};
    case entPhysicalModelName: return {entities, "1.3.6.1.2.1.47.1.1.1.1.13"};
    case entAliasMappingIdentifier: return {entities, "1.3.6.1.2.1.47.1.3.2.1.2"};
    case entPhySensorType: return {sensors, "1.3.6.1.2.1.99.1.1.1.1"};
    case entPhySensorScale: return {sensors, "1.3.6.1.2.1.99.1.1.1.2"};
    case entPhySensorPrecision: return {sensors, "1.3.6.1.2.1.99.1.1.1.3"};
    case entPhySensorValue: return {sensors, "1.3.6.1.2.1.99.1.1.1.4"};
    case entPhySensorOperStatus: return {sensors, "1.3.6.1.2.1.99.1.1.1.5"};
    case entSensorType: return {sensors, "1.3.6.1.4.1.9.9.91.1.1.1.1.1"};
    case entSensorScale: return {sensors, "1.3.6.1.4.1.9.9.91.1.1.1.1.2"};
    case entSensorPrecision: return {sensors, "1.3.6.1.4.1.9.9.91.1.1.1.1.3"};
    case entSensorValue: return {sensors, "1.3.6.1.4.1.9.9.91.1.1.1.1.4"};
    case entSensorStatus: return {sensors, "1.3.6.1.4.1.9.9.91.1.1.1.1.5"};
    case jnxDomCurrentRxLaserPower: return {sensors, "1.3.6.1.4.1.2636.3.60.1.1.1.1.5"};
    case jnxDomCurrentTxLaserOutputPower: return {sensors, "1.3.6.1.4.1.2636.3.60.1.1.1.1.7"};
    case jnxDomCurrentModuleTemperature: return {sensors, "1.3.6.1.4.1.2636.3.60.1.1.1.1.8"};
    case jnxDomCurrentLaneRxLaserPower: return {sensors, "1.3.6.1.4.1.2636.3.60.1.2.1.1.6"};
    case jnxDomCurrentLaneTxLaserOutputPower: return {sensors, "1.3.6.1.4.1.2636.3.60.1.2.1.1.8"};
  }
  return {};
}

}  // namespace

std::optional<Oid> parse_oid(std::string_view text) {
  constexpr std::size_t kLongest = 128;  // by RFC 2578
  Oid parsed;
  if (text.starts_with('.')) text.remove_prefix(1);
  if (text.starts_with("iso.")) {
    parsed.push_back(1);
    text.remove_prefix(4);
  }
  for (const char* end = text.data() + text.size(); parsed.size() < kLongest;) {
    std::uint32_t part = 0;
    const auto [rest, error] = std::from_chars(text.data(), end, part);
    if (error != std::errc() || (rest != end && *rest != '.')) break;
    parsed.push_back(part);
    if (rest == end) return parsed;
    text = {rest + 1, end};
  }
  return std::nullopt;
}

const Oid& oid_of(Column column) {
  static const std::vector<Oid> kOids = [] {
    std::vector<Oid> oids;
    oids.reserve(kValues<Column>.size());
    for (const Column each : kValues<Column>) oids.push_back(parse_oid(object_of(each).oid).value());
    return oids;
  }();
  return kOids[static_cast<std::size_t>(column)];
}

Table table_of(Column column) { return object_of(column).table; }

std::vector<Column> columns_of(Table table) {
  std::vector<Column> columns;
  for (const Column column : kValues<Column>) {
    if (table_of(column) == table) columns.push_back(column);
  }
  return columns;
}

std::optional<Column> column_of(const Oid& instance) {
  static const std::map<Oid, Column> kByOid = [] {
    std::map<Oid, Column> columns;
    for (const Column column : kValues<Column>) columns[oid_of(column)] = column;
    return columns;
  }();
  auto found = kByOid.lower_bound(instance);
  if (found == kByOid.begin() || !instance.starts_with((--found)->first)) return std::nullopt;
  return found->second;
}

bool Walk::set(Column column, const Oid& instance, Value value) {
  constexpr std::size_t kLongestString = 255;  // of any of these objects
  const Table table = table_of(column);
  const std::size_t marks = table == Table::neighbours || table == Table::addresses ? 1 : 0;
  if (auto* text = std::get_if<std::string>(&value); text && text->size() > kLongestString)
    *text = text->substr(0, kLongestString);
  Rows& own = rows_[static_cast<std::size_t>(column)];
  const std::size_t before = own.size();
  own.insert_or_assign(own.end(), instance.substr(std::min(instance.size(), oid_of(column).size() + marks)),
                       std::move(value));
  return own.size() > before;
}

void Walk::spoil(Table table, std::string why) {
  for (const Column column : columns_of(table)) rows_[static_cast<std::size_t>(column)].clear();
  spoilt_.try_emplace(table, std::move(why));
}

std::size_t Walk::count(Table table) const {
  std::size_t values = 0;
  for (const Column column : kValues<Column>) values += table_of(column) == table ? rows(column).size() : 0;
  return values;
}

std::optional<std::uint64_t> Walk::number(Column column, const Oid& index) const {
  const Value* value = value_at(rows(column), index);
  if (const auto* count = std::get_if<std::uint64_t>(value)) return *count;
  const auto* whole = std::get_if<std::int64_t>(value);
  return whole && *whole >= 0 ? std::optional<std::uint64_t>(*whole) : std::nullopt;
}

std::optional<std::int64_t> Walk::integer(Column column, const Oid& index) const {
  if (const auto* whole = std::get_if<std::int64_t>(value_at(rows(column), index))) return *whole;
  const auto count = number(column, index);
  return count && *count <= INT64_MAX ? std::optional<std::int64_t>(*count) : std::nullopt;
}

std::string_view Walk::bytes(Column column, const Oid& index) const {
  const auto* text = std::get_if<std::string>(value_at(rows(column), index));
  return text ? *text : std::string_view();
}

}  // namespace fabscope::snmp
