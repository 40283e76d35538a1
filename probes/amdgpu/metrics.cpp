#include "probes/amdgpu/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>

namespace fabscope::amdgpu {
namespace {

// Offsets in the kernel's gpu_metrics_v1_N. The speed follows the width, and what was written follows what
// was read.
struct Layout {
  int revision;
  std::size_t width;
  std::size_t read_kib;
  std::size_t status;  // 0 if it has none
};
constexpr Layout kLayouts[] = {
    {4, 52, 104, 0}, {5, 116, 176, 0}, {6, 64, 128, 0}, {7, 72, 136, 264}, {8, 72, 136, 264}};
constexpr std::size_t kHeaderBytes = 4;
constexpr std::size_t kSlots = std::tuple_size_v<decltype(Metrics::slots)>;

// The driver fills the table with ones before it writes what it has.
template <class Number>
std::optional<Number> field(std::string_view bytes, std::size_t offset, std::size_t index = 0) {
  Number value = 0;
  std::memcpy(&value, bytes.data() + offset + index * sizeof value, sizeof value);
  return value == std::numeric_limits<Number>::max() ? std::nullopt : std::optional(value);
}

Slot decode_slot(std::string_view bytes, const Layout& layout, std::size_t index) {
  Slot slot;
  for (const auto& [counter, first] :
       {std::pair(Counter::rx_bytes, std::size_t{0}), std::pair(Counter::tx_bytes, kSlots)}) {
    const auto kib = field<std::uint64_t>(bytes, layout.read_kib, first + index);
    if (kib && *kib <= UINT64_MAX / 1024) slot.traffic.set(counter, {*kib * 1024});
  }
  if (layout.status == 0) return slot;
  const auto status = field<std::uint16_t>(bytes, layout.status, index);
  if (status == 0) slot.state = PortState::down;
  if (status == 1) slot.state = PortState::up;
  return slot;
}

}  // namespace

int Metrics::count(PortState state) const {
  return static_cast<int>(
      std::count_if(slots.begin(), slots.end(), [&](const Slot& slot) { return slot.state == state; }));
}

Metrics decode_metrics(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes) return {.problem = "is cut short"};
  const int format = static_cast<unsigned char>(bytes[2]);
  const int revision = static_cast<unsigned char>(bytes[3]);
  // Earlier revisions, and formats 2 and 3 of the APUs, have nothing on xGMI.
  if ((format == 1 && revision < kLayouts[0].revision) || format == 2 || format == 3) return {};
  const Layout* layout = std::find_if(std::begin(kLayouts), std::end(kLayouts),
                                      [&](const Layout& known) { return known.revision == revision; });
  if (format != 1 || layout == std::end(kLayouts))
    return {.problem = fmt::format("has the unknown revision {}.{}", format, revision)};
  const std::size_t needed = std::max(layout->read_kib + 2 * kSlots * sizeof(std::uint64_t),
                                      layout->status + kSlots * sizeof(std::uint16_t));
  if (bytes.size() < needed) return {.problem = "is cut short"};

  Metrics metrics;
  if (const auto width = field<std::uint16_t>(bytes, layout->width); width > 0) metrics.rate.width = *width;
  if (const auto gbps = field<std::uint16_t>(bytes, layout->width, 1); gbps > 0)
    metrics.rate.lane_gbps = *gbps;
  for (std::size_t i = 0; i < kSlots; ++i) metrics.slots.at(i) = decode_slot(bytes, *layout, i);
  return metrics;
}

}  // namespace fabscope::amdgpu
