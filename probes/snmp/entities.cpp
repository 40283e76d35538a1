#include "probes/snmp/entities.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/ethernet/lldp.h"
#include "probes/formats/dumps/lines.h"
#include "probes/host/host.h"

namespace fabscope::snmp {
namespace {

using dumps::mentions;
using enum Column;

constexpr std::uint64_t kChassisClass = 3;
constexpr std::uint64_t kSensorClass = 8;
constexpr std::size_t kMostLanes = 16;

std::string fact(const Walk& walk, Column column, const Oid& entity) {
  const std::string text = ethernet::one_line(walk.bytes(column, entity));
  const auto blanks = {"n/a", "na", "none", "unknown", "not specified"};
  return contains(blanks, lower(text)) ? "" : text;
}

std::string caption(const Walk& walk, const Oid& entity) {
  return fact(walk, entPhysicalDescr, entity) + " " + fact(walk, entPhysicalName, entity);
}

// The entity, and then what it is part of. A port is never more than a few steps above its sensors.
std::vector<Oid> lineage(const Walk& walk, Oid entity) {
  constexpr std::size_t kMostSteps = 4;
  std::vector<Oid> line;
  while (line.size() < kMostSteps && walk.number(entPhysicalClass, entity) != kChassisClass) {
    line.push_back(entity);
    const auto container = walk.number(entPhysicalContainedIn, entity);
    if (container.value_or(0) == 0) break;
    entity = Oid(1, static_cast<char32_t>(*container));
  }
  return line;
}

// Finds the ports that an entity belongs to: one, or all those of a breakout.
class Cages {
 public:
  Cages(const Walk& walk, const Interfaces& interfaces) : walk_(walk), interfaces_(interfaces) {
    for (const auto& [index, interface] : interfaces) {
      if (interface.role != Interface::Role::port) continue;
      by_name_[interface.description] = by_name_[interface.name] = {index};
    }
    for (const auto& [index, interface] : interfaces) {
      const std::size_t slash = interface.name.rfind('/');
      if (interface.role == Interface::Role::port && slash != std::string::npos)
        breakouts_[interface.name.substr(0, slash)].push_back(index);
    }
    for (const auto& row : walk.rows(entAliasMappingIdentifier)) {
      const std::string_view target = walk.bytes(entAliasMappingIdentifier, row.first);
      const auto number = parse_number(target.substr(target.rfind('.') + 1));
      const Oid index(1, static_cast<char32_t>(number.value_or(0)));
      if (!row.first.empty() && is_port(index)) by_alias_[row.first.substr(0, 1)].push_back(index);
    }
  }

  std::vector<Oid> ports_of(const Oid& entity) const {
    for (const Oid& step : lineage(walk_, entity)) {
      if (const auto* ports = value_at(by_alias_, step)) return *ports;
      const std::string text = caption(walk_, step);
      dumps::Fields words(text);
      while (!words.rest().empty()) {
        if (std::vector<Oid> ports = named(std::string(words.word())); !ports.empty()) return ports;
      }
    }
    return {};
  }

 private:
  bool is_port(const Oid& index) const {
    const Interface* interface = value_at(interfaces_, index);
    return interface && interface->role == Interface::Role::port;
  }

  std::vector<Oid> named(const std::string& word) const {
    // A bare number is as likely a fan's or a lane's.
    if (word.size() < 3 || parse_number(word)) return {};
    if (const auto* ports = value_at(by_name_, word)) return *ports;
    if (const auto* ports = value_at(breakouts_, word); ports && ports->size() <= kMostLanes) return *ports;
    // SONiC's entities go by the keys of its database, whose ifIndex is one more than their number.
    constexpr std::string_view kKey = "Ethernet";
    const auto number = word.starts_with(kKey) ? parse_number(word.substr(kKey.size())) : std::nullopt;
    const Oid index(1, static_cast<char32_t>(number.value_or(0) + 1));
    const bool is_sonic = mentions(walk_.bytes(sysDescr, kScalar), "SONiC");
    return number && is_sonic && is_port(index) ? std::vector{index} : std::vector<Oid>{};
  }

