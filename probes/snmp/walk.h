#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/names.h"

// The MIB objects that fabscope reads, and what one switch gave for them, live or in a file.

namespace fabscope::snmp {

// A string of sub-identifiers compares as OIDs do, and a row's index fits in it without an allocation.
using Oid = std::u32string;
// Of "1.3.6", ".1.3.6" or "iso.3.6".
std::optional<Oid> parse_oid(std::string_view text);

// Columns that are asked for together, and are read whole or not at all. In the order of asking.
WORDS(Table, system, interfaces, counters, frame_errors, pauses, local_ports, neighbours, addresses, entities,
      sensors)

WORDS(Column, sysDescr, sysUpTime, sysName, lldpLocChassisIdSubtype, lldpLocChassisId, dot1dBaseBridgeAddress,
      ifDescr, ifType, ifSpeed, ifPhysAddress, ifAdminStatus, ifOperStatus, ifLastChange, ifName, ifHighSpeed,
      ifInDiscards, ifInErrors, ifOutDiscards, ifHCInOctets, ifHCOutOctets, dot3StatsFCSErrors,
      dot3StatsSymbolErrors, dot3InPauseFrames, dot3OutPauseFrames, ieee8021PfcRequests,
      ieee8021PfcIndications, cpfcIfRequests, cpfcIfIndications, lldpLocPortIdSubtype, lldpLocPortId,
      lldpLocPortDesc, dot1dBasePortIfIndex, lldpRemChassisIdSubtype, lldpRemChassisId, lldpRemPortIdSubtype,
      lldpRemPortId, lldpRemPortDesc, lldpRemSysName, lldpRemSysDesc, lldpRemSysCapEnabled,
      lldpRemManAddrIfSubtype, entPhysicalDescr, entPhysicalContainedIn, entPhysicalClass, entPhysicalName,
      entPhysicalSoftwareRev, entPhysicalSerialNum, entPhysicalMfgName, entPhysicalModelName,
      entAliasMappingIdentifier, entPhySensorType, entPhySensorScale, entPhySensorPrecision,
      entPhySensorValue, entPhySensorOperStatus, entSensorType, entSensorScale, entSensorPrecision,
      entSensorValue, entSensorStatus, jnxDomCurrentRxLaserPower, jnxDomCurrentTxLaserOutputPower,
      jnxDomCurrentModuleTemperature, jnxDomCurrentLaneRxLaserPower, jnxDomCurrentLaneTxLaserOutputPower)

const Oid& oid_of(Column column);
Table table_of(Column column);
std::vector<Column> columns_of(Table table);
// The one that this is an instance of.
std::optional<Column> column_of(const Oid& instance);

// An INTEGER; a counter, a gauge or ticks; and an octet string, or an OID in dots.
using Value = std::variant<std::int64_t, std::uint64_t, std::string>;
using Rows = std::map<Oid, Value>;  // by index

// A chassis of 2,000 interfaces and 8,000 sensors has under three quarters of this.
inline constexpr std::size_t kMostValuesInTable = 100'000;

class Walk {
 public:
  // Returns false if it replaces a value. LLDP's time marks are left out of the index, since they change.
  bool set(Column column, const Oid& instance, Value value);
  // Drops what was read of it.
  void spoil(Table table, std::string why);

  const Rows& rows(Column column) const { return rows_[static_cast<std::size_t>(column)]; }
  std::size_t count(Table table) const;
  // Why each could not be read, in words that follow the switch's name.
  const std::map<Table, std::string>& spoilt() const { return spoilt_; }

  // Each gives nothing for a value that is absent or of another type.
  std::optional<std::uint64_t> number(Column column, const Oid& index) const;
  std::optional<std::int64_t> integer(Column column, const Oid& index) const;
  std::string_view bytes(Column column, const Oid& index) const;

  bool has_replied = false;  // if only with a refusal

 private:
  std::array<Rows, names(Column{}).size()> rows_;
  std::map<Table, std::string> spoilt_;
};

// The index of a scalar.
inline const Oid kScalar(1, 0);

}  // namespace fabscope::snmp
