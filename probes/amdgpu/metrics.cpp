#include "probes/amdgpu/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/ranges.h"

namespace fabscope::amdgpu {
namespace {

constexpr std::size_t kHeaderBytes = 4;
constexpr std::size_t kSlots = std::tuple_size_v<decltype(Metrics::slots)>;

// Where a field's values lie in the file.
struct Values {
  std::size_t offset = 0;
  std::size_t size = 0;
  std::size_t count = 0;
};

// By the ids that revision 9 gives them.
enum Field : unsigned { kWidth = 18, kSpeed = 19, kReadKib = 29, kWrittenKib = 30, kStatus = 31 };
using Layout = std::map<unsigned, Values>;

// Offsets in the kernel's gpu_metrics_v1_N.
Layout fixed_layout(int revision) {
  struct Offsets {
    std::size_t width;
    std::size_t read_kib;
    std::size_t status;  // 0 if it has none
  };
  static const std::map<int, Offsets> kOffsets{
      {4, {52, 104, 0}}, {5, {116, 176, 0}}, {6, {64, 128, 0}}, {7, {72, 136, 264}}, {8, {72, 136, 264}}};
  const Offsets& at = kOffsets.at(revision);
  Layout layout{{kWidth, {at.width, 2, 1}},
                {kSpeed, {at.width + 2, 2, 1}},
                {kReadKib, {at.read_kib, 8, kSlots}},
                {kWrittenKib, {at.read_kib + 8 * kSlots, 8, kSlots}}};
  if (at.status != 0) layout[kStatus] = {at.status, 2, kSlots};
  return layout;
}

std::uint64_t number_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data() + offset, size);
  return value;
}

// Revision 9 describes itself: a count, and then for each field a code and its values, with no padding.
// Nothing if that does not fit the file.
std::optional<Layout> packed_layout(std::string_view bytes) {
  constexpr std::size_t kCodeBytes = 8;
  constexpr std::uint64_t kLastType = 7;
  std::size_t offset = kHeaderBytes + 4;
  if (bytes.size() < offset) return std::nullopt;
  Layout layout;
  for (std::uint64_t left = number_at(bytes, kHeaderBytes, 4); left > 0; --left) {
    if (bytes.size() < offset + kCodeBytes) return std::nullopt;
    const std::uint64_t code = number_at(bytes, offset, kCodeBytes);
    const std::uint64_t type = code >> 20 & 0xf;
    if (type > kLastType) return std::nullopt;
    const Values values{offset + kCodeBytes, std::size_t{1} << (type / 2), code & 0x3ff};
    layout[code >> 10 & 0x3ff] = values;
    offset = values.offset + values.size * values.count;
  }
  return offset <= bytes.size() && !layout.empty() ? std::optional(layout) : std::nullopt;
}

Metrics decode(std::string_view bytes, const Layout& layout) {
  // The driver fills the table with ones before it writes what it has.
  const auto value = [&](Field field, std::size_t index = 0) -> std::optional<std::uint64_t> {
    const Values* values = value_at(layout, field);
    if (!values || index >= values->count) return std::nullopt;
    const std::uint64_t number = number_at(bytes, values->offset + index * values->size, values->size);
    return number == UINT64_MAX >> (64 - 8 * values->size) ? std::nullopt : std::optional(number);
  };
  Metrics metrics{.has_status = layout.contains(kStatus)};
  if (const auto width = value(kWidth); width > 0U && width <= UINT16_MAX)
    metrics.rate.width = static_cast<int>(*width);
  if (const auto gbps = value(kSpeed); gbps > 0U) metrics.rate.lane_gbps = static_cast<double>(*gbps);
  for (std::size_t i = 0; i < kSlots; ++i) {
    Slot& slot = metrics.slots.at(i);
    for (const auto& [counter, field] :
         {std::pair(Counter::rx_bytes, kReadKib), std::pair(Counter::tx_bytes, kWrittenKib)}) {
      if (const auto kib = value(field, i); kib && *kib <= UINT64_MAX / 1024)
        slot.traffic.set(counter, {*kib * 1024});
    }
    const auto status = value(kStatus, i);
    if (status > 1U) {
      ++metrics.strange;
    } else if (status) {
      slot.state = status == 1U ? PortState::up : PortState::down;
    }
  }
  return metrics;
}

}  // namespace

int Metrics::count(PortState state) const {
  return static_cast<int>(std::ranges::count(slots, state, &Slot::state));
}

Metrics decode_metrics(std::string_view bytes) {
  constexpr int kFirstWithXgmi = 4;
  constexpr int kPacked = 9;
  const auto undecoded = [](std::string problem) {
    return Metrics{.is_undecoded = true, .problem = std::move(problem)};
  };
  if (bytes.size() < kHeaderBytes) return undecoded("is cut short");
  const int format = static_cast<unsigned char>(bytes[2]);
  const int revision = static_cast<unsigned char>(bytes[3]);
  // Earlier revisions, and formats 2 and 3 of the APUs, have nothing on xGMI.
  if ((format == 1 && revision < kFirstWithXgmi) || format == 2 || format == 3) return {};
  if (format != 1 || revision > kPacked)
    return undecoded(fmt::format("has the unknown revision {}.{}", format, revision));
  const std::optional<Layout> layout = revision == kPacked ? packed_layout(bytes) : fixed_layout(revision);
  const auto fits = [&](const auto& field) {
    return field.second.offset + field.second.size * field.second.count <= bytes.size();
  };
  if (!layout || !std::ranges::all_of(*layout, fits)) return undecoded("is cut short");
  return decode(bytes, *layout);
}

}  // namespace fabscope::amdgpu
