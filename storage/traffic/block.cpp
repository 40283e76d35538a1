#include "storage/traffic/block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <utility>

#include "base/ranges.h"
#include "storage/codec.h"

namespace fabscope::storage {
namespace {

using Column = std::vector<std::uint64_t>;
using protozero::decode_zigzag64;
using protozero::encode_zigzag64;

constexpr std::size_t kCounters = names(Counter{}).size();
constexpr std::size_t kMostFlows = std::size_t{1} << 20;
constexpr int kRatioShift = 40;

// The earlier counter that this one tends to follow in proportion.
std::optional<Counter> leader_of(Counter counter) {
  using enum Counter;
  switch (counter) {
    case rx_bytes:
    case tx_packets: return tx_bytes;
    case rx_packets: return rx_bytes;
    case tx_unicast_packets: return tx_packets;
    case rx_unicast_packets: return rx_packets;
    default: return std::nullopt;
  }
}

std::uint64_t predict(std::uint64_t leader, std::uint64_t ratio) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(leader) * ratio >> kRatioShift);
}

// A column is its least value, the unit of the others above that, and how many units the largest is.
struct Shape {
  explicit Shape(const Column& column) : least(*std::ranges::min_element(column)) {
    for (const std::uint64_t value : column) {
      if (unit != 1) unit = std::gcd(unit, value - least);
      span = std::max(span, value - least);
    }
    if (unit != 0) span /= unit;
  }

  std::uint64_t least;
  std::uint64_t unit = 0;
  std::uint64_t span = 0;
};

// Truncated binary, for the numbers from 0 to `span`: the codes that `bits` would leave unused let the lowest
// numbers do with a bit less.
struct Code {
  explicit Code(std::uint64_t span)
      : bits(static_cast<int>(std::bit_width(span))),
        short_ones(static_cast<std::uint64_t>((__uint128_t{1} << bits) - span - 1)) {}

  int bits;
  std::uint64_t short_ones;
};

void put(std::string& out, std::uint64_t number) { protozero::add_varint_to_buffer(&out, number); }

void put(std::string& out, const Column& column) {
  const Shape shape(column);
  put(out, shape.least);
  if (column.size() > 1) put(out, shape.unit);
  if (shape.unit == 0) return;
  put(out, shape.span);
  const Code code(shape.span);
  __uint128_t pending = 0;
  int held = 0;
  const auto add = [&](std::uint64_t value, int bits) {
    pending |= static_cast<__uint128_t>(value) << held;
    for (held += bits; held >= 8; held -= 8, pending >>= 8) out.push_back(static_cast<char>(pending));
  };
  for (const std::uint64_t value : column) {
    const std::uint64_t units = (value - shape.least) / shape.unit;
    add(units < code.short_ones ? units : (units + code.short_ones) >> 1, code.bits - 1);
    if (units >= code.short_ones) add((units + code.short_ones) & 1, 1);
  }
  if (held > 0) out.push_back(static_cast<char>(pending));
}

// A ratio, and what is left of each value beyond that much of its leader's; or 0 and the values, if that is
// shorter.
void put_follower(std::string& out, const Column& column, const Column& leader) {
  const auto sum = [](const Column& values) {
    return std::accumulate(values.begin(), values.end(), __uint128_t{0});
  };
  const __uint128_t lead = sum(leader);
  const auto ratio = lead == 0 ? 0 : static_cast<std::uint64_t>((sum(column) << kRatioShift) / lead);
  Column rest(column.size());
  for (std::size_t i = 0; i < column.size(); ++i)
    rest[i] = encode_zigzag64(static_cast<std::int64_t>(column[i] - predict(leader[i], ratio)));
  const bool gains =
      ratio != 0 && (Code(Shape(column).span).bits - Code(Shape(rest).span).bits) * std::ssize(column) > 64;
  put(out, gains ? ratio : 0);
  put(out, gains ? rest : column);
}

template <class Value>
void put_column(std::string& out, const std::vector<Flow>& flows, Value value) {
  if (flows.size() == 1) return put(out, value(flows.front()));  // as in each block that a report adds
  put(out, mapped(flows, value));
}

// The counters that are not zero throughout, and a column for each.
void put_counters(std::string& out, const std::vector<Flow>& flows, Counters Flow::*member) {
  if (flows.size() == 1) {
    const Counters& only = flows.front().*member;
    put(out, only.moved());
    return only.for_each([&](Counter, Count count) {
      if (count.value != 0) put(out, count.value);
    });
  }
  std::array<Column, kCounters> columns;
  std::uint64_t moved = 0;
  for (std::size_t i = 0; i < flows.size(); ++i) {
    (flows[i].*member).for_each([&](Counter counter, Count count) {
      if (count.value == 0) return;
      Column& column = columns[static_cast<std::size_t>(counter)];
      column.resize(flows.size());
      column[i] = count.value;
      moved |= bit_of(counter);
    });
  }
  put(out, moved);
  for (std::size_t index = 0; index < kCounters; ++index) {
    if (columns[index].empty()) continue;
    const auto leader = leader_of(static_cast<Counter>(index));
    if (leader && (moved & bit_of(*leader)) != 0) {
      put_follower(out, columns[index], columns[static_cast<std::size_t>(*leader)]);
    } else {
      put(out, columns[index]);
    }
  }
}