  const Walk& walk_;
  const Interfaces& interfaces_;
  std::map<std::string, std::vector<Oid>> by_name_;
  std::map<std::string, std::vector<Oid>> breakouts_;  // "Ethernet49" has "Ethernet49/1" and on
  std::map<Oid, std::vector<Oid>> by_alias_;
};

// A sensor that could not be read keeps its place, or the lanes after it would take its number.
struct Lanes {
  std::vector<std::optional<double>> rx;
  std::vector<std::optional<double>> tx;
  std::optional<double> temperature_c;
  bool has_broken_sensor = false;  // of light; one that is merely unavailable may be of no lane
};

std::optional<double> plausible_dbm(double dbm) {
  constexpr double kMostDbm = 12;
  constexpr double kLeastDbm = -100;
  if (!(dbm <= kMostDbm && dbm >= kLeastDbm)) return std::nullopt;
  return std::max(std::round(dbm * 100) / 100, kNoLightDbm);
}

std::optional<double> plausible_celsius(double celsius) {
  return celsius > 0 && celsius < 150 ? std::optional(std::round(celsius * 10) / 10) : std::nullopt;
}

// ENTITY-SENSOR-MIB and Cisco's forerunner of it have the same five columns.
struct SensorColumns {
  Column type, scale, precision, value, status;
};

void read_sensor(const Walk& walk, const SensorColumns& columns, const Oid& entity, Lanes& lanes) {
  constexpr std::uint64_t kWatts = 6;
  constexpr std::uint64_t kCelsius = 8;
  constexpr std::uint64_t kDbm = 14;
  constexpr std::uint64_t kOk = 1;
  constexpr std::uint64_t kUnavailable = 2;
  constexpr std::int64_t kUnits = 9;  // each step of the scale is a factor of 1,000
  const std::uint64_t type = walk.number(columns.type, entity).value_or(0);
  const auto raw = walk.integer(columns.value, entity);
  const auto scale = walk.integer(columns.scale, entity);
  const auto decimals = walk.integer(columns.precision, entity);
  const std::uint64_t status = walk.number(columns.status, entity).value_or(kOk);
  const bool is_read = raw && scale && decimals && status == kOk;
  const double value = !is_read ? NAN
                                : static_cast<double>(*raw) *
                                      std::pow(10.0, 3 * (static_cast<double>(*scale) - kUnits) -
                                                         std::max(static_cast<double>(*decimals), 0.0));
  if (type == kCelsius) lanes.temperature_c = std::max(lanes.temperature_c, plausible_celsius(value));
  if (type != kWatts && type != kDbm) return;
  const auto dbm = plausible_dbm(type == kDbm ? value
                                 : value == 0 ? kNoLightDbm
                                              : 10 * std::log10(value * 1e3));
  lanes.has_broken_sensor |= !dbm && status != kUnavailable;
  const std::string text = lower(caption(walk, entity));
  if (mentions(text, "rx") || mentions(text, "receive")) {
    lanes.rx.push_back(dbm);
  } else if (mentions(text, "tx") || mentions(text, "transmit")) {
    lanes.tx.push_back(dbm);
  }
}

// In hundredths of a dBm, by ifIndex and lane, or by ifIndex alone.
std::vector<std::optional<double>> juniper_light(const Walk& walk, Column by_lane, Column whole,
                                                 const Oid& index) {
  std::vector<std::optional<std::int64_t>> raw;
  const Rows& rows = walk.rows(by_lane);
  for (auto row = rows.upper_bound(index); row != rows.end() && row->first.starts_with(index); ++row)
    raw.push_back(walk.integer(by_lane, row->first));
  if (raw.empty()) raw.push_back(walk.integer(whole, index));
  return mapped(raw, [](const auto& level) {
    return level ? plausible_dbm(static_cast<double>(*level) / 100) : std::nullopt;
  });
}

// The ports of a breakout share the lanes evenly, and in order.
std::vector<double> share_of(std::vector<std::optional<double>> lanes, std::size_t port, std::size_t ports,
                             bool may_be_one_lane) {
  // A module that measures nothing reads 0 dBm, which would be a strong signal.
  if (std::ranges::all_of(lanes, [](const auto& level) { return level.value_or(0) == 0; })) return {};
  // SONiC lists four lanes for a module that has one.
  if (may_be_one_lane &&
      std::none_of(lanes.begin() + 1, lanes.end(), [](const auto& level) { return level.has_value(); }))
    lanes.resize(1);
  if (lanes.size() % ports != 0 || lanes.size() > kMostLanes) return {};
  std::vector<double> own;
  const std::size_t each = lanes.size() / ports;
  for (std::size_t lane = port * each; lane < (port + 1) * each; ++lane) {
    if (!lanes[lane]) return {};
    own.push_back(*lanes[lane]);
  }
  return own;
}

// EOS lists all four ports of a cage, of which those that another has swallowed are not present.
void share_out(const Walk& walk, const Lanes& lanes, std::vector<Oid> ports, std::map<Oid, Module>& modules) {
  std::erase_if(ports, [&](const Oid& index) { return is_empty_cage(walk, index); });
  const bool may_be_one_lane = ports.size() == 1 && !lanes.has_broken_sensor;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const std::vector<double> rx = share_of(lanes.rx, i, ports.size(), may_be_one_lane);
    const std::vector<double> tx = share_of(lanes.tx, i, ports.size(), may_be_one_lane);
    if (rx.empty() && tx.empty() && !lanes.temperature_c) continue;
    Module& module = modules[ports[i]];
    module.temperature_c = std::max(module.temperature_c, lanes.temperature_c);
    append(module.rx_dbm, rx);
    append(module.tx_dbm, tx);
  }
}

}  // namespace

