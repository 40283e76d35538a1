#include "probes/snmp/traps.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "probes/snmp/addresses.h"

namespace fabscope::snmp {

TrapSocket::TrapSocket(const std::string& listen) {
  constexpr int kTrapPort = 162;
  const Endpoint own = list_endpoints({listen}, kTrapPort).at(0);
  try {
    const auto found = socket_address(own);
    socket_.number = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (socket_.number < 0 || bind(socket_.number, found->ai_addr, found->ai_addrlen) != 0)
      throw Error(std::strerror(errno));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot listen for traps on {}: {}", own.text(), error.what()));
  }
}

std::set<std::string> TrapSocket::senders() const {
  constexpr int kWaitMs = 100;
  constexpr int kMostAtOnce = 10'000;
  std::set<std::string> addresses;
  pollfd waiting{socket_.number, POLLIN, 0};
  poll(&waiting, 1, kWaitMs);
  for (int count = 0; count < kMostAtOnce; ++count) {
    sockaddr_storage sender{};
    socklen_t length = sizeof sender;
    auto* generic = reinterpret_cast<sockaddr*>(&sender);
    if (recvfrom(socket_.number, nullptr, 0, 0, generic, &length) < 0) break;
    constexpr std::string_view kMapped = "::ffff:";  // an IPv4 sender, on a socket of IPv6
    const std::string address = address_text(generic, length);
    addresses.insert(address.starts_with(kMapped) ? address.substr(kMapped.size()) : address);
  }
  return addresses;
}

std::set<std::string> TrapSchedule::take(const std::set<std::string>& senders, Instant now) {
  constexpr std::chrono::seconds kLongestCache{4};  // snmpd's tables may be 3 s older than its traps
  for (const std::string& address : senders) {
    turns_[address].is_pending = true;
    turns_[address].again = now + kLongestCache;
  }
  std::set<std::string> due;
  for (auto& [address, turn] : turns_) {
    const bool is_due_again = turn.again && *turn.again <= now;
    if (turn.rests_until > now || (!turn.is_pending && !is_due_again)) continue;
    turn.is_pending = false;
    if (is_due_again) turn.again.reset();
    due.insert(address);
  }
  return due;
}

void TrapSchedule::rest(const std::set<std::string>& asked, Instant begun, Instant now) {
  for (const std::string& address : asked)
    turns_[address].rests_until = now + std::max<Instant::duration>(std::chrono::seconds{1}, now - begun);
}

}  // namespace fabscope::snmp
