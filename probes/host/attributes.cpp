#include "probes/host/attributes.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace fabscope {

std::optional<std::string> read_text(const Sysroot& root, const std::string& path) {
  auto bytes = root.read(path);
  if (bytes) bytes->resize(std::min(bytes->size(), bytes->find('\0')));
  return bytes;
}

std::string first_line(std::string_view bytes) {
  using namespace std::string_view_literals;
  // tar pads a sysfs file with zero bytes, up to the page that it claims to fill.
  return printable(trim(bytes.substr(0, bytes.find_first_of("\n\0"sv))));
}

std::string read_line(const Sysroot& root, const std::string& path) {
  return first_line(root.read(path).value_or(""));
}

std::optional<std::uint64_t> read_number(const Sysroot& root, const std::string& path) {
  return parse_number(read_line(root, path));
}

std::optional<double> leading_number(std::string_view line) {
  if (line.empty() || line[0] < '0' || line[0] > '9') return std::nullopt;
  double value = 0;
  const auto result = std::from_chars(line.begin(), line.end(), value, std::chars_format::fixed);
  return result.ec == std::errc{} ? std::optional(value) : std::nullopt;
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

}  // namespace fabscope
