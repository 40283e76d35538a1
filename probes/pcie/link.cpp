#include "probes/pcie/link.h"

#include <algorithm>
#include <initializer_list>

#include "base/ranges.h"
#include "probes/formats/dumps/lines.h"
#include "probes/host/attributes.h"
#include "probes/host/pci.h"

namespace fabscope::pcie {
namespace {

constexpr std::uint64_t kMaxLanes = 32;

struct AerFile {
  std::optional<std::uint64_t> named;  // the sum of the lines asked for, or the total if it stands alone
  std::optional<std::uint64_t> all;
  bool is_unreadable = false;
};

AerFile read_aer(const Sysroot& root, const std::string& path,
                 std::initializer_list<std::string_view> names) {
  const auto text = read_text(root, path);
  if (!text) return {.is_unreadable = true};
  AerFile file;
  std::optional<std::uint64_t> total;
  for (dumps::Lines lines(*text); lines.next();) {
    const std::size_t gap = lines.text().find_last_of(" \t");
    const std::string_view name = trim(lines.text().substr(0, gap));
    const auto count = parse_number(lines.text().substr(gap + 1));
    if (!count) continue;
    if (name.starts_with("TOTAL_")) {
      total = count;
      continue;
    }
    file.all = file.all.value_or(0) + *count;
    if (contains(names, name)) file.named = file.named.value_or(0) + *count;
  }
  if (!file.all) file.named = total;
  file.all = std::max(file.all, total);
  return file;
}

// Unsupported requests and advisory errors come from software, so short of fatal only the link's own count.
// The long names are those of the kernel's ABI document.
void read_errors(const Sysroot& root, const std::string& folder, Port& port) {
  const AerFile corrected =
      read_aer(root, folder + "/aer_dev_correctable",
               {"RxErr", "BadTLP", "BadDLLP", "Rollover", "Timeout", "Receiver Error", "Bad TLP", "Bad DLLP",
                "RELAY_NUM Rollover", "REPLAY_NUM Rollover", "Replay Timer Timeout"});
  if (corrected.named) port.counters.set(Counter::corrected_errors, {*corrected.named});
  const std::string nonfatal_path = folder + "/aer_dev_nonfatal";
  const std::string fatal_path = folder + "/aer_dev_fatal";
  const AerFile nonfatal =
      read_aer(root, nonfatal_path,
               {"DLP", "SDES", "CmpltTO", "Data Link Protocol", "Surprise Down Error", "Completion Timeout"});
  const AerFile fatal = read_aer(root, fatal_path, {});
  if (!nonfatal.named && !fatal.all) return;
  // Half a sum would look like a clear, and the whole one after it like a rise.
  if ((nonfatal.is_unreadable && root.resolve(nonfatal_path)) ||
      (fatal.is_unreadable && root.resolve(fatal_path)))
    return;
  port.counters.set(Counter::uncorrected_errors, {nonfatal.named.value_or(0) + fatal.all.value_or(0)});
}

// Returns whether it read all ones.
bool read_end(const Sysroot& root, const std::string& folder, Port& port) {
  read_errors(root, folder, port);
  if (is_emulated(root, folder)) return false;
  const auto width = read_number(root, folder + "/current_link_width");
  if (width > kMaxLanes) return true;
  port.enabled = pcie_rate_of(read_number(root, folder + "/max_link_width"),
                              read_line(root, folder + "/max_link_speed"));
  if (width == 0U) return false;  // its speed is then that of no link
  port.rate = pcie_rate_of(width, read_line(root, folder + "/current_link_speed"));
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
  if (is_suspended(root, hop.lower.folder)) {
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