void describe_chassis(const Walk& walk, Device& device) {
  const auto is_chassis = [&](const auto& row) {
    return walk.number(entPhysicalClass, row.first) == kChassisClass;
  };
  const auto* chassis = first_where(walk.rows(entPhysicalClass), is_chassis);
  if (!chassis) return;
  device.model = fact(walk, entPhysicalModelName, chassis->first);
  add_detail(device, "serial", fact(walk, entPhysicalSerialNum, chassis->first));
  add_detail(device, "firmware", fact(walk, entPhysicalSoftwareRev, chassis->first));
}

std::map<Oid, Module> read_modules(const Walk& walk, const Interfaces& interfaces) {
  std::map<Oid, Module> modules;
  if (walk.count(Table::entities) + walk.count(Table::sensors) == 0) return modules;
  const Cages cages(walk, interfaces);
  for (const auto& row : walk.rows(entPhysicalSerialNum)) {
    const Module module{.vendor = fact(walk, entPhysicalMfgName, row.first),
                        .part = fact(walk, entPhysicalModelName, row.first),
                        .serial = fact(walk, entPhysicalSerialNum, row.first)};
    if (module.serial.empty() || walk.number(entPhysicalClass, row.first) == kSensorClass) continue;
    for (const Oid& index : cages.ports_of(row.first)) modules[index] = module;
  }

  const SensorColumns columns =
      walk.rows(entSensorValue).empty()
          ? SensorColumns{entPhySensorType, entPhySensorScale, entPhySensorPrecision, entPhySensorValue,
                          entPhySensorOperStatus}
          : SensorColumns{entSensorType, entSensorScale, entSensorPrecision, entSensorValue, entSensorStatus};
  std::map<std::vector<Oid>, Lanes> by_ports;
  for (const auto& row : walk.rows(columns.type))
    read_sensor(walk, columns, row.first, by_ports[cages.ports_of(row.first)]);
  for (const auto& [index, interface] : interfaces) {
    if (!walk.rows(jnxDomCurrentRxLaserPower).contains(index)) continue;
    by_ports[{index}] = {
        juniper_light(walk, jnxDomCurrentLaneRxLaserPower, jnxDomCurrentRxLaserPower, index),
        juniper_light(walk, jnxDomCurrentLaneTxLaserOutputPower, jnxDomCurrentTxLaserOutputPower, index),
        plausible_celsius(
            static_cast<double>(walk.integer(jnxDomCurrentModuleTemperature, index).value_or(0)))};
  }
  for (const auto& [ports, lanes] : by_ports) share_out(walk, lanes, ports, modules);
  return modules;
}

}  // namespace fabscope::snmp