void put_flows(std::string& out, const std::vector<Flow>& flows, Time since) {
  put(out, flows.size());
  put_column(out, flows, [&](const Flow& flow) {
    return encode_zigzag64((flow.from - std::exchange(since, flow.to)).count());
  });
  put_column(out, flows, [](const Flow& flow) -> std::uint64_t { return flow.length().count(); });
  put_column(out, flows, [](const Flow& flow) { return encode_zigzag64(flow.skew.count()); });
  put_column(out, flows, [](const Flow& flow) { return flow.mbps; });
  put_column(out, flows, [](const Flow& flow) -> std::uint64_t { return flow.bridged ? 1 : 0; });
  put_column(out, flows, [](const Flow& flow) { return flow.amounts.present(); });
  put_column(out, flows, [](const Flow& flow) { return flow.amounts.saturated(); });
  put_counters(out, flows, &Flow::amounts);
  put_counters(out, flows, &Flow::peaks);
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool done() const { return at_ == end_; }
  std::uint64_t number() { return protozero::decode_varint(&at_, end_); }

  std::string_view bytes(std::uint64_t count) {
    if (count > static_cast<std::uint64_t>(end_ - at_)) throw damaged();
    return {std::exchange(at_, at_ + count), count};
  }

  Column column(std::size_t size) {
    Column values(size, number());
    const std::uint64_t unit = size > 1 ? number() : 0;
    if (unit == 0) return values;
    const Code code(number());
    if (code.bits == 0) throw damaged();
    __uint128_t pending = 0;
    int held = 0;
    const auto take = [&](int bits) {
      for (; held < bits; held += 8)
        pending |= static_cast<__uint128_t>(static_cast<unsigned char>(bytes(1).front())) << held;
      const auto value = static_cast<std::uint64_t>(pending & ((__uint128_t{1} << bits) - 1));
      pending >>= bits;
      held -= bits;
      return value;
    };
    for (std::uint64_t& value : values) {
      const std::uint64_t head = take(code.bits - 1);
      value += unit * (head < code.short_ones ? head : (head << 1 | take(1)) - code.short_ones);
    }
    return values;
  }

  std::array<Column, kCounters> counters(std::size_t size) {
    std::array<Column, kCounters> columns;
    const std::uint64_t moved = number();
    if (moved > kAllCounters) throw damaged();
    for (std::uint64_t left = moved; left != 0; left &= left - 1) {
      const int index = std::countr_zero(left);
      const auto leader = leader_of(static_cast<Counter>(index));
      const std::uint64_t ratio = size > 1 && leader && (moved & bit_of(*leader)) != 0 ? number() : 0;
      Column& values = columns[index] = column(size);
      for (std::size_t i = 0; ratio != 0 && i < size; ++i)
        values[i] =
            predict(columns[static_cast<std::size_t>(*leader)][i], ratio) + decode_zigzag64(values[i]);
    }
    return columns;
  }

 private:
  const char* at_;
  const char* end_;
};

void decode_flows(Reader in, Time since, std::uint64_t mask, std::vector<Flow>& flows) {
  constexpr std::int64_t kLongest = std::int64_t{1} << 48;
  const std::uint64_t size = in.number();
  if (size > kMostFlows) throw damaged();
  std::array<Column, 7> heads;
  for (Column& head : heads) head = in.column(size);
  const auto& [gaps, lengths, skews, mbps, bridged, present, at_least] = heads;
  const auto amounts = in.counters(size);
  const auto peaks = in.counters(size);
  const auto duration = [](std::int64_t count) {
    if (count > kLongest || count < -kLongest) throw damaged();
    return Duration(count);
  };
  for (std::size_t i = 0; i < size; ++i) {
    Flow flow{.from = since + duration(decode_zigzag64(gaps[i])),
              .skew = duration(decode_zigzag64(skews[i])),
              .mbps = mbps[i],
              .bridged = bridged[i] != 0};
    since = flow.to = flow.from + duration(static_cast<std::int64_t>(lengths[i]));
    if (flow.length() <= Duration{0} || flow.length() + flow.skew <= Duration{0} ||
        duration(since.time_since_epoch().count()) < Duration{0})
      throw damaged();
    for (std::uint64_t left = present[i] & mask; left != 0; left &= left - 1) {
      const int index = std::countr_zero(left);
      const auto counter = static_cast<Counter>(index);
      flow.amounts.set(counter,
                       {amounts[index].empty() ? 0 : amounts[index][i], (at_least[i] >> index & 1) != 0});
      if (!peaks[index].empty() && peaks[index][i] != 0) flow.peaks.set(counter, {peaks[index][i]});
    }
    if (!flow.amounts.empty()) flows.push_back(std::move(flow));
  }
}

}  // namespace

std::string encode_block(const Block& block, Time since) {
  std::string out;
  std::string encoded;
  std::size_t next = 0;
  for (const auto& [place, flows] : block) {
    if (flows.empty()) continue;
    encoded.clear();
    put_flows(encoded, flows, since);
    put(out, place - std::exchange(next, place + 1));
    put(out, encoded.size());
    out += encoded;
  }
  return pack(out);
}

void decode_block(std::string_view bytes, Time since, Block& into, std::uint64_t mask,
                  const std::function<bool(std::size_t place)>& wanted) {
  const std::string unpacked = unpack(bytes);
  try {
    Reader in(unpacked);
    for (std::size_t place = 0; !in.done(); ++place) {
      place += in.number();
      const std::string_view encoded = in.bytes(in.number());
      if (!wanted || wanted(place)) decode_flows(Reader(encoded), since, mask & kAllCounters, into[place]);
    }
  } catch (const protozero::exception&) {
    throw damaged();
  }
}

}  // namespace fabscope::storage
