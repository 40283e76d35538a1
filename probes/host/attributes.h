#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "probes/host/sysroot.h"

// Single values in sysfs. One that is absent, unreadable or of another kind is empty.

namespace fabscope {

// A file of several lines, without the zero bytes with which tar pads it. Nothing if it cannot be read.
std::optional<std::string> read_text(const Sysroot& root, const std::string& path);
// Trimmed and printable.
std::string first_line(std::string_view bytes);
std::string read_line(const Sysroot& root, const std::string& path);
// Decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> read_number(const Sysroot& root, const std::string& path);
// The number that a line starts with, as in "4: ACTIVE" and "2.5 GT/s PCIe".
std::optional<double> leading_number(std::string_view line);

// The part of a path after its last slash.
std::string base_name(std::string_view path);

}  // namespace fabscope
