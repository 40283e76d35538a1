#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "graph/snapshot.h"

// The details from which the inventory and the front panels are made.

namespace fabscope::facts {

// Of a device.
inline constexpr const char* kFirmware = "firmware";
inline constexpr const char* kBoard = "board";  // those that have the same one take the same firmware
inline constexpr const char* kSerial = "serial";
inline constexpr const char* kProduct = "product";  // the number by which it is ordered
// Before the number of an InfiniBand port that the source does not list, and so knows no state of.
inline constexpr std::string_view kLabelOfPort = "label_of_port_";

// Of a port. The history keeps each version of a device's details, and only the latest of a port's, so a
// device's temperature is on one of its ports.
inline constexpr const char* kTemperature = "device_temperature_c";
inline constexpr const char* kModuleFirmware = "module_firmware";

// Empty if there is none.
std::string find(const std::vector<Detail>& details, std::string_view name);

// These leave a fact that is already there. They pass over what stands for no value: "N/A", or only zeros.
void add(std::vector<Detail>& details, const char* name, std::string_view value);
void add(Port& port, const char* name, std::string_view value);
// In whole degrees. Zero is what a device without a sensor says.
void add_temperature(Device& device, std::optional<double> celsius);
// Takes it off the device.
std::optional<double> take_temperature(Device& device);

std::string version(std::uint64_t major, std::uint64_t minor, std::uint64_t sub_minor);

}  // namespace fabscope::facts
