#include "probes/host/pci.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "probes/host/attributes.h"
#include "probes/host/host.h"

namespace fabscope {

std::optional<std::string> pci_address_of(const Sysroot& root, const std::string& folder) {
  const auto real = root.resolve(folder);
  if (!real) return std::nullopt;
  // The whole name, since a USB interface's "1-2:1.0" is much like an address.
  if (const std::string name = base_name(*real); pci_address(name) == name) return name;
  return pci_address(uevent_value(root, folder, "PCI_SLOT_NAME"));
}

std::uint64_t pci_class(const Sysroot& root, const std::string& folder) {
  return parse_number(first_line(root.read_constant(folder + "/class").value_or(""))).value_or(0) >> 8;
}

std::string pci_model(const Sysroot& root, const std::string& folder) {
  const auto vendor = read_number(root, folder + "/vendor");
  const auto product = vendor ? read_number(root, folder + "/device") : std::nullopt;
  return vendor && product ? fmt::format("{:#x}:{:#x}", *vendor, *product) : "";
}

bool is_emulated(const Sysroot& root, const std::string& folder) {
  // virtio, QEMU, VMware, Xen, Hyper-V, Google and VirtualBox.
  static const std::set<std::uint64_t> kHypervisors{0x1af4, 0x1b36, 0x15ad, 0x5853, 0x1414, 0x1ae0, 0x80ee};
  constexpr std::uint64_t kAmazon = 0x1d0f;
  constexpr std::uint64_t kEfaFamily = 0xefa;
  const std::uint64_t vendor = read_number(root, folder + "/vendor").value_or(0);
  if (vendor == kAmazon) return read_number(root, folder + "/device").value_or(0) >> 4 != kEfaFamily;
  if (kHypervisors.contains(vendor)) return true;
  // A copy of a real chip, such as the e1000, is signed by QEMU or VMware.
  const std::uint64_t builder = read_number(root, folder + "/subsystem_vendor").value_or(0);
  return builder == 0x1af4 || builder == 0x15ad;
}

bool is_virtual_function(const Sysroot& root, const std::string& folder) {
  return !root.list(folder + "/physfn").empty();
}

bool is_suspended(const Sysroot& root, const std::string& folder) {
  return read_line(root, folder + "/power/runtime_status") == "suspended";
}

Rate pcie_rate_of(std::optional<std::uint64_t> width, std::string_view speed) {
  return {width > 0U && width <= 32U ? std::optional<int>(*width) : std::nullopt,
          pcie_lane_gbps(pcie_generation(leading_number(speed).value_or(0)))};
}

std::string bound_driver(const Sysroot& root, const std::string& folder) {
  const std::string driver = root.link_target(folder, "driver");
  return !driver.empty() ? base_name(driver) : uevent_value(root, folder, "DRIVER");
}

std::string uevent_value(const Sysroot& root, const std::string& folder, const std::string& key) {
  const std::string lines = "\n" + read_text(root, folder + "/uevent").value_or("");
  const std::size_t at = lines.find("\n" + key + "=");
  if (at == std::string::npos) return "";
  const std::size_t start = at + key.size() + 2;
  return lines.substr(start, lines.find('\n', start) - start);
}

}  // namespace fabscope
