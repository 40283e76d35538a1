#include "probes/level_zero/ports.h"

#include <fmt/core.h>

#include <cstring>
#include <set>
#include <span>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/host/attributes.h"
#include "probes/host/pci.h"

namespace fabscope::level_zero {
namespace {

// Each tile numbers its ports from 1, so port 3 of tile 1 is called 1003.
constexpr std::uint64_t kPortsPerTile = 1000;
// Put where the driver writes a far end, since it leaves that alone when it knows none.
constexpr zes_fabric_port_id_t kUnwritten{UINT32_MAX, UINT32_MAX, UINT8_MAX};

struct Flag {
  std::uint32_t bit;
  const char* name;
};
constexpr Flag kQualityFlags[] = {{ZES_FABRIC_PORT_QUAL_ISSUE_FLAG_LINK_ERRORS, "link errors"},
                                  {ZES_FABRIC_PORT_QUAL_ISSUE_FLAG_SPEED, "speed"}};
constexpr Flag kFailureFlags[] = {{ZES_FABRIC_PORT_FAILURE_FLAG_FAILED, "failed"},
                                  {ZES_FABRIC_PORT_FAILURE_FLAG_TRAINING_TIMEOUT, "training timeout"},
                                  {ZES_FABRIC_PORT_FAILURE_FLAG_FLAPPING, "flapping"}};

std::vector<std::string> flag_names(std::uint32_t bits, std::span<const Flag> known) {
  std::vector<std::string> names;
  for (const Flag& flag : known) {
    if ((bits & flag.bit) != 0) names.emplace_back(flag.name);
    bits &= ~flag.bit;
  }
  if (bits != 0) names.push_back(fmt::format("flags {:#x}", bits));
  return names;
}

PortId id_of(const zes_fabric_port_id_t& id) { return {id.fabricId, id.attachId, id.portNumber}; }

// The header calls bitRate a sum over the lanes, but the driver gives that of one.
Rate rate_of(const zes_fabric_port_speed_t& speed) {
  Rate rate;
  if (speed.width > 0) rate.width = speed.width;
  if (speed.bitRate > 0) rate.lane_gbps = static_cast<double>(speed.bitRate) / 1e9;
  return rate;
}

void set_detail(Port& port, const std::string& name, const std::string& value) {
  if (value.empty()) return;
  std::vector<Detail> details = port.details.items();
  std::erase_if(details, [&](const Detail& detail) { return detail.name == name; });
  details.push_back({name, value});
  port.details = std::move(details);
}

void set_counter(Port& port, Counter counter, std::uint64_t value) {
  if (value != UINT64_MAX) port.counters.set(counter, {value});
}

void take_state(const zes_fabric_port_state_t& state, FabricPort& found) {
  Port& port = found.port;
  switch (state.status) {
    case ZES_FABRIC_PORT_STATUS_HEALTHY:
      port.state = PortState::up;
      port.driver_status = DriverStatus::healthy;
      break;
    case ZES_FABRIC_PORT_STATUS_DEGRADED:
      port.state = PortState::up;
      port.driver_status = DriverStatus::degraded;
      port.driver_flags = flag_names(state.qualityIssues, kQualityFlags);
      break;
    case ZES_FABRIC_PORT_STATUS_FAILED:
      port.state = PortState::down;
      // An empty port may read as failed, but only one with a cable can flap.
      port.expected = (state.failureReasons & ZES_FABRIC_PORT_FAILURE_FLAG_FLAPPING) != 0;
      port.driver_status = port.expected ? DriverStatus::flapping : DriverStatus::failed;
      port.driver_flags = flag_names(state.failureReasons, kFailureFlags);
      break;
    case ZES_FABRIC_PORT_STATUS_DISABLED: port.state = PortState::disabled; return;
    default: return;
  }
  if (id_of(state.remotePortId) != id_of(kUnwritten)) found.remote = id_of(state.remotePortId);
  if (port.state != PortState::up) return;
  port.rate = rate_of(state.rxSpeed);
  if (const Rate tx = rate_of(state.txSpeed); tx != port.rate) port.tx_rate = tx;
}

void read_settings(const Sysman& sysman, zes_fabric_port_handle_t handle, Port& port) {
  zes_fabric_link_type_t type{};
  if (sysman.link_type(handle, &type) == ZE_RESULT_SUCCESS)
    set_detail(port, "link_type", text_of(type.desc, sizeof type.desc));

  zes_fabric_port_config_t config{.stype = ZES_STRUCTURE_TYPE_FABRIC_PORT_CONFIG, .enabled = 1};
  if (sysman.config(handle, &config) != ZE_RESULT_SUCCESS) return;
  set_detail(port, "enabled", config.enabled ? "yes" : "no");
  set_detail(port, "beaconing", config.beaconing ? "yes" : "no");
  if (!config.enabled && port.state != PortState::up) port.state = PortState::disabled;
}

// The firmware's counts are the tile's, repeated on each of its ports, so they are not the link's counters.
void read_errors(const Sysman& sysman, zes_fabric_port_handle_t handle, Port& port) {
  ErrorCounters errors;
  const ze_result_t result = sysman.error_counters(handle, &errors);
  if (result != ZE_RESULT_SUCCESS) {
    port.counters_unread =
        result != ZE_RESULT_ERROR_UNSUPPORTED_FEATURE && result != ZE_RESULT_ERROR_UNINITIALIZED;
    return;
  }
  set_counter(port, Counter::link_downs, errors.link_failures);
  set_counter(port, Counter::link_degrades, errors.link_degrades);
  set_detail(port, "tile_firmware_errors", std::to_string(errors.firmware_errors));
  set_detail(port, "tile_firmware_comm_errors", std::to_string(errors.firmware_comm_errors));
}

void read_throughput(const Sysman& sysman, zes_device_handle_t device, std::vector<FabricPort>& ports) {
  std::vector<zes_fabric_port_handle_t> handles = mapped(ports, &FabricPort::handle);
  // The specification wants an array of pointers, and the driver one pointer to an array. This is both.
  std::vector<zes_fabric_port_throughput_t> values(handles.size());
  std::vector<zes_fabric_port_throughput_t*> pointers;
  for (auto& value : values) pointers.push_back(&value);
  const bool all_read = sysman.multi_port_throughput(device, static_cast<std::uint32_t>(handles.size()),
                                                     handles.data(), pointers.data()) == ZE_RESULT_SUCCESS;
  for (std::size_t i = 0; i < handles.size(); ++i) {
    auto& value = values[i];
    const bool filled = all_read && (value.timestamp | value.rxCounter | value.txCounter) != 0;
    if (!filled && sysman.throughput(handles[i], &value) != ZE_RESULT_SUCCESS) continue;
    set_counter(ports[i].port, Counter::rx_bytes, value.rxCounter);
    set_counter(ports[i].port, Counter::tx_bytes, value.txCounter);
    if (value.timestamp != 0) ports[i].port.clock_us = value.timestamp;
  }
}

struct Described {
  zes_fabric_port_handle_t handle;
  zes_fabric_port_properties_t properties{.stype = ZES_STRUCTURE_TYPE_FABRIC_PORT_PROPERTIES};
};

// Where the driver names no tile, the GPU's attachment points stand for them, in order.
FabricPort name_port(const zes_fabric_port_properties_t& properties,
                     const std::set<std::uint32_t>& attachments) {
  FabricPort found{.port = {.fabric = Fabric::xelink}, .id = id_of(properties.portId)};
  found.tile = properties.onSubdevice ? properties.subdeviceId
                                      : std::distance(attachments.begin(), attachments.find(found.id.attach));
  found.port.port = std::to_string(found.tile * kPortsPerTile + found.id.number);
  if (found.tile > 0 || attachments.size() > 1)
    found.port.label = fmt::format("tile {} port {}", found.tile, found.id.number);
  found.port.enabled = lowest(rate_of(properties.maxRxSpeed), rate_of(properties.maxTxSpeed));
  set_detail(found.port, "model", text_of(properties.model, sizeof properties.model));
  return found;
}

std::vector<Described> list_ports(const Sysman& sysman, zes_device_handle_t device, const Device& gpu,
                                  Snapshot& snapshot) {
  const auto fail = [&](const char* code, const char* what, ze_result_t result) {
    mark_incomplete(snapshot, code, fmt::format("cannot {} of {}: {}", what, gpu.name, describe(result)),
                    gpu.id);
  };
  std::vector<zes_fabric_port_handle_t> handles;
  const ze_result_t listed = append_handles(handles, sysman.ports, device);
  if (listed != ZE_RESULT_SUCCESS && listed != ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)
    fail(listed == ZE_RESULT_ERROR_DEVICE_LOST ? "gpu_lost" : "ports_unread", "list the fabric ports",
         listed);

  std::vector<Described> ports;
  for (zes_fabric_port_handle_t handle : handles) {
    Described port{handle};
    if (const ze_result_t result = sysman.port_properties(handle, &port.properties)) {
      fail("port_unread", "identify a fabric port", result);
    } else {
      ports.push_back(port);
    }
  }
  return ports;
}

}  // namespace

std::string text_of(const char* field, std::size_t size) {
  const std::string text(trim({field, strnlen(field, size)}));
  return lower(text) == "unknown" || lower(text) == "unkown" ? "" : text;
}

std::vector<FabricPort> read_ports(const Sysman& sysman, zes_device_handle_t handle, const Device& gpu,
                                   Snapshot& snapshot) {
  const std::vector<Described> listed = list_ports(sysman, handle, gpu, snapshot);
  if (listed.empty()) return {};
  std::set<std::uint32_t> attachments;
  for (const Described& port : listed) attachments.insert(port.properties.portId.attachId);

  std::vector<FabricPort> ports;
  bool any_state = false;
  for (const Described& described : listed) {
    FabricPort& found = ports.emplace_back(name_port(described.properties, attachments));
    found.handle = described.handle;
    zes_fabric_port_state_t state{.stype = ZES_STRUCTURE_TYPE_FABRIC_PORT_STATE, .remotePortId = kUnwritten};
    const ze_result_t result = sysman.state(found.handle, &state);
    if (result == ZE_RESULT_SUCCESS) take_state(state, found);
    read_settings(sysman, found.handle, found.port);
    read_errors(sysman, found.handle, found.port);
    any_state |= found.port.state != PortState::unknown;
    if (found.port.state != PortState::unknown) continue;
    // An empty port may well answer "unknown", so only an error means that a link may be missing.
    snapshot.complete &= result == ZE_RESULT_SUCCESS;
    snapshot.failures.push_back(
        {"port_unread",
         fmt::format("cannot read the state of {}/{}: {}", gpu.name, found.port.port,
                     result == ZE_RESULT_SUCCESS ? "the driver does not know it" : describe(result)),
         gpu.id, found.port.port});
  }
  snapshot.complete &= any_state;
  read_throughput(sysman, handle, ports);
  return ports;
}

void read_error_files(const Sysroot& root, const std::string& address, std::vector<FabricPort>& ports) {
  const std::string device = pci_folder(address);
  const std::vector<std::string> names = root.list(device);
  const std::string* fabric = first_where(names, [](const std::string& name) {
    return name.starts_with("iaf.") || name.find(".iaf.") != std::string::npos;
  });
  if (!fabric) return;
  for (FabricPort& found : ports) {
    const auto number = [&](const std::string& file) {
      return read_number(root, fmt::format("{}/{}/sd.{}/{}", device, *fabric, found.tile, file));
    };
    if (const auto count = number(fmt::format("port.{}/link_failures", found.id.number))) {
      set_counter(found.port, Counter::link_downs, *count);
      found.port.counters_unread = false;
    }
    if (const auto count = number(fmt::format("port.{}/link_degrades", found.id.number)))
      set_counter(found.port, Counter::link_degrades, *count);
    if (const auto count = number("fw_error"))
      set_detail(found.port, "tile_firmware_errors", std::to_string(*count));
    if (const auto count = number("fw_comm_errors"))
      set_detail(found.port, "tile_firmware_comm_errors", std::to_string(*count));
  }
}

}  // namespace fabscope::level_zero
