#include "graph/folded.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace fabscope {
namespace {

constexpr std::size_t kShapesTried = 16;

bool folds(const Port& port) { return joins_gpus(port.fabric); }

// Replaces each number that differs from port to port by what `swap` gives for it.
template <class Swap>
void swap_numbers(Port& port, Swap swap) {
  port.counters.for_each([&](Counter counter, Count count) {
    port.counters.set(counter, {swap(count.value), count.saturated});
  });
  for (Gauge& gauge : port.gauges)
    gauge.value = std::bit_cast<double>(swap(std::bit_cast<std::uint64_t>(gauge.value)));
  if (port.sampled_at) port.sampled_at = Time(Duration(swap(port.sampled_at->time_since_epoch().count())));
  if (port.clock_us) port.clock_us = swap(*port.clock_us);
}

template <class T>
std::uint32_t size_of(const std::vector<T>& list) {
  return static_cast<std::uint32_t>(list.size());
}

}  // namespace

std::shared_ptr<const FoldedPorts> FoldedPorts::of(const Snapshot& snapshot) {
  FoldedPorts folded;
  std::unordered_map<std::string_view, std::uint32_t> texts;
  const auto text = [&](const std::string& wanted) {
    const auto [found, is_new] = texts.try_emplace(wanted, size_of(folded.texts_));
    if (is_new) folded.texts_.push_back(wanted);
    return found->second;
  };
  Port shape;
  for (const Device& device : snapshot.devices) {
    folded.starts_.push_back(size_of(folded.entries_));
    for (const Port& port : device.ports) {
      if (!folds(port)) continue;
      Entry entry{0, text(port.port), port.remote ? text(port.remote->device) : 0,
                  port.remote ? text(port.remote->port) : 0, size_of(folded.numbers_)};
      shape = port;
      shape.port.clear();
      if (shape.remote) shape.remote = PortRef{};
      swap_numbers(shape, [&](std::uint64_t number) {
        folded.numbers_.push_back(number);
        return std::uint64_t{0};
      });
      std::vector<Port>& shapes = folded.shapes_;
      entry.shape = static_cast<std::uint32_t>(
          std::find(shapes.end() - static_cast<std::ptrdiff_t>(std::min(shapes.size(), kShapesTried)),
                    shapes.end(), shape) -
          shapes.begin());
      if (entry.shape == shapes.size()) shapes.push_back(shape);
      folded.entries_.push_back(entry);
    }
  }
  folded.starts_.push_back(size_of(folded.entries_));
  // A copy has no spare capacity.
  return folded.entries_.empty() ? nullptr : std::make_shared<const FoldedPorts>(folded);
}

Snapshot FoldedPorts::rest_of(const Snapshot& snapshot) {
  Snapshot rest = snapshot;
  for (Device& device : rest.devices) {
    std::erase_if(device.ports, folds);
    device.ports.shrink_to_fit();
  }
  return rest;
}

Port FoldedPorts::unfold(const Entry& entry) const {
  Port port = shapes_[entry.shape];
  port.port = texts_[entry.name];
  if (port.remote) port.remote = {texts_[entry.far_device], texts_[entry.far_port]};
  std::size_t next = entry.numbers;
  swap_numbers(port, [&](std::uint64_t) { return numbers_[next++]; });
  return port;
}

Snapshot FoldedPorts::unfold(Snapshot rest) const {
  for (std::size_t device = 0; device < rest.devices.size(); ++device) {
    std::vector<Port>& ports = rest.devices[device].ports;
    const std::ptrdiff_t others = std::ssize(ports);
    ports.reserve(ports.size() + starts_[device + 1] - starts_[device]);
    for (std::size_t i = starts_[device]; i < starts_[device + 1]; ++i) ports.push_back(unfold(entries_[i]));
    std::inplace_merge(ports.begin(), ports.begin() + others, ports.end(),
                       [](const Port& a, const Port& b) { return a.fabric < b.fabric; });
  }
  return rest;
}

std::optional<Port> FoldedPorts::find(std::size_t device, Fabric fabric, std::string_view port) const {
  for (std::size_t i = starts_[device]; i < starts_[device + 1]; ++i) {
    if (texts_[entries_[i].name] == port && shapes_[entries_[i].shape].fabric == fabric)
      return unfold(entries_[i]);
  }
  return std::nullopt;
}

}  // namespace fabscope
