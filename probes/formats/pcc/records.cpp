#include "probes/formats/pcc/records.h"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "probes/formats/files/content.h"

namespace fabscope::pcc {
namespace {

using Bytes = std::array<std::uint8_t, kRecordBytes>;

using Words = std::array<std::uint32_t, kRecordBytes / 4>;

Words words_of(const Bytes& bytes, bool big_endian) {
  Words words{};
  for (std::size_t i = 0; i < bytes.size(); ++i)
    words.at(i / 4) |= std::uint32_t{bytes.at(i)} << 8 * (big_endian ? 3 - i % 4 : i % 4);
  return words;
}

// A round trip's words are times in nanoseconds, whose lowest four bits hold other fields.
void decode_round_trip(const Words& words, Record& record) {
  constexpr std::uint32_t kTime = ~0xfU;
  constexpr std::array kPortGbps{25, 40, 50, 100, 200, 400, 800};
  record.round_trip = record.nanoseconds - (words[7] & kTime);
  record.send_plane = words[7] >> 2 & 0x3;
  record.request_received = words[8] & kTime;
  if (const std::uint32_t type = words[8] & 0xf; type < kPortGbps.size())
    record.responder_gbps = kPortGbps.at(type);
  record.response_sent = words[9] & kTime;
  record.responder_bytes = words[10] >> 4;
  record.version = words[10] & 0xf;
}

Record decode(const Words& words) {
  Record record{.type = static_cast<Type>(words[3] & 0xff),
                .subtype = static_cast<std::uint8_t>(words[3] >> 8),
                .port = static_cast<std::uint8_t>(words[3] >> 16 & 0xf),
                .plane = static_cast<std::uint8_t>(words[3] >> 20 & 0xf),
                .queue_pair = words[2] & 0xffffff,
                .flow_tag = words[4],
                .nanoseconds = words[6],
                .ttl = static_cast<std::uint8_t>(words[2] >> 24),
                .flags = static_cast<std::uint8_t>(words[3] >> 24),
                .serial = words[5]};
  if (record.type == Type::tx) {
    record.first_nanoseconds = words[7];
    record.bytes = (words[8] & 0xffff) * 32;
    record.packets = words[8] >> 16;
  } else if (record.type == Type::rtt) {
    decode_round_trip(words, record);
  } else if (record.type == Type::ack || record.type == Type::nack || record.type == Type::cnp) {
    record.first_nanoseconds = words[7];
    record.first_serial = words[8];
    record.events = std::max(words[9] & 0xffff, 1U);  // that the count includes the first is not confirmed
  } else if (record.type == Type::firmware) {
    record.firmware_data = {words[7], words[8], words[9]};
  }
  return record;
}

// The device writes big-endian words, and code that exports them may have swapped them. In the wrong order
// the flags stand where the type should, and the clock jumps about.
bool is_big_endian(const std::vector<Bytes>& first) {
  constexpr std::uint32_t kSmallStep = 1 << 20;
  const auto sense = [&](bool big_endian) {
    int score = 0;
    std::uint32_t clock = 0;
    for (const Bytes& bytes : first) {
      const Record record = decode(words_of(bytes, big_endian));
      score += (is_event(record.type) ? 2 : 0) + (record.nanoseconds - clock < kSmallStep ? 1 : 0);
      clock = record.nanoseconds;
    }
    return score;
  };
  return sense(true) > sense(false);
}

// The format has no header, so another kind of file is told by its content. A few unknown types are to be
// expected.
class Plausibility {
 public:
  void see(const Bytes& bytes, Type type) {
    const auto is_text = [](std::uint8_t byte) {
      return (byte >= ' ' && byte < 0x7f) || byte == '\n' || byte == '\r' || byte == '\t';
    };
    if (std::ranges::all_of(bytes, is_text))
      throw Error(
          fmt::format("has text at offset {}, not a PCC event record of {} bytes", offset(), kRecordBytes));
    const bool is_event = pcc::is_event(type);
    // Zeros may be padding.
    const bool is_odd = !is_event && bytes != Bytes{};
    if (is_odd && odd_++ == 0) first_odd_ = offset();
    in_stretch_ += is_event || is_odd ? 1 : 0;
    events_ += is_event ? 1 : 0;
    ++records_;
    if (in_stretch_ == kStretch) end_stretch();
  }

  void finish(std::size_t left_over) {
    // A few odd records after a full stretch say nothing of the file.
    if (in_stretch_ >= (events_ + odd_ > in_stretch_ ? kStretch / 4 : kTooFewToTell)) end_stretch();
    if (left_over > 0) {
      throw Error(fmt::format("is cut: the record at offset {} has {} of its {} bytes", offset(), left_over,
                              kRecordBytes));
    }
    if (events_ == 0)
      throw Error(
          records_ == 0
              ? "is empty: no PCC event record at offset 0"
              : fmt::format("has no transmit, ACK, NACK, CNP or round trip, from offset 0 to {}", offset()));
  }

  std::uint64_t offset() const { return records_ * kRecordBytes; }

 private:
  static constexpr std::uint64_t kStretch = 1024;
  static constexpr std::uint64_t kTooFewToTell = 8;

  void end_stretch() {
    if (4 * odd_ > 3 * in_stretch_) {
      throw Error(fmt::format(
          "is no file of PCC event records from offset {}: {} of {} there are null, firmware or unknown",
          first_odd_, odd_, in_stretch_));
    }
    in_stretch_ = odd_ = 0;
  }

  std::uint64_t records_ = 0;
  std::uint64_t events_ = 0;
  std::uint64_t in_stretch_ = 0;
  std::uint64_t odd_ = 0;
  std::uint64_t first_odd_ = 0;
};

}  // namespace

void read_records(const std::string& path, const std::function<void(const Record&)>& take) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
      path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw system_failure();
  Plausibility check;
  Bytes bytes{};
  int size = 0;
  const auto next = [&] {
    return (size = gzread(file.get(), bytes.data(), bytes.size())) == std::ssize(bytes);
  };
  constexpr std::size_t kEnoughToTell = 1024;
  std::vector<Bytes> first;
  while (first.size() < kEnoughToTell && next()) first.push_back(bytes);
  const bool big_endian = is_big_endian(first);
  const auto pass_on = [&](const Bytes& one) {
    const Record record = decode(words_of(one, big_endian));
    check.see(one, record.type);
    take(record);
  };
  std::for_each(first.begin(), first.end(), pass_on);
  while (first.size() == kEnoughToTell && next()) pass_on(bytes);
  int error = Z_OK;
  gzerror(file.get(), &error);
  if (error == Z_ERRNO)
    throw Error(fmt::format("cannot be read at offset {}: {}", check.offset(),
                            std::generic_category().message(errno)));
  if (error != Z_OK)
    throw Error(
        fmt::format("is a gzip file that is cut or damaged, at offset {} of its content", check.offset()));
  check.finish(static_cast<std::size_t>(size));
}

}  // namespace fabscope::pcc
