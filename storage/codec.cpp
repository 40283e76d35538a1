#include "storage/codec.h"

#include <zstd.h>

#include <memory>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "base/reflection.h"
#include "storage/fields.h"

namespace fabscope::storage {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;
using Tag = protozero::pbf_tag_type;
using Labels = std::array<Interned, 2>;

template <class T>
constexpr bool kIsText = std::is_same_v<T, std::string> || std::is_same_v<T, Interned>;

template <class T>
constexpr bool kIsStoredByName =
    std::is_same_v<T, Reason> || std::is_same_v<T, IncidentKind> || std::is_same_v<T, Remedy>;

template <class T>
constexpr std::size_t kFieldCount = std::tuple_size_v<std::remove_const_t<decltype(kFields<T>)>>;

template <class T, class... Members>
constexpr bool has_rising_tags(const Field<T, Members>&... fields) {
  Tag last = 0;
  return ((std::exchange(last, fields.tag) < fields.tag) && ...);
}

// Calls visit(tag, member) for each member of a struct.
template <class T, class Visit>
void for_each_field(T& value, Visit visit) {
  using Struct = std::remove_const_t<T>;
  static_assert(kFieldCount<Struct> == member_count<Struct>(),
                "storage/fields.h must give each member a tag");
  static_assert(std::apply([](auto... fields) { return has_rising_tags(fields...); }, kFields<Struct>));
  std::apply([&](auto... fields) { (visit(fields.tag, value.*fields.member), ...); }, kFields<Struct>);
}

template <class T>
void write(pbf_writer& out, Tag tag, const T& value) {
  if constexpr (kIs<T, std::optional>) {
    if (value) write(out, tag, *value);
  } else if constexpr (kIs<T, std::vector> || kIs<T, SharedList> || std::is_same_v<T, Labels>) {
    for (const auto& item : value) write(out, tag, item);
  } else if constexpr (kIsText<T>) {
    out.add_string(tag, static_cast<const std::string&>(value));
  } else if constexpr (std::is_same_v<T, double>) {
    out.add_double(tag, value);
  } else if constexpr (std::is_same_v<T, Time>) {
    write(out, tag, value.time_since_epoch());
  } else if constexpr (std::is_same_v<T, Duration>) {
    out.add_sint64(tag, value.count());
  } else if constexpr (kIsStoredByName<T>) {
    out.add_string(tag, name_of(value).data(), name_of(value).size());
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    out.add_uint64(tag, static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_same_v<T, Counters>) {
    // Pairs: twice the counter's number, plus one if it is saturated; then its value.
    protozero::packed_field_uint64 pairs(out, tag);
    value.for_each([&](Counter counter, Count count) {
      pairs.add_element(static_cast<std::uint64_t>(counter) * 2 + (count.saturated ? 1 : 0));
      pairs.add_element(count.value);
    });
  } else {
    pbf_writer nested(out, tag);
    for_each_field(value, [&](Tag field, const auto& member) { write(nested, field, member); });
  }
}

template <class T>
void retime(T& value, const MoveTime& move) {
  if constexpr (kIs<T, std::optional>) {
    if (value) retime(*value, move);
  } else if constexpr (kIs<T, std::vector>) {
    for (auto& item : value) retime(item, move);
  } else if constexpr (kIs<T, SharedList>) {
    value.edit([&](auto& items) { retime(items, move); });
  } else if constexpr (std::is_same_v<T, Time>) {
    value = move(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = retime_text(std::move(value), move);
  } else if constexpr (kFieldCount<T> > 0) {
    for_each_field(value, [&](Tag, auto& member) { retime(member, move); });
  }
  if constexpr (std::is_same_v<T, Baseline>) {
    value.read_at.for_each([&](Counter counter, Count stamp) {
      value.read_at.set(
          counter,
          {static_cast<std::uint64_t>(move(Time(Duration(stamp.value))).time_since_epoch().count())});
    });
  }
}

template <class E>
E checked_enum(std::uint64_t number) {
  if (number >= names(E{}).size()) throw damaged();
  return static_cast<E>(number);
}

pbf_reader& expect(pbf_reader& in, pbf_wire_type type) {
  if (in.wire_type() != type) throw damaged();
  return in;
}

template <class T>
void read_fields(pbf_reader in, T& value);

template <class T>
void read(pbf_reader& in, T& value) {
  if constexpr (std::is_same_v<T, std::optional<Remedy>>) {
    value = from_name<Remedy>(expect(in, pbf_wire_type::length_delimited).get_string());
  } else if constexpr (kIsStoredByName<T>) {
    value = stored_name<T>(expect(in, pbf_wire_type::length_delimited).get_string());
  } else if constexpr (kIs<T, std::optional>) {
    read(in, value.emplace());
  } else if constexpr (kIs<T, std::vector>) {
    read(in, value.emplace_back());
  } else if constexpr (kIs<T, SharedList>) {
    typename T::value_type item;
    read(in, item);
    value.push_back(std::move(item));
  } else if constexpr (std::is_same_v<T, Labels>) {
    value[0] = std::move(value[1]);  // both are always written
    read(in, value[1]);
  } else if constexpr (kIsText<T>) {
    const protozero::data_view text = expect(in, pbf_wire_type::length_delimited).get_view();
    value = std::string_view(text.data(), text.size());
  } else if constexpr (std::is_same_v<T, double>) {
    value = expect(in, pbf_wire_type::fixed64).get_double();
  } else if constexpr (std::is_same_v<T, Time> || std::is_same_v<T, Duration>) {
    value = T(Duration(expect(in, pbf_wire_type::varint).get_sint64()));
  } else if constexpr (std::is_enum_v<T>) {
    value = checked_enum<T>(expect(in, pbf_wire_type::varint).get_uint64());
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(expect(in, pbf_wire_type::varint).get_uint64());
  } else if constexpr (std::is_same_v<T, Counters>) {
    const auto pairs = expect(in, pbf_wire_type::length_delimited).get_packed_uint64();
    for (auto at = pairs.begin(); at != pairs.end(); ++at) {
      const std::uint64_t key = *at;
      if (++at == pairs.end()) throw damaged();
      value.set(checked_enum<Counter>(key / 2), {*at, key % 2 == 1});
    }
  } else {
    read_fields(expect(in, pbf_wire_type::length_delimited).get_message(), value);
  }
}

template <class T>
void read_fields(pbf_reader in, T& value) {
  while (in.next()) {
    bool known = false;
    for_each_field(value, [&, wanted = in.tag()](Tag tag, auto& member) {
      if (tag != wanted) return;
      read(in, member);
      known = true;
    });
    if (!known) in.skip();
  }
}

struct LinkStatus {
  Status status = Status::unknown;
};

}  // namespace

template <>
inline constexpr std::tuple kFields<LinkStatus>{
    Field{std::get<Field<Link, Status>>(kFields<Link>).tag, &LinkStatus::status}};
template <>
inline constexpr std::tuple kFields<Readings>{Field{1, &Readings::snapshot}, Field{2, &Readings::baselines}};
template <>
inline constexpr std::tuple kFields<FoldedSnapshot::Numbers>{Field{1, &FoldedSnapshot::Numbers::time},
                                                             Field{2, &FoldedSnapshot::Numbers::uptime},
                                                             Field{3, &FoldedSnapshot::Numbers::of_ports}};
template <>
inline constexpr std::tuple kFields<Counts>{Field{1, &Counts::numbers}, Field{2, &Counts::baselines}};

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  pbf_writer out(bytes);
  for_each_field(value, [&](Tag tag, const auto& member) { write(out, tag, member); });
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  T value;
  try {
    read_fields(pbf_reader(bytes.data(), bytes.size()), value);
  } catch (const protozero::exception&) {
    throw damaged();
  }
  return value;
}

Status status_of_link(std::string_view bytes) { return decode<LinkStatus>(bytes).status; }

template <class T>
T retimed(T value, const MoveTime& move) {
  retime(value, move);
  return value;
}

std::string retime_text(std::string text, const MoveTime& move) {
  constexpr std::size_t kDate = 10;  // "2026-12-25"
  constexpr std::size_t kLongest = 24;
  for (std::size_t at = text.find('T', kDate); at != std::string::npos; at = text.find('T', at + 1)) {
    const std::size_t length = text.find('Z', at) + 1 - (at - kDate);
    const auto time = text[at - 3] == '-' && length <= kLongest
                          ? parse_rfc3339(text.substr(at - kDate, length))
                          : std::nullopt;
    if (time) text.replace(at - kDate, length, format_time(move(*time)));
  }
  return text;
}

template Link retimed(Link, const MoveTime&);
template Incident retimed(Incident, const MoveTime&);
template LinkMemory retimed(LinkMemory, const MoveTime&);
template Unit retimed(Unit, const MoveTime&);
template Snapshot retimed(Snapshot, const MoveTime&);
template Readings retimed(Readings, const MoveTime&);
template std::string encode(const KnownDevice&);
template std::string encode(const Link&);
template std::string encode(const Incident&);
template std::string encode(const Coverage&);
template std::string encode(const LinkMemory&);
template std::string encode(const Unit&);
template std::string encode(const Account&);
template std::string encode(const Snapshot&);
template std::string encode(const Counts&);
template std::string encode(const wear::Levels&);
template wear::Levels decode(std::string_view);
template Counts decode(std::string_view);
template KnownDevice decode(std::string_view);
template Link decode(std::string_view);
template Incident decode(std::string_view);
template Coverage decode(std::string_view);
template LinkMemory decode(std::string_view);
template Unit decode(std::string_view);
template Account decode(std::string_view);
template Snapshot decode(std::string_view);

Error damaged() {
  return Error("the database is damaged: a stored row cannot be read", Error::Cause::unavailable);
}

// Making a context costs more than compressing a small row.
std::string pack(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

std::string unpack(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  constexpr std::uint64_t kLargest = std::uint64_t{4} << 30;  // its error values are larger still
  const std::uint64_t size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (size > kLargest) throw damaged();
  std::string unpacked(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), unpacked.data(), size, bytes.data(), bytes.size()) != size)
    throw damaged();
  return unpacked;
}

