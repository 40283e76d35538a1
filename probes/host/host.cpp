#include "probes/host/host.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace fabscope {

std::optional<std::string> pci_address(std::string_view text) {
  text = trim(text);
  // From the right: function, device, bus, and a domain that may be left out.
  const auto take = [&](char separator) {
    const std::size_t at = text.rfind(separator);
    const auto number = parse_hex(text.substr(at + 1));
    text = text.substr(0, at == std::string_view::npos ? 0 : at);
    return number.value_or(UINT64_MAX);
  };
  const std::uint64_t function = take('.');
  const std::uint64_t device = take(':');
  const std::uint64_t bus = take(':');
  const std::uint64_t domain = text.empty() ? 0 : parse_hex(text).value_or(UINT64_MAX);
  if (function > 7 || device > 0x1f || bus > 0xff || domain >= 0xffffffff) return std::nullopt;
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, bus, device, function);
}

std::string pci_id(std::string_view host, std::string_view address) {
  return fmt::format("pci:{}/{}", host, address);
}

void expect_like_siblings(std::vector<Device>& devices, Fabric fabric) {
  for (Device& gpu : devices) {
    for (Port& port : gpu.ports) {
      if (gpu.kind != Kind::gpu || port.fabric != fabric || port.state != PortState::down) continue;
      const auto is_same_and_up = [&](const Port& other) {
        return other.fabric == fabric && other.port == port.port && has_signal(other.state);
      };
      int lead = 0;
      for (const Device& sibling : devices) {
        if (&sibling == &gpu || sibling.kind != Kind::gpu || sibling.model != gpu.model) continue;
        lead += std::ranges::any_of(sibling.ports, is_same_and_up) ? 1 : -1;
      }
      port.expected |= lead > 0;
    }
  }
}

}  // namespace fabscope
