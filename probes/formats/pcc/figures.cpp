#include "probes/formats/pcc/figures.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fabscope::pcc {

void Histogram::add(std::uint32_t value) {
  constexpr int kBitsKept = 7;
  const int dropped = std::max(static_cast<int>(std::bit_width(value)) - kBitsKept, 0);
  const std::uint32_t floor = value >> dropped << dropped;
  auto bucket =
      std::ranges::partition_point(buckets_, [&](const Bucket& other) { return other.floor < floor; });
  if (bucket == buckets_.end() || bucket->floor != floor) bucket = buckets_.insert(bucket, {floor, 0, 0});
  ++bucket->count;
  bucket->sum += value;
  ++count_;
  least_ = std::min(least_, value);
  most_ = std::max(most_, value);
}

double Histogram::percentile(double share) const {
  const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(count_) - 1e-9));
  std::uint64_t passed = 0;
  for (const Bucket& bucket : buckets_) {
    passed += bucket.count;
    if (passed >= rank) return bucket.sum / static_cast<double>(bucket.count);
  }
  return most_;
}

void Figures::add(const Record& record) {
  ++records;
  bytes += record.bytes;
  packets += record.packets;
  if (record.type == Type::ack) acks += record.events;
  if (record.type == Type::nack) {
    nacks += record.events;
    nacks_by_subtype.at(std::min<std::size_t>(record.subtype, nacks_by_subtype.size() - 1)) += record.events;
  }
  if (record.type == Type::cnp) cnps += record.events;
  if (record.type == Type::rtt) round_trips.add(record.round_trip);
}

std::array<double, 3> Figures::badness() const {
  return {static_cast<double>(cnps + nacks), round_trips.count() > 0 ? round_trips.percentile(0.99) : 0,
          static_cast<double>(bytes)};
}

// Events of several queues come a little out of order. Any other step back is a wrap.
void Summary::advance_clock(std::uint32_t nanoseconds) {
  constexpr std::uint32_t kMostDisorder = 500'000'000;
  const std::uint32_t before = clock_.value_or(nanoseconds);
  const std::uint32_t back = before - nanoseconds;
  now_ += back <= kMostDisorder ? -std::int64_t{back} : std::int64_t{nanoseconds - before};
  clock_ = nanoseconds;
  earliest_ = std::min(earliest_, now_);
  latest_ = std::max(latest_, now_);
}

void Summary::drop_quiet_flows() {
  std::vector<std::pair<std::array<double, 3>, FlowId>> order;
  order.reserve(flows.size());
  for (const auto& [id, figures] : flows) order.emplace_back(figures.badness(), id);
  const auto middle = order.begin() + std::ssize(order) / 2;
  std::nth_element(order.begin(), middle, order.end());
  for (auto quiet = order.begin(); quiet != middle; ++quiet) flows_dropped += flows.erase(quiet->second);
}

void Summary::add(const Record& record) {
  ++by_type.at(static_cast<std::size_t>(record.type));
  // Of the others, no field can be trusted.
  if (!is_event(record.type)) return;
  advance_clock(record.nanoseconds);
  const FlowId id{record.queue_pair, record.flow_tag};
  if (flows.size() == kMostFlows && !flows.contains(id)) drop_quiet_flows();
  for (Figures* figures : {&all, &ports[record.port], &planes[{record.port, record.plane}], &flows[id]})
    figures->add(record);
}

}  // namespace fabscope::pcc
