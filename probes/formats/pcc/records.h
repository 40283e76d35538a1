#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

// The events of programmable congestion control on a ConnectX-8. docs/reference/pcc.md has the file's format.

namespace fabscope::pcc {

inline constexpr std::size_t kRecordBytes = 44;

enum class Type : std::uint8_t {
  null = 0,
  firmware = 1,
  cnp = 2,
  tx = 3,
  ack = 4,
  nack = 5,
  rtt = 6,
  ack_sent = 31
};
inline bool is_known(Type type) { return type <= Type::rtt || type == Type::ack_sent; }
inline bool is_event(Type type) { return is_known(type) && type != Type::null && type != Type::firmware; }

struct Record {
  Type type = Type::null;
  std::uint8_t subtype = 0;
  std::uint8_t port = 0;
  std::uint8_t plane = 0;
  std::uint32_t queue_pair = 0;
  std::uint32_t flow_tag = 0;
  std::uint32_t nanoseconds = 0;  // wraps every 4.3 s
  std::uint32_t bytes = 0;        // these two are of a transmit
  std::uint32_t packets = 0;
  std::uint32_t events = 1;      // how many ACKs, NACKs or CNPs it stands for
  std::uint32_t round_trip = 0;  // in nanoseconds
  std::uint8_t ttl = 0;
  std::uint8_t flags = 0;  // of a transmit: 1 an ACK is expected, 2 overloaded, 4 a round trip was asked for
  std::uint32_t serial = 0;
  std::uint32_t first_nanoseconds = 0;  // these two are of the first event that it stands for
  std::uint32_t first_serial = 0;
  // The rest are of a round trip. The two times are by the responder's clock.
  std::uint8_t send_plane = 0;
  std::uint8_t version = 0;
  std::optional<int> responder_gbps;
  std::uint32_t request_received = 0;
  std::uint32_t response_sent = 0;
  std::uint32_t responder_bytes = 0;  // its counter, in 28 bits
  std::array<std::uint32_t, 3> firmware_data{};
};

// Streams a file, plain or gzipped; "-" is standard input. Throws Error, with the offset, for one that is
// cut or holds something else.
void read_records(const std::string& path, const std::function<void(const Record&)>& take);

}  // namespace fabscope::pcc