std::optional<Time> repair_time_in_schema_4(std::string_view link_memory) {
  constexpr Tag kRepaired = 13;
  try {
    pbf_reader in(link_memory.data(), link_memory.size());
    return in.next(kRepaired, pbf_wire_type::varint) ? std::optional(Time(Duration(in.get_sint64())))
                                                     : std::nullopt;
  } catch (const protozero::exception&) {
    throw damaged();
  }
}

// A device at a time, as the whole of a subnet is large. A message that comes again is merged.
std::string encode_readings(const FoldedSnapshot& snapshot, const std::vector<Baseline>& baselines) {
  std::string bytes;
  pbf_writer out(bytes);
  Snapshot heading = *snapshot.bare();
  std::vector<Device> devices = std::exchange(heading.devices, {});
  heading.time = snapshot.numbers().time;
  heading.uptime = snapshot.numbers().uptime;
  heading.subnets = snapshot.subnets();
  write(out, 1, heading);
  for (std::size_t place = 0; place < devices.size(); ++place) {
    Device device = std::move(devices[place]);
    device.ports = snapshot.ports_of(place);
    pbf_writer part(out, 1);
    write(part, std::get<Field<Snapshot, std::vector<Device>>>(kFields<Snapshot>).tag, device);
  }
  write(out, 2, baselines);
  return pack(bytes);
}

Readings decode_readings(std::string_view bytes) { return decode<Readings>(unpack(bytes)); }

}  // namespace fabscope::storage
