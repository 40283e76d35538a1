#include "probes/formats/nvidia_smi/cleaning.h"

#include <fmt/core.h>

#include <algorithm>

#include "probes/formats/dumps/lines.h"
#include "probes/formats/nvidia_smi/sections.h"

namespace fabscope::nvidia_smi {
namespace {

// With its colon; empty unless the rest of the line is certainly nvidia-smi's.
std::string_view label_of(std::string_view line) {
  const std::size_t end = line.find_first_of(": \t");
  if (end == std::string_view::npos || line[end] != ':') return {};
  return starts_output(trim(line.substr(end + 1))) ? line.substr(0, end + 1) : std::string_view{};
}

}  // namespace

bool has_labels(std::string_view text) {
  for (dumps::Lines lines(text); lines.next();) {
    if (!label_of(lines.text()).empty()) return true;
  }
  return false;
}

std::string without_label(std::string_view text) {
  std::string_view label;
  for (dumps::Lines lines(text); lines.next();) {
    const std::string_view found = label_of(lines.text());
    if (label.empty()) label = found;
    if (found.empty() || found == label) continue;
    throw lines.error(fmt::format(
        "lines start with both {} and {}, as from pdsh or srun: give each host's in a file of its own",
        in_quotes(label), in_quotes(found)));
  }
  if (label.empty()) return std::string(text);
  std::string result;
  for (dumps::Lines lines(text); lines.next();) {
    result += lines.text().substr(lines.text().starts_with(label) ? label.size() : 0);
    if (!lines.unfinished()) result += '\n';
  }
  return result;
}

}  // namespace fabscope::nvidia_smi
