#include "probes/pcie/link.h"

#include <algorithm>
#include <initializer_list>

#include "probes/dumps/lines.h"
#include "probes/host/attributes.h"
#include "probes/host/pci.h"

namespace fabscope::pcie {
namespace {

constexpr std::uint64_t kMaxLanes = 32;

Rate rate_of(std::optional<std::uint64_t> width, const std::string& speed) {
  Rate rate{.lane_gbps = pcie_lane_gbps(pcie_generation(leading_number(speed).value_or(0)))};
  if (width && *width >= 1 && *width <= kMaxLanes) rate.width = static_cast<int>(*width);
  return rate;
}

// The sum of the named lines of an AER file; nothing if it has none of them.
std::optional<std::uint64_t> sum_of(const std::string& text, std::initializer_list<std::string_view> names) {
  std::optional<std::uint64_t> sum;
  for (dumps::Lines lines(text); lines.next();) {
    const std::size_t gap = lines.text().rfind(' ');
    if (std::find(names.begin(), names.end(), lines.text().substr(0, gap)) == names.end()) continue;
    if (const auto count = parse_number(lines.text().substr(gap + 1))) sum = sum.value_or(0) + *count;
  }
  return sum;
}

// The totals are of no use: unsupported requests and advisory errors come from software.
void read_errors(const Sysroot& root, const std::string& folder, Port& port) {
  const auto text = [&](const char* file) { return root.read(folder + file).value_or(""); };
  if (const auto count =
          sum_of(text("/aer_dev_correctable"), {"RxErr", "BadTLP", "BadDLLP", "Rollover", "Timeout"}))
    port.counters.set(Counter::corrected_errors, {*count});
  const auto uncorrected = [&](const char* file) { return sum_of(text(file), {"DLP", "SDES", "CmpltTO"}); };
  const auto nonfatal = uncorrected("/aer_dev_nonfatal");
  const auto fatal = uncorrected("/aer_dev_fatal");
  // Half a sum would look like a clear, and the whole one after it like a rise.
  const auto is_read = [&](const std::optional<std::uint64_t>& count, const char* file) {
    return count || root.read(folder + file) || !root.resolve(folder + file);
  };
  if ((nonfatal || fatal) && is_read(nonfatal, "/aer_dev_nonfatal") && is_read(fatal, "/aer_dev_fatal"))
    port.counters.set(Counter::uncorrected_errors, {nonfatal.value_or(0) + fatal.value_or(0)});
}

// Returns whether it read all ones.
bool read_end(const Sysroot& root, const std::string& folder, Port& port) {
  read_errors(root, folder, port);
  if (is_emulated(root, folder)) return false;
  const auto width = read_number(root, folder + "/current_link_width");
  if (width > kMaxLanes) return true;
  port.enabled =
      rate_of(read_number(root, folder + "/max_link_width"), read_line(root, folder + "/max_link_speed"));
  if (width == 0U) return false;  // its speed is then that of no link
  port.rate = rate_of(width, read_line(root, folder + "/current_link_speed"));
  if (port.rate.lane_gbps) port.speed = pcie_speed_name(*port.rate.lane_gbps);
  return false;
}

// The file `vendor` is the kernel's memory of the device; `config` asks the device itself.
bool is_off_the_bus(const Sysroot& root, const std::string& folder) {
  return root.read(folder + "/config").value_or("").starts_with("\xff\xff");
}

}  // namespace

Link read_link(const Sysroot& root, const Hop& hop) {
  Link link;
  // Reading its link would wake it.
  if (read_line(root, hop.lower.folder + "/power/runtime_status") == "suspended") {
    link.lower.state = link.upper.state = PortState::up;
    link.lower.idle = true;
    link.lower.details.push_back({"power", "suspended"});
    return link;
  }
  link.all_ones = read_end(root, hop.lower.folder, link.lower);
  if (hop.upper) read_end(root, hop.upper->folder, link.upper);
  if (link.lower.rate == Rate{} && is_off_the_bus(root, hop.lower.folder)) {
    link.all_ones = link.lower.expected = true;
    link.lower.state = PortState::down;
    return link;
  }
  const bool is_emulated_switch = link.lower.rate == Rate{} && is_emulated(root, hop.lower.folder);
  if (!link.all_ones && (link.lower.rate != Rate{} || link.upper.rate != Rate{} || is_emulated_switch))
    link.lower.state = link.upper.state = PortState::up;
  return link;
}

}  // namespace fabscope::pcie
